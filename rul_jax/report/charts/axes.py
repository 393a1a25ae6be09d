"""Axes with round ticks, few enough for a phone."""

import datetime
import math
from typing import NamedTuple

import numpy as np

from rul_jax.report import digits

_MOST_TICKS = 6
_LOG_FROM = 40  # The ratio of the largest value to the least.
# NumPy's unit of time, its length in seconds, and the multiples of it that make a step.
_DATE_STEPS = (
    ("m", 60, (1, 2, 5, 10, 15, 30)),
    ("h", 3600, (1, 2, 3, 6, 12)),
    ("D", 86_400, (1, 2, 3, 7, 14)),
    ("M", 2_629_800, (1, 2, 3, 6)),
    ("Y", 31_557_600, (1, 2, 5, 10, 20, 50, 100, 200, 500, 1000, 2000)),
)


class Axis(NamedTuple):
    low: float
    high: float
    ticks: tuple[tuple[float, str], ...]
    caption: str = ""
    is_log: bool = False

    def fraction(self, values: np.ndarray | float) -> np.ndarray:
        """Return where values lie: 0 at the low end and 1 at the high end."""
        if self.is_log:
            ratio = np.maximum(values, self.low / 10) / self.low
            return np.log(ratio) / math.log(self.high / self.low)
        return (np.asarray(values) - self.low) / (self.high - self.low)


def linear(low: float, high: float, caption: str = "") -> Axis:
    if high - low <= 1e-6 * abs(high):
        margin = abs(high) / 10 or 1.0
        low, high = low - margin * (low != 0), high + margin
    power = 10.0 ** math.floor(math.log10((high - low) / _MOST_TICKS))
    step = next(k * power for k in (1, 2, 5, 10, 20) if (high - low) / (k * power) < _MOST_TICKS)
    values = (k * step for k in range(math.ceil(low / step), math.floor(high / step) + 1))
    return Axis(low, high, tuple((value, digits.number(value, 8)) for value in values), caption)


def logarithmic(low: float, high: float) -> Axis:
    powers = range(math.ceil(math.log10(low)), math.floor(math.log10(high)) + 1)
    values = [10.0**power for power in powers[:: math.ceil(len(powers) / _MOST_TICKS)]]
    if len(values) < 3:
        between = (3 * 10.0**power for power in range(powers.start - 1, powers.stop))
        values = sorted([*values, *(value for value in between if low <= value <= high)])
    return Axis(low, high, tuple((value, digits.number(value)) for value in values), is_log=True)


def holding(*series: np.ndarray | float, from_zero: bool = True, may_log: bool = False) -> Axis:
    """Return an axis with room for all finite values."""
    values = np.hstack(series)
    values = values[np.isfinite(values)]
    low, high = (float(values.min()), float(values.max())) if len(values) else (0.0, 1.0)
    if may_log and 0 < _LOG_FROM * low < high:
        return logarithmic(max(low, high * 1e-6) / 1.3, high * 1.3)
    low = min(low, 0) if from_zero else low
    margin = (high - low) / 12
    return linear(low - margin * (low != 0), high + margin)


def ages(low_h: float, high_h: float) -> Axis:
    per_hour, unit = (60, "minutes") if 0 < high_h < 1.5 else (1, "hours")
    low, high, ticks, *_ = linear(per_hour * low_h, per_hour * high_h)
    ticks = tuple((at / per_hour, text) for at, text in ticks)
    return Axis(low / per_hour, high / per_hour, ticks, f"age in running {unit}")


def dates(low_s: float, high_s: float, margin_s: float) -> Axis:
    """Return an axis of POSIX times."""
    first, last = (_date(np.datetime64(int(s), "s")) for s in (low_s, high_s))
    margin_s = max(margin_s, (180 - (high_s - low_s)) / 2)
    low_s, high_s = low_s - margin_s, high_s + margin_s
    unit, multiple = next(
        (unit, multiple)
        for unit, length_s, multiples in _DATE_STEPS
        for multiple in multiples
        if (high_s - low_s) / (multiple * length_s) < _MOST_TICKS
    )
    start, stop = np.array([low_s, high_s]).astype("datetime64[s]").astype(f"datetime64[{unit}]")
    times = np.arange(start, stop + 1)
    times = times[times.astype(np.int64) % multiple == 0].astype("datetime64[s]")
    ticks = [(float(time.astype(np.int64)), _date_label(_date(time), unit)) for time in times]
    start_day = digits.day(first).removesuffix(f" {last.year}")
    caption = f"{start_day} to " * (first.date() != last.date()) + digits.day(last)
    return Axis(low_s, high_s, tuple(tick for tick in ticks if tick[0] >= low_s), caption)


def _date(time: np.datetime64) -> datetime.datetime:
    return time.astype(datetime.datetime)


def _date_label(when: datetime.datetime, unit: str) -> str:
    if unit == "Y" or (unit == "M" and when.month == 1):
        return f"{when:%Y}"
    if unit == "M":
        return f"{when:%b}"
    return f"{when:%H:%M}" if when.hour or when.minute else f"{when.day} {when:%b}"
