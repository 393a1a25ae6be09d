"""Telling vibration from the times, counters and other quantities that lie beside it."""

import functools
import re
from collections.abc import Sequence

import numpy as np

from rul_jax.data import limits
from rul_jax.data.formats import measures
from rul_jax.data.formats.stated import Series, split_unit, words

# A series has one of these roles, or else it is a channel: `vibration`, `unknown`, `speed`, `other`,
# `summary` or `spectrum`.
AXES = ("time", "no time", "index", "counter", "frequency", "block", "channel", "words")

_TIME_NAME = re.compile(r"t|(elapsed|relative|rel)? ?time( ?stamp)?|elapsed|zeit|temps|x value")
_INDEX_NAME = re.compile(
    r"index|idx|row|sample( ?(no|number|index))?|no|unnamed \d+|index level \d+|"
    r"date|year|month|day|hour|minute|microsecond"
)
_BLOCK_NAME = re.compile(
    r"(snapshot|capture|record(ing|ed)?|burst|trigger|measurement|segment|shot|acq\w*|block|run|file|"
    r"waveform|window|frame|batch|event|test)( ?(id|no|nr|number|index|idx|at))?|id"
)
_CHANNEL_NAME = re.compile(
    r"(channel|chan|ch|axis|sensor|direction|point|tag|signal|variable)( ?(id|no|nr|number|name))?"
)
_WORDS = {
    "time": "t ts time timestamp times zeit temps tiempo elapsed epoch unix tvec",
    "frequency": "f freq freqs frequency frequencies frequenz fréquence order orders bin bins",
    "spectrum": "fft spectrum spectra spec psd spektrum",
    "summary": "rms peak pk pp kurtosis kurt crest skewness skew overall std vrms arms grms",
    "vibration": "acc accel acceleration accelerometer vib vibration vel velocity displacement",
    "other": "temp temperature temperatur tach tacho tachometer keyphasor gyro gyr gyroscope humidity "
    "battery rssi torque pressure encoder magnetometer magnetic angle quaternion quaternions",
    # These mean another quantity only at the end of a name: `load side` is a place.
    "other last": "speed load current amps force flow trigger status label class id freq frequency",
}
_SETS = {role: frozenset(text.split()) for role, text in _WORDS.items()}
_RAW = ("", "voltage", "counts")


def labelled(series: Series) -> Series:
    """Move the unit of measure from a series' name to its `measure`, in the usual spelling."""
    name, bracket = split_unit(series.name)
    stated = series.measure.strip("[]() ")
    found = (measures.find(text) for text in (stated, bracket, measures.split_suffix(name)[1]))
    known = next(filter(None, found), None)
    other = stated if stated.casefold() not in ("none", "-", "unit", "units", "eu") else ""
    return series._replace(name=name, measure=known.name if known else other)


def names_other_quantity(name_words: Sequence[str]) -> bool:
    last = next((word for word in reversed(name_words) if not word.isdecimal()), "")
    return bool(_SETS["other"].intersection(name_words)) or last in _SETS["other last"]


def assign(columns: Sequence[Series]) -> list[str]:
    """Return the role of each labelled series."""
    roles = [_role(series) for series in columns]
    if "counter" in roles and not any(series.name for series in columns):
        # Whole numbers that hardly change, left of a counter, are its hours, minutes and seconds.
        for i in range(roles.index("counter")):
            if _stays(columns[i].values):
                roles[i] = "counter"
    return roles


def _role(series: Series) -> str:
    values = series.values
    if values.dtype.kind == "c":
        return "spectrum"
    shape = "words" if values.dtype.kind not in "biuf" else _shape(values)
    return _role_by_name(series.name, series.measure, shape)


@functools.lru_cache(maxsize=4096)
def _role_by_name(name: str, measure: str, shape: str) -> str:
    name_words = words(measures.split_suffix(name)[0])
    text, quantity = " ".join(name_words), measures.quantity(measure)

    def says(role: str) -> bool:
        return bool(_SETS[role].intersection(name_words))

    if _CHANNEL_NAME.fullmatch(text) and shape in ("words", "stairs", "few"):
        return "channel"
    if shape == "words":
        return "words"
    quantities = {quantity, *(measures.quantity(word) for word in name_words if len(word) > 1)}
    if _INDEX_NAME.fullmatch(text) or name == "#":
        return "index"
    if shape == "rises" and (says("frequency") or "frequency" in quantities):
        return "frequency"
    if _TIME_NAME.fullmatch(text) and quantity in ("", "time"):
        return "no time" if shape == "varies" else "time"
    is_timed = says("time") or "time" in quantities
    if (is_timed and shape != "varies") or (
        shape == "rises" and re.fullmatch(r"x( axis| \d+)?", text)
    ):
        return "time"
    if shape == "stairs" and (not name or _BLOCK_NAME.fullmatch(text)):
        return "block"
    if says("spectrum") or says("summary"):
        return "spectrum" if says("spectrum") else "summary"
    is_condition = says("vibration") or re.search(r"\d\d\d rpm", text)  # As in `x_1500rpm`.
    if quantity == "speed" or ("speed" in quantities and not (is_condition or quantity)):
        return "speed"
    if shape == "rises":
        return "counter"
    if quantity in measures.VIBRATION or (says("vibration") and quantity in _RAW):
        return "vibration"
    is_label = shape == "few" and _BLOCK_NAME.fullmatch(text)
    is_other = quantity not in _RAW or names_other_quantity(name_words) or is_label
    return "other" if is_other else "unknown"


@np.errstate(invalid="ignore", over="ignore")
def _shape(values: np.ndarray) -> str:
    """Say whether values rise like a clock, climb in stairs, are a few whole numbers, or just vary."""
    head = values[: limits.MIN_SAMPLES].astype(float)
    if np.count_nonzero(head[1:] < head[:-1]) > 2:
        return "few" if _is_few(head) and _is_few(values[:4096].astype(float)) else "varies"
    steps = np.diff(values[:4096].astype(float))
    steps = steps[np.isfinite(steps)]
    if len(steps) and np.mean(steps >= 0) > 0.98 and np.mean(steps > 0) > 1 / limits.MIN_SAMPLES:
        return "rises"
    steps = np.diff(values.astype(float))
    if steps.any() and np.all(steps >= 0) and np.mean(steps > 0) <= 1 / limits.MIN_SAMPLES:
        return "stairs"
    return "few" if _is_few(values[:4096].astype(float)) else "varies"


def _is_few(values: np.ndarray) -> bool:
    return bool(values[0] % 1 == 0 and np.all(values % 1 == 0) and len(np.unique(values)) <= 16)


@np.errstate(invalid="ignore")
def _stays(values: np.ndarray) -> bool:
    return bool(np.all(values % 1 == 0) and np.mean(np.diff(values) != 0) < 0.01)
