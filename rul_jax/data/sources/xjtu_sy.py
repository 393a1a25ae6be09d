"""The XJTU-SY bearings (Wang, Lei, Li and Li, 2020)."""

import re
from collections.abc import Sequence
from pathlib import Path

from ml_collections import ConfigDict

from rul_jax.data.folders import folder
from rul_jax.data.folders.listing import Reading
from rul_jax.data.formats.snapshot import BadFileError, Snapshot
from rul_jax.data.sources import published
from rul_jax.data.text import batches, tables
from rul_jax.data.unit import Machine, Unit

_CHANNELS, _MEASURES = ("horizontal", "vertical"), ("g", "g")
_HEADER = b"Horizontal_vibration_signals,Vertical_vibration_signals"
_MOST_BYTES = 2**21  # A regular file has about 1.3 MB.
_RATE_HZ, _PERIOD_S = 25_600.0, 60
_CONDITIONS = {"1": "35Hz12kN", "2": "37.5Hz11kN", "3": "40Hz10kN"}
_SPEEDS_RPM = {"1": 2100.0, "2": 2250.0, "3": 2400.0}
_BEARING = "8,7.92,34.55,0"
_FILE = re.compile(r"(\d+)\.csv", re.IGNORECASE)


def _read_irregular(path: Path) -> Snapshot:
    table = tables.read_table(path)
    channels = tuple(name.lower().removesuffix("_vibration_signals") for name in table.names)
    if len(table.columns) != len(_CHANNELS):
        raise BadFileError(f"{len(table.columns)} columns, where XJTU-SY has {len(_CHANNELS)}")
    return Snapshot(table.columns, channels or _CHANNELS, _RATE_HZ, measures=_MEASURES)


def _read_regular(paths: Sequence[Path]) -> list[Reading]:
    signals, _ = batches.parse(paths, _HEADER, len(_CHANNELS), len(_CHANNELS), _MOST_BYTES)
    return [Snapshot(signal, _CHANNELS, _RATE_HZ, measures=_MEASURES) for signal in signals]


FORMAT = folder.Format(
    "xjtu_sy",
    published.numbered_files(_FILE, _PERIOD_S),
    published.reader(_read_regular, _read_irregular),
    wall_clock=False,
    probes=3,
)


def condition(name: str) -> str:
    """The bearing's name gives its condition, since many copies lack the condition folders."""
    return _CONDITIONS.get(published.condition_number(name), "")


def machine(name: str) -> Machine:
    return published.machine(name, _SPEEDS_RPM, _BEARING)


def load(config: ConfigDict) -> list[Unit]:
    folders = dict(published.bearing_folders(config.data, _FILE))
    listings = [FORMAT.list_files(path, config.data) for path in folders.values()]
    layout = folder.probe_layout(listings, FORMAT, config.data)
    units = []
    for (name, path), listing in zip(folders.items(), listings, strict=True):
        unit, _ = folder.read_unit(
            path, listing, FORMAT, layout, config.data, name=name, outcome="failed",
            condition=condition(name), machine=machine(name),
        )  # fmt: skip
        units.append(unit)
    return units
