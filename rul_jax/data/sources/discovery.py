"""Finding what a folder holds: one unit or a fleet, waveforms or trends."""

import collections
import contextlib
import importlib
from collections.abc import Iterator
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple

import numpy as np
from ml_collections import ConfigDict

from rul_jax.data.folders import folder, names, units, user_files
from rul_jax.data.records import events, manifest, readings, table_shape, unit_names
from rul_jax.data.records.annotation import TRENDS
from rul_jax.data.sources import SOURCES
from rul_jax.data.text import sheets
from rul_jax.data.unit import Layout
from rul_jax.errors import InputError

_SERIES = 3  # Files named alike, that may be snapshots.

Troubles = dict[str, str] | None  # Why each unit that cannot be read is left out.


class Site(NamedTuple):
    """A fleet's folder, with its units' snapshot files or else its tables of trends."""

    root: Path
    form: folder.Format
    listings: dict[str, folder.Listing]
    trends: list[Path]


def source_module(name: str) -> ModuleType:
    return importlib.import_module(SOURCES[name])


def known_facts(data: ConfigDict, name: str) -> dict[str, Any]:
    """Return what a published data set tells of a unit by its name, as fields of a `Unit`."""
    source = source_module(data.name)
    return {f: getattr(source, f)(name) for f in ("condition", "machine") if hasattr(source, f)}


@contextlib.contextmanager
def noting(troubles: Troubles, name: str) -> Iterator[None]:
    """Keep one unit's fault from stopping the others, if there is a place to note it."""
    try:
        yield
    except (InputError, OSError) as error:
        if troubles is None:
            raise
        troubles[name] = str(error)


def find(
    path: Path, data: ConfigDict, layout: Layout | None = None, troubles: Troubles = None
) -> Site:
    """Look at a fleet's folder or a unit's. Waveforms come before trends, unless a model needs trends.

    The format of `data.name` is tried before the general one.
    """
    if not path.is_dir():
        raise InputError(f"{path} is not a folder. Name a unit's folder or a folder of units.")
    path = path.resolve()
    folders, own_table = user_files.subfolders(path), sheets.find(path, TRENDS)
    is_unit = own_table is not None and _is_one_units(own_table)
    inner = [] if is_unit else [sheets.find(child, TRENDS) for child in folders]
    trends = list(filter(None, [own_table, *inner]))
    if not trends or (layout.samples if layout else _holds_series(path)):
        general = user_files.FORMAT
        for form in dict.fromkeys([getattr(source_module(data.name), "FORMAT", general), general]):
            root, listings = units.find_units(path, _forgiving(form, troubles), data)
            least = _SERIES if trends and not layout else 1
            if troubles or any(len(entry.paths) >= least for entry in listings.values()):
                return Site(root, form, listings, [])
    return Site(path.parent if is_unit else path, user_files.FORMAT, {}, trends)


def _forgiving(form: folder.Format, troubles: Troubles) -> folder.Format:
    def list_files(path: Path, *arguments: Any, **named: Any) -> folder.Listing:
        with noting(troubles, path.name):
            return form.list_files(path, *arguments, **named)
        return folder.Listing([], np.empty(0))

    return form._replace(list_files=list_files)


def _is_one_units(table: Path) -> bool:
    """Whether a table's first rows name no unit but that of its folder."""
    try:
        head = sheets.read_head(table, readings.REQUIRED)
    except InputError:  # Its reader will say why.
        return False
    if not (key := table_shape.find(head).unit):
        return True
    is_alone = not any(sheets.find(table.parent, name) for name in (manifest.NAME, events.NAME))
    names = set(map(unit_names.key, head.cells[key].drop_nulls()))
    return is_alone and names == {unit_names.key(table.parent.name)}


def _holds_series(path: Path) -> bool:
    """Whether a folder may hold snapshots. Old exports of the records are none."""
    files = filter(names.may_be_snapshot, names.files_in(path))
    counts = collections.Counter(
        (name.rpartition("/")[0], family)
        for name in files
        if not (family := names.family(name)).startswith(sheets.RECORDS)
    )
    return max(counts.values(), default=0) >= _SERIES


def input_layout(
    listing: folder.Listing,
    form: folder.Format,
    data: ConfigDict,
    layout: Layout | None,
    rate_is_given: bool = False,
) -> Layout:
    """Return how to read a unit: at its own rate and length, and in a saved model's channels."""
    if layout is None:
        return folder.probe_layout([listing], form, data)
    if not layout.samples:
        raise InputError(
            f"The model learnt from a table of trends, and {listing.paths[0].parent} holds waveforms."
        )
    return folder.own_layout(listing, form, data, layout, rate_is_given)
