"""The PRONOSTIA bearings of the IEEE PHM 2012 challenge (Nectoux et al., 2012)."""

import dataclasses
import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from ml_collections import ConfigDict

from rul_jax.data.folders import folder
from rul_jax.data.folders.listing import Reading
from rul_jax.data.formats.snapshot import BadFileError, Snapshot
from rul_jax.data.sources import published
from rul_jax.data.text import batches, tables
from rul_jax.data.unit import Finding, Machine, Unit
from rul_jax.errors import InputError

_CHANNELS, _MEASURES = ("horizontal", "vertical"), ("g", "g")
_COLUMNS = ("hour", "minute", "second", "microsecond", *_CHANNELS)
_RATE_HZ, _SAMPLES, _PERIOD_S, _DAY_S = 25_600.0, 2560, 10, 86_400
_MOST_BYTES = 48 * _SAMPLES  # A regular file has about 30 a row.
_CONDITIONS = {"1": "1800 rpm, 4000 N", "2": "1650 rpm, 4200 N", "3": "1500 rpm, 5000 N"}
_SPEEDS_RPM = {"1": 1800.0, "2": 1650.0, "3": 1500.0}
_BEARING = "13,3.5,25.6,0"  # The contact angle is not published.
_FILE = re.compile(r"acc_(\d+)\.csv", re.IGNORECASE)

# The official time left at the end of each cut test recording.
CHALLENGE_ANSWERS_S = {
    "Bearing1_3": 5730, "Bearing1_4": 339, "Bearing1_5": 1610, "Bearing1_6": 1460,
    "Bearing1_7": 7570, "Bearing2_3": 7530, "Bearing2_4": 1390, "Bearing2_5": 3090,
    "Bearing2_6": 1290, "Bearing2_7": 580, "Bearing3_3": 820,
}  # fmt: skip
# Where the complete recording contradicts the official answer.
RECORDED_ANSWERS_S = {"Bearing1_4": 2890}


def _read_regular(paths: Sequence[Path]) -> list[Reading]:
    signals, first_rows = batches.parse(paths, b"", len(_COLUMNS), len(_CHANNELS), _MOST_BYTES)
    clocks_s = first_rows[:, :3] @ [3600, 60, 1]
    return [
        Snapshot(s, _CHANNELS, _RATE_HZ, str(c), _MEASURES)
        for s, c in zip(signals, clocks_s, strict=True)
    ]


def _read_irregular(path: Path) -> Snapshot:
    columns = tables.read_table(path).columns
    if len(columns) != len(_COLUMNS):
        raise BadFileError(f"{len(columns)} columns, where PHM2012 has {len(_COLUMNS)}")
    clock_s = float(np.nan_to_num(columns[:3, 0]) @ [3600, 60, 1])
    return Snapshot(columns[4:], _CHANNELS, _RATE_HZ, str(clock_s), _MEASURES)


FORMAT = folder.Format(
    "phm2012",
    published.numbered_files(_FILE, _PERIOD_S),
    published.reader(_read_regular, _read_irregular),
    wall_clock=False,
    probes=7,
)


def condition(name: str) -> str:
    return _CONDITIONS.get(published.condition_number(name), "")


def machine(name: str) -> Machine:
    return published.machine(name, _SPEEDS_RPM, _BEARING)


def load(config: ConfigDict) -> list[Unit]:
    """Read complete lives, and cut ones as censored where no complete copy is present.

    Under the challenge protocol the test bearings are the cut ones, with the official answers.
    """
    challenge = config.eval.protocol == "challenge"
    chosen: dict[str, Path] = {}
    for name, path in published.bearing_folders(config.data, _FILE):
        wants_cut = challenge and name in CHALLENGE_ANSWERS_S
        if _is_cut(path) == wants_cut:
            chosen[name] = path
        elif not challenge:
            chosen.setdefault(name, path)
    if challenge and not chosen.keys() & CHALLENGE_ANSWERS_S.keys():
        raise InputError("The challenge needs at least one bearing of the Test_set folder.")
    listings = [FORMAT.list_files(path, config.data) for path in chosen.values()]
    layout = folder.probe_layout(listings, FORMAT, config.data)
    units = []
    for (name, path), listing in zip(chosen.items(), listings, strict=True):
        unit, clocks = folder.read_unit(
            path, listing, FORMAT, layout, config.data, name=name, condition=condition(name),
            outcome="running" if _is_cut(path) else "failed", machine=machine(name),
        )  # fmt: skip
        answer_s = CHALLENGE_ANSWERS_S.get(name) if challenge else None
        units.append(
            dataclasses.replace(
                unit,
                findings=unit.findings
                + _wrong_clocks(unit, np.array([c or "nan" for c in clocks], float)),
                true_life_h=answer_s and unit.age_h[-1] + answer_s / 3600,
            )
        )
    return units


def _is_cut(path: Path) -> bool:
    return path.parent.name.lower().replace(" ", "_") in ("test_set", "testset", "test")


def _wrong_clocks(unit: Unit, clocks_s: np.ndarray) -> tuple[Finding, ...]:
    """Name the files whose time of day disagrees with the files around them."""
    known = np.flatnonzero(np.isfinite(clocks_s))
    if not len(known):
        return ()
    offset_s = clocks_s[known] - unit.age_h[known] * 3600
    offset_s = (offset_s - offset_s[0] + _DAY_S / 2) % _DAY_S
    around = np.lib.stride_tricks.sliding_window_view(np.pad(offset_s, 5, "reflect"), 11)
    return tuple(
        Finding(
            "clock",
            unit.files[row],
            f"the clock is off by {error_s / 3600:.2f} h; age follows the file's number",
        )
        for row, error_s in zip(known, offset_s - np.median(around, axis=1), strict=True)
        if abs(error_s) > 6 * _PERIOD_S
    )
