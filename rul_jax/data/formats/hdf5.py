"""HDF5 files, whose groups, datasets and attributes are read like structs."""

from pathlib import Path
from typing import Any

import h5py
import natsort
import numpy as np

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


def _dataset(dataset: h5py.Dataset) -> Any:
    """By the convention of netCDF, packed values are stored with their `scale_factor`."""
    values, attributes = dataset[()], dict(dataset.attrs)
    if "scale_factor" in attributes:
        values = values * np.float64(np.squeeze(attributes["scale_factor"]))
    is_described = attributes and dataset.size >= limits.MIN_SAMPLES
    return variables.Described(values, attributes) if is_described else values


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
            content[name] = _dataset(item)
    return content
