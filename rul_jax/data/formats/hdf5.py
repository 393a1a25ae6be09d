"""HDF5 files, whose groups, datasets and attributes are read like structs."""

from pathlib import Path
from typing import Any

import h5py
import natsort

from rul_jax.data import limits
from rul_jax.data.formats import variables
from rul_jax.data.formats.stated import Recording


def read(path: Path) -> list[Recording]:
    with h5py.File(path, locking=False) as file:
        check_size(file)
        return variables.recordings(_content(file))


def check_size(file: h5py.File) -> None:
    """Compressed datasets may be far larger than their file."""
    sizes: list[int] = []
    file.visititems(lambda _, item: sizes.append(getattr(item, "size", None) or 0))
    limits.check("The file", "values", sum(sizes), limits.VALUES)


def _content(group: h5py.Group) -> dict[str, Any]:
    """Links and datasets that lead to other files are not followed."""
    content = dict(group.attrs)
    for name in natsort.natsorted(group):
        item = group[name] if isinstance(group.get(name, getlink=True), h5py.HardLink) else None
        if isinstance(item, h5py.Group):
            content[name] = _content(item)
        elif (
            isinstance(item, h5py.Dataset) and item.size and not (item.external or item.is_virtual)
        ):
            is_described = len(item.attrs) and item.size >= limits.MIN_SAMPLES
            content[name] = (
                variables.Described(item[()], dict(item.attrs)) if is_described else item[()]
            )
    return content
