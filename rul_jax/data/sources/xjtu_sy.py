"""The XJTU-SY bearings (Wang, Lei, Li and Li, 2020)."""

import re
from pathlib import Path

from ml_collections import ConfigDict

from rul_jax.data.folders import folder
from rul_jax.data.folders.listing import Listing, Reading
from rul_jax.data.formats.resolver.choice import Wanted
from rul_jax.data.formats.snapshot import BadFileError, Snapshot
from rul_jax.data.sources import published
from rul_jax.data.text import tables
from rul_jax.data.unit import Machine, Unit

_CHANNELS = ("horizontal", "vertical")
_RATE_HZ, _PERIOD_S = 25_600.0, 60
_CONDITIONS = {"1": "35Hz12kN", "2": "37.5Hz11kN", "3": "40Hz10kN"}
_SPEEDS_RPM = {"1": 2100.0, "2": 2250.0, "3": 2400.0}
_BEARING = "8,7.92,34.55,0"
_FILE = re.compile(r"(\d+)\.csv", re.IGNORECASE)


def _read_file(path: Path) -> Snapshot:
    table = tables.read_table(path)
    channels = tuple(name.lower().removesuffix("_vibration_signals") for name in table.names)
    if len(table.columns) != len(_CHANNELS):
        raise BadFileError(f"{len(table.columns)} columns, where XJTU-SY has {len(_CHANNELS)}")
    return Snapshot(table.columns, channels or _CHANNELS, _RATE_HZ, measures=("g", "g"))


def _read(listing: Listing, data: ConfigDict, wanted: Wanted) -> list[Reading]:
    return published.chosen([published.attempt(_read_file, path) for path in listing.paths], wanted)


FORMAT = folder.Format(
    "xjtu_sy", published.numbered_files(_FILE, _PERIOD_S), _read, wall_clock=False, probes=3
)


def condition(name: str) -> str:
    """The bearing's name gives its condition, since many copies lack the condition folders."""
    return _CONDITIONS.get(published.condition_number(name), "")


def machine(name: str) -> Machine:
    speed_rpm = _SPEEDS_RPM.get(published.condition_number(name))
    return Machine(speed_rpm, _BEARING) if speed_rpm else Machine()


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
