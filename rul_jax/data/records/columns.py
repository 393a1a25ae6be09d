"""What a column's name says: its unit of measure, and whether it gives the duty."""

import re
from collections.abc import Collection, Mapping, Sequence

import numpy as np
from ml_collections import ConfigDict

from rul_jax.config import split_names
from rul_jax.data import quantities
from rul_jax.data.formats import measures
from rul_jax.data.text.sheets import column_key
from rul_jax.errors import InputError

_MEASURES = {
    column_key(measure): measure
    for measure in (
        "mm/s²", "m/s²", "l/min", "m3/h", "mm/s", "in/s", "m/s", "µm", "mil", "mm", "mg", "g",
        "gE", "dB", "rpm", "Hz", "kN", "Nm", "N", "kW", "bar", "psi", "kPa", "MPa", "°C", "°F",
    )
} | {
    "um": "µm", "ips": "in/s", "ms2": "m/s²", "mms": "mm/s",
    "degc": "°C", "degf": "°F", "pct": "%", "percent": "%",
}  # fmt: skip
_DETECTOR = r"(?i)[ _,-]+(rms|pk|peak|pp|p-p|pk-pk)$"
_DUTY = {"speed", "rpm", "load", "torque", "drehzahl", "drehmoment"}
# Any other word may name a place, as in `load_side` or `high_speed_shaft`.
_QUALIFIERS = {
    "shaft", "motor", "pump", "rotor", "spindle", "drive", "engine", "generator", "fan", "rotation",
    "rotational", "rotating", "running", "radial", "axial", "static", "dynamic", "actual", "mean",
    "avg", "average", "input", "output", "pv", "min", "r", "rev",
}  # fmt: skip
_DUTY_MEASURES = ("", "rpm", "Hz", "kN", "Nm", "N", "kW", "%", "bar", "lbf", "rad/s")
_BOOKKEEPING = re.compile(
    r"(unnamed|index|idx|id|no|nr|n|row|record|sample|snapshot|seq|count|counter|cycle|line)"
    r"(_(\d+|id|no|nr|number))?|(.*_)?(status|quality|flag|alarm|state)|running|on|rul(_.*)?|label"
)


def measure(title: str) -> str:
    """Return the unit of measure in `RMS [mm/s]` or `rms_mm_s`, or nothing."""
    if stated := re.search(r"[\[(]\s*([^\[\]()]+?)\s*[\])]\s*$", title):
        text = re.sub(_DETECTOR, "", stated[1])
        known = measures.find(text)
        return known.name if known else _MEASURES.get(column_key(text), "")
    key = re.sub(_DETECTOR, "", column_key(title))
    found = next((m for suffix, m in _MEASURES.items() if key.endswith("_" + suffix)), "")
    # `bearing_c` is more likely the third bearing.
    return "" if found in ("°C", "°F") and not re.search("temp|deg|°", title.lower()) else found


def is_measure(text: str) -> bool:
    return bool(measure(f"[{text}]"))


def factor(stated: str, wanted: str, where: str) -> float:
    """Return what turns values in one unit of measure into another."""
    if (found := measures.factor(stated, wanted)) is None:
        raise InputError(f"{where}: values in {stated} cannot be compared with those in {wanted}.")
    return found


def stem(key: str) -> str:
    """Return a column's key without its unit of measure."""
    return next((key.removesuffix("_" + s) for s in _MEASURES if key.endswith("_" + s)), key)


def telling_name(key: str, stated: str) -> str:
    """Add decibels or degrees to a name that hides them. Later stages judge a column by its name."""
    is_hidden = stated in ("dB", "°C", "°F") and stem(key) == key and "temp" not in key
    return f"{key}_{column_key(stated)}" if is_hidden else key


def is_duty(key: str, stated: str = "") -> bool:
    """Whether a column surely gives speed, load or torque. A vibration must never pass for one."""
    words = set(key.split("_") if key.endswith("_rpm") else stem(key).split("_"))
    others = [w for w in words - _DUTY - _QUALIFIERS if not re.fullmatch(r"[a-z]{0,3}\d+", w)]
    is_plain = not others or key.endswith("speed_rpm")
    return bool(words & _DUTY) and is_plain and (stated or measure(key)) in _DUTY_MEASURES


def is_vibration(key: str) -> bool:
    return quantities.kind_of(key, np.empty(0)) in quantities.VIBRATION


def is_bookkeeping(key: str) -> bool:
    """Whether a column counts or labels rows. A rising counter would look like wear."""
    return bool(_BOOKKEEPING.fullmatch(key))


def matching(name: str, keys: Collection[str]) -> str:
    """Return the column that a name means, with or without its unit of measure; else nothing."""
    key = column_key(name)
    if key in keys:
        return key
    alike = [
        other
        for other in keys
        if key == stem(other)
        or stem(key) == other
        or key.replace("_", "") == other.replace("_", "")
    ]
    return alike[0] if len(alike) == 1 else ""


def convertible(name: str, wanted: str, stated: Mapping[str, str]) -> str:
    """Return the column that a name means, also in another unit of measure: `rms_m_s2` for `rms_g`."""
    alike = [
        key
        for key, own in stated.items()
        if stem(key) == stem(name) and own and wanted and measures.factor(own, wanted)
    ]
    return matching(name, stated) or (alike[0] if len(alike) == 1 else "")


def named_covariates(data: ConfigDict, of_model: Sequence[str] | None) -> Sequence[str] | None:
    """Return the covariates that are asked for, or None if their names are to decide."""
    if of_model is not None:
        return of_model
    choice = data.covariates.strip().casefold()
    return {"auto": None, "none": ()}.get(
        choice, tuple(map(column_key, split_names(data.covariates)))
    )
