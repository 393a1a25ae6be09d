"""The XJTU-SY bearings (Wang, Lei, Li and Li, 2020)."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ml_collections import ConfigDict

from rul_jax.data.folders import folder
from rul_jax.data.formats.snapshot import BadFileError, Snapshot
from rul_jax.data.sources import published
from rul_jax.data.text import tables
from rul_jax.data.unit import Unit

_CHANNELS = ("horizontal", "vertical")
_RATE_HZ, _PERIOD_S = 25_600.0, 60
_CONDITIONS = {"1": "35Hz12kN", "2": "37.5Hz11kN", "3": "40Hz10kN"}
_FILE = re.compile(r"(\d+)\.csv", re.IGNORECASE)


def _list_files(path: Path, data: ConfigDict) -> folder.Listing:
    return published.numbered_files(path, _FILE, _PERIOD_S)


def _read_file(path: Path) -> Snapshot:
    table = tables.read_table(path)
    channels = tuple(name.lower().removesuffix("_vibration_signals") for name in table.names)
    if len(table.columns) != len(_CHANNELS):
        raise BadFileError(f"{len(table.columns)} columns, where XJTU-SY has {len(_CHANNELS)}")
    return Snapshot(table.columns, channels or _CHANNELS, _RATE_HZ)


def _read(paths: Sequence[Path], data: ConfigDict) -> list[folder.Reading]:
    return [folder.attempt(_read_file, path) for path in paths]


FORMAT = folder.Format("xjtu_sy", _list_files, _read, wall_clock=False)


def condition(name: str) -> str:
    """The bearing's name gives its condition, since many copies lack the condition folders."""
    return _CONDITIONS.get(published.condition_number(name), "")


def load(config: ConfigDict) -> list[Unit]:
    folders = dict(published.bearing_folders(config.data, _FILE))
    listings = [_list_files(path, config.data) for path in folders.values()]
    layout = folder.probe_layout(listings, FORMAT, config.data)
    units = []
    for (name, path), listing in zip(folders.items(), listings, strict=True):
        facts: dict[str, Any] = {"name": name, "outcome": "failed", "condition": condition(name)}
        units.append(folder.read_unit(path, listing, FORMAT, layout, config.data, **facts)[0])
    return units
