"""What a column of times says: the rate, lost samples, and where one capture ends and the next begins."""

from typing import NamedTuple

import numpy as np
import polars as pl

from rul_jax.data import limits
from rul_jax.data.formats import measures
from rul_jax.data.formats.resolver.rates import LEAST_PLAUSIBLE_HZ, Rate, rounded
from rul_jax.data.formats.snapshot import BadFileError

TRENDS = "Put such values in trends.csv: see docs/own-data.md"
_SLOWEST_WAVEFORM_HZ = 10
_STAMPS = "the column of times"
_JUMP_TICKS = 32
_TIME_OF_DAY = (
    r"^(?<date>.*?)(?:(?<hour>\d\d?):(?<minute>\d\d)(?::(?<second>\d\d)(?:[.,:](?<fraction>\d+))?)?"
    r" ?(?<half>[AaPp][Mm])?.*)?$"
)


class Clock(NamedTuple):
    source: str
    seconds: np.ndarray  # Without `has_unit`, in a unit that may be seconds.
    has_unit: bool
    is_unix: bool = False


def of_column(name: str, values: np.ndarray, unit: str) -> Clock:
    """A Unix time shows its own unit by its size."""
    values, source = np.asarray(values, float), f"the column {name!r}"
    first = next((float(value) for value in values[:8] if np.isfinite(value)), 0.0)
    for size in (1, 1e-3, 1e-6, 1e-9):
        if 1e9 < first * size < 2e9 and (not unit or measures.factor(unit, "s") == size):
            return Clock(source, values * size, True, True)
    stated = measures.factor(unit, "s") if unit else None
    return Clock(source, values * (stated or 1), bool(stated))


def of_stamps(stamps: pl.Series) -> Clock:
    """Count seconds from dates and times of day. Each new date counts as the next day."""
    spelling = "%Y-%m-%dT%H:%M:%S%.f" if "T" in (stamps[0] or "") else "%Y-%m-%d %H:%M:%S%.f"
    moments = stamps.str.to_datetime(spelling, time_unit="ns", strict=False, cache=False)
    if not moments.null_count():  # The usual spelling is three times as quick.
        since_ns = moments.to_physical().to_numpy()
        return Clock(_STAMPS, (since_ns - since_ns[0]) / 1e9, True)
    hour, minute, second = (pl.col(n).cast(pl.Float64) for n in ("hour", "minute", "second"))
    half = pl.col("half").str.to_lowercase()
    hour = pl.when(half.is_null()).then(hour).otherwise(hour % 12 + 12 * (half == "pm"))
    fraction = ("0." + pl.col("fraction")).cast(pl.Float64)
    of_day = pl.sum_horizontal(3600 * hour, 60 * minute, second, fraction)
    midnights = (of_day.diff() < -43_200) | (pl.col("date") != pl.col("date").shift())
    stamps = stamps.str.replace(r"^\d\d?:\d\d[.,]\d+$", "0:${0}")  # Minutes and seconds.
    parts = stamps.forward_fill().backward_fill().str.extract_groups(_TIME_OF_DAY).struct.unnest()
    seconds = parts.select(of_day + 86_400.0 * midnights.fill_null(False).cum_sum()).to_series()
    return Clock(_STAMPS, seconds.to_numpy(), True)


def _steps(clock: Clock) -> np.ndarray:
    return np.nan_to_num(np.diff(clock.seconds), nan=0, posinf=0, neginf=0)


def _is_even(steps: np.ndarray) -> bool:
    return bool(len(steps) and 0 < steps.max() < 1.4 * steps.min())


def refuse_trends(clock: Clock) -> None:
    """Refuse rows that lie seconds apart. Steps of exactly 1 may be sample numbers under a wrong name."""
    first_steps = np.diff(clock.seconds[: limits.MIN_SAMPLES])
    if not clock.has_unit or (_is_even(first_steps) and first_steps[0] < 1 / _SLOWEST_WAVEFORM_HZ):
        return
    steps = np.abs(_steps(clock))
    ticks = steps[steps > 0]
    rows_per_tick = len(steps) / max(1, len(ticks))
    if len(ticks) and rows_per_tick < limits.MIN_SAMPLES / 2:
        tick_s = float(np.median(ticks))
        is_count = clock.source != _STAMPS and tick_s == 1 and clock.seconds[0] in (0, 1)
        if rows_per_tick / tick_s < _SLOWEST_WAVEFORM_HZ and not is_count:
            raise BadFileError(
                f"{clock.source} puts the rows {tick_s:g} s apart, so they are trend values and not a "
                f"waveform. {TRENDS}",
                "not_waveform",
            )


def breaks(clock: Clock) -> np.ndarray:
    """Return the rows at which a new capture begins: the clock starts again, or pauses for longer than it ran."""
    steps = _steps(clock)
    ticks = steps[steps > 0]
    if _is_even(steps) or not np.any(steps):
        return np.array([], int)
    if len(ticks) * limits.MIN_SAMPLES <= len(steps):  # The rows of a capture share one time.
        is_break = np.abs(steps) > (1 if clock.has_unit else 0)
    else:
        tick = np.median(ticks)
        is_jump = np.abs(steps) > _JUMP_TICKS * tick
        rows = np.median(np.diff([0, *np.flatnonzero(is_jump), len(steps)]))
        ran = rows * tick * len(ticks) / len(steps)
        is_break = is_jump & ((steps < 0) | (steps > (min(ran, 1) if clock.has_unit else ran)))
    return np.flatnonzero(is_break) + 1


def rate(clock: Clock) -> tuple[Rate | None, str]:
    """Return the rate of the usual steps, and a remark if some steps are not usual."""
    steps = np.diff(clock.seconds)
    usual, rows, remark = steps, len(steps), ""
    if not _is_even(steps):
        usual, rows, odd = _usual_steps(clock)
        remark = f"{clock.source} jumps in places; the samples are taken as consecutive" * odd
    if not len(usual):
        return None, remark
    span = float(usual.sum())
    tolerance = float(np.ptp(usual)) / span + (rows > len(usual)) * 2 / rows
    least_hz = _SLOWEST_WAVEFORM_HZ if clock.has_unit else LEAST_PLAUSIBLE_HZ
    if not least_hz <= rows / span < 1e10:
        return None, remark
    return rounded(rows / span, tolerance + 1e-9, clock.source), remark


def _usual_steps(clock: Clock) -> tuple[np.ndarray, int, bool]:
    """Return the usual steps from tick to tick, how many rows they span, and whether there are others.

    A coarse clock stays the same for several rows, and its steps differ by its last digit.
    """
    known = np.flatnonzero(np.isfinite(clock.seconds))
    is_tick = np.diff(clock.seconds[known], prepend=np.nan) != 0
    is_tick[:1] = is_tick.all()  # The first row may lie anywhere within its tick.
    ticks = known[is_tick]
    steps, rows = np.diff(clock.seconds[ticks]), np.diff(ticks)
    if not np.any(steps > 0):
        return steps[:0], 0, False
    low, high = np.quantile(steps[steps > 0], [0.1, 0.9], method="lower")
    is_last_digit = abs(np.log10(high) - np.round(np.log10(high))) < 1e-3 and rows.max() == 1
    longest = high * (4 if high > 1.1 * low else 2.5 if is_last_digit else 1.6)
    is_usual = (steps > 0) & (steps < longest * np.maximum(1, rows / np.median(rows)))
    return steps[is_usual], int(rows[is_usual].sum()), not is_usual.all()
