"""Finding what a folder holds: one unit or a fleet, waveforms or trends."""

import collections
import importlib
import os
import re
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import natsort
from ml_collections import ConfigDict

from rul_jax.data.folders import folder, user_files
from rul_jax.data.records import events, manifest, readings, table_shape, unit_names
from rul_jax.data.records.annotation import TRENDS
from rul_jax.data.sources import SOURCES
from rul_jax.data.text import sheets
from rul_jax.data.unit import Layout
from rul_jax.errors import InputError

_SERIES = 3  # Files named alike, that may be snapshots.


class Site(NamedTuple):
    """A fleet's folder, with its units' snapshot files or else its tables of trends."""

    root: Path
    form: folder.Format
    listings: dict[str, folder.Listing]
    trends: list[Path]


def find(
    path: Path,
    data: ConfigDict,
    layout: Layout | None = None,
    remember: Callable[[folder.Format], folder.Format] = lambda form: form,
) -> Site:
    """Look at a fleet's folder or a unit's. Waveforms come before trends, unless a model needs trends.

    The format of `data.name` is tried before the general one. `remember` may wrap a format, to
    spare it listing a folder again.
    """
    if not path.is_dir():
        raise InputError(f"{path} is not a folder. Name a unit's folder or a folder of units.")
    path = path.resolve()
    folders = subfolders(path)
    own_table = sheets.find(path, TRENDS)
    is_unit = own_table is not None and _is_one_units(own_table)
    inner = [] if is_unit else [sheets.find(child, TRENDS) for child in folders]
    trends = list(filter(None, [own_table, *inner]))
    if layout:
        looks_for_files = bool(layout.samples) or not trends
    else:
        looks_for_files = not trends or any(map(_holds_series, [path, *folders]))
    if looks_for_files:
        least = _SERIES if trends and not layout else 1
        source = importlib.import_module(SOURCES[data.name])
        forms = dict.fromkeys([getattr(source, "FORMAT", user_files.FORMAT), user_files.FORMAT])
        for form in map(remember, forms):
            root, listings = _listings(path, form, data)
            if any(len(entry.paths) >= least for entry in listings.values()):
                return Site(root, form, listings, [])
    return Site(path.parent if is_unit else path, user_files.FORMAT, {}, trends)


def subfolders(path: Path) -> list[Path]:
    with os.scandir(path) as entries:
        names = [e.name for e in entries if e.is_dir() and not user_files.is_hidden(e.name)]
    return [path / name for name in natsort.natsorted(names)]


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
    """Whether a folder may hold snapshots. Old exports and results beside a table are none."""
    names = [n for n in os.listdir(path) if not n.casefold().startswith(sheets.RECORDS)]
    families = collections.Counter(re.sub(r"\d+", "#", n) for n in names if (path / n).is_file())
    return max(families.values(), default=0) >= _SERIES


def _listings(
    path: Path, form: folder.Format, data: ConfigDict
) -> tuple[Path, dict[str, folder.Listing]]:
    """Take a folder as a fleet or as one unit, whichever gives more snapshots. Return the fleet's root too."""
    listings = user_files.unit_folders(path, form, data)
    count = sum(len(entry.paths) for entry in listings.values())
    # A few loose tables beside the units' folders must not be judged as a unit.
    loose = sum(child.is_file() and not sheets.is_record(child.name) for child in path.iterdir())
    if loose > count and len((own := form.list_files(path, data)).paths) > count:
        return path.parent, {path.name: own}
    return path, listings


def input_layout(
    listing: folder.Listing, form: folder.Format, data: ConfigDict, layout: Layout | None
) -> Layout:
    """Return how to read a unit for a model: in its channels, and in its rate and length if they fit."""
    if layout is None:
        return folder.probe_layout([listing], form, data)
    if not layout.samples:
        raise InputError(
            f"The model learnt from a table of trends, and {listing.paths[0].parent} holds waveforms."
        )
    try:
        own = folder.probe_layout([listing], form, data)
    except InputError:  # Files with no rate have the model's. Other faults become findings.
        return layout
    if abs(own.sample_rate_hz / layout.sample_rate_hz - 1) > 0.01:
        return layout._replace(samples=own.samples, sample_rate_hz=own.sample_rate_hz)
    return layout._replace(samples=min(own.samples, layout.samples))
