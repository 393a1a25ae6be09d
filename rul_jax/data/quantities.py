"""What kind of quantity a trend column holds, as far as its name and its values tell."""

import re
from collections.abc import Sequence

import numpy as np

from rul_jax.data.formats.stated import words

# An overall level of vibration, its peak, a part of its spectrum, its shape whatever its size,
# any other positive reading, one that is not counted from zero, and a feature that only models read.
RMS, PEAK, BAND, SHAPE, READING, SIGNED, OTHER = (
    "rms", "peak", "band", "shape", "reading", "signed", "other",
)  # fmt: skip
VIBRATION = (RMS, PEAK, BAND, SHAPE)

# The first match decides. Words are separated by spaces.
_NAMES = {
    SIGNED: r"temp|\b(deg ?)?[cf]$|celsius|skew|\b(mean|offset|bias|dc|phase)\b(?!.*(rms|amp))",
    SHAPE: r"kurt|crest|\b(shape|impulse|margin|clearance) factor",
    READING: r"flow|press|current|volt|power(?!.*band)|speed|\brpm\b|load|torque|battery|rssi|humid|freq",
    PEAK: r"peak|\b(pk|pp|p 2 p|pkpk|max)\b",
    BAND: r"band|\d k?hz|\b\d x\b|bpf[io]|\b(bsf|ftf)\b",
    RMS: r"rms|vib|\bvel|\bacc|overall|envelope|\b(env|std|m?g|ge|ips|mm s|m s|in s|db)\b",
}


def _words(name: str) -> str:
    return " ".join(words(name))


def is_decibels(name: str) -> bool:
    return bool(re.search(r"\b[av]?db[am]?\b", _words(name)))


def is_process(name: str) -> bool:
    """Whether a reading is one of the process, such as a flow, and not of the machine's condition."""
    return bool(re.search(_NAMES[READING], _words(name)))


def kind_of(name: str, early: np.ndarray) -> str:
    """Judge a column by its name, and by whether its early values go below zero."""
    text = _words(name)
    kinds = [kind for kind, pattern in _NAMES.items() if re.search(pattern, text)] or [READING]
    # In `pressure pump rms` and `rms 10-1000 Hz`, the last word of weight is `rms`.
    is_level = "rms" in text.split() and not re.search(r"current|volt|band", text)
    kind = RMS if is_level and kinds[0] in (SIGNED, READING, BAND) else kinds[0]
    if (early < 0).any() and not (is_decibels(name) and kind in VIBRATION):
        return SIGNED
    return kind


def as_size(name: str, values: np.ndarray) -> np.ndarray:
    """Return a column on a scale that counts from zero."""
    return 10 ** (np.minimum(values, 400) / 20) if is_decibels(name) else values


def early(values: np.ndarray, count: int = 20) -> np.ndarray:
    """Return a column's first values."""
    return values[np.isfinite(values)][:count]


def level_columns(names: Sequence[str]) -> list[int]:
    """Return the columns that best tell how strongly a machine vibrates, if any is named so."""
    kinds = [kind_of(name, np.empty(0)) for name in names]
    best = next((kind for kind in (RMS, BAND, PEAK) if kind in kinds), None)
    return [i for i, kind in enumerate(kinds) if kind == best]
