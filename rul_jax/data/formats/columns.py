"""Telling a table's vibration columns from its time and index columns."""

import re
from collections.abc import Sequence

import numpy as np

from rul_jax.data import limits
from rul_jax.data.formats.snapshot import BadFileError, Snapshot

_UNIT = re.compile(r"\s*[\[(]([^\])]*)[\])]\s*$")
_SECONDS = {
    **dict.fromkeys(("s", "sec", "secs", "second", "seconds"), 1.0),
    "ms": 1e-3,
    **dict.fromkeys(("us", "µs", "μs"), 1e-6),
    "ns": 1e-9,
}
_TIME_NAME = re.compile(
    rf"(?:t|(?:elapsed|relative|rel)?[ _]?time(?:[ _]?stamp)?|elapsed|zeit|temps|x_value)"
    rf"(?:[ _/]+({'|'.join(_SECONDS)}))?|(seconds|secs?|ms)",
    re.IGNORECASE,
)
_INDEX_NAME = re.compile(
    r"index|idx|row|sample([ _]?(no|number|index))?\.?|no\.|#|unnamed: \d+|"
    r"__index_level_\d+__|date|hour|minute|microsecond",
    re.IGNORECASE,
)
_RATE = re.compile(
    r"(?:\bsampl\w*[ _]?(?:rate|freq\w*)|\bfs\b|\brate\b)(?:_hz)?[\s\"]*[\[(]?(k?)(?:hz|s/s)?[\])]?"
    r"[\s:=,;\"]*(\d+(?:[.,' ]\d+)*(?:e[-+]?\d+)?)[\s,;\"]*(k(?=hz|s/s))?",
    re.IGNORECASE,
)
_LEAST_PLAUSIBLE_HZ = 100


def stated_rate_hz(text: str) -> float | None:
    """Find a line such as `Sample rate: 25.6 kHz`."""
    match = _RATE.search(text)
    if not match:
        return None
    kilo = bool(match[1] or match[3])
    # No vibration is sampled at 25.600 Hz, so there the mark separates thousands.
    grouped = None if kilo else re.fullmatch(r"(\d{1,3})[.,' ](\d{3})([.,]\d+)?", match[2])
    digits = "".join(grouped.groups("")) if grouped else match[2]
    try:
        rate_hz = float(digits.replace(",", ".")) * (1000 if kilo else 1)
    except ValueError:
        return None
    return rate_hz if 0 < rate_hz < np.inf else None


@np.errstate(invalid="ignore")
def _counts_up(column: np.ndarray) -> bool:
    """Whether a column rises like a clock or a counter. It may wrap round, and vibration never does this."""
    steps = np.diff(column[:4096])
    if np.count_nonzero(steps < 0) > 0.01 * len(steps):
        return False
    steps = steps[np.isfinite(steps)]
    return bool(len(steps) and np.mean(steps >= 0) > 0.99 and np.mean(steps > 0) > 0.01)


def _rate_from(time: np.ndarray, unit_s: float | None) -> float | None:
    """Return the rate of a time column. With no unit it is seconds, if that gives a plausible rate."""
    known = np.flatnonzero(np.isfinite(time))
    if len(known) < 2 or time[known[-1]] <= time[known[0]] or (np.diff(time[known]) < 0).any():
        return None
    step_s = (time[known[-1]] - time[known[0]]) / (known[-1] - known[0]) * (unit_s or 1)
    rate_hz = float(f"{1 / step_s:.5g}")
    return rate_hz if unit_s or rate_hz >= _LEAST_PLAUSIBLE_HZ else None


def to_snapshot(
    columns: np.ndarray,
    names: Sequence[str] = (),
    units: Sequence[str] = (),
    rate_hz: float | None = None,
) -> Snapshot:
    """Keep the vibration among [columns, rows], and take the rate from a time column if none is given."""
    limits.check_table(*columns.shape)
    if {"age_h", "health"} <= set(names):
        raise BadFileError("holds forecasts, not vibration")
    bare = [_UNIT.sub("", name).strip() or name for name in names]
    is_axis = [_counts_up(column) for column in columns]
    for i, name in enumerate(names):
        time_name = _TIME_NAME.fullmatch(bare[i])
        is_axis[i] |= bool(time_name or _INDEX_NAME.fullmatch(bare[i]))
        if time_name and not rate_hz:
            bracket = _UNIT.search(name)
            below = units[i].strip("[]()") if units else ""
            unit = time_name[1] or time_name[2] or (bracket[1] if bracket else below)
            rate_hz = _rate_from(columns[i], _SECONDS.get(unit.strip().lower()))
    if not names and any(is_axis):
        # Whole numbers that hardly change, left of a counter, are its hours, minutes and seconds.
        for i in range(is_axis.index(True)):
            is_axis[i] = bool(
                np.all(columns[i] % 1 == 0) and np.mean(np.diff(columns[i]) != 0) < 0.01
            )
    kept = [i for i, axis in enumerate(is_axis) if not axis]
    if not kept:
        raise BadFileError("no column holds vibration")
    channels = [bare[i] for i in kept] if names else []
    if len({name.casefold() for name in channels}) < len(channels):
        channels = [f"{name} {i}" for i, name in enumerate(channels)]
    with np.errstate(over="ignore"):  # The audit reports what float32 cannot hold.
        return Snapshot(np.array([columns[i] for i in kept], np.float32), tuple(channels), rate_hz)
