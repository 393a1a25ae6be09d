"""Units of measure: their spellings, and converting between them."""

import functools
import re
from typing import NamedTuple

from rul_jax.errors import unknown_name


class Measure(NamedTuple):
    name: str
    quantity: str
    size: float  # In the quantity's SI unit.


VIBRATION = ("acceleration", "velocity", "displacement")
_G, _INCH = 9.80665, 0.0254
# Each entry's first spelling is the one that is shown.
_KNOWN: dict[str, dict[str, float]] = {
    "acceleration": {
        "g|gn|gs|gpk|gpeak": _G, "mg": _G / 1e3, "µg": _G / 1e6, "m/s²|ms²|ms-²|m/s/s|mps²|mss": 1,
        "mm/s²|mms²": 1e-3, "cm/s²|gal": 1e-2, "in/s²|ips²": _INCH, "ft/s²": 12 * _INCH,
    },
    "velocity": {
        "m/s|mps": 1, "cm/s": 1e-2, "mm/s|mms|mmps": 1e-3, "µm/s": 1e-6, "in/s|ips|inch/s": _INCH,
    },
    "displacement": {"m": 1, "mm": 1e-3, "µm|micron|microns": 1e-6, "mil|mils": _INCH / 1e3},
    "voltage": {"V|volt|volts": 1, "mV|millivolt|millivolts": 1e-3, "µV": 1e-6},
    "counts": {"counts|count|lsb|adc|digits": 1},
    "time": {
        "s|sec|secs|second|seconds": 1, "ms|msec|millis|millisecond|milliseconds": 1e-3,
        "µs|µsec|micros|microsecond|microseconds": 1e-6, "ns|nanos|nanosecond|nanoseconds": 1e-9,
        "min|minute|minutes": 60, "h|hr|hrs|hour|hours": 3600,
    },
    "frequency": {
        "Hz|hertz|1/s|s/s|sa/s|sps|samples/s|rps|rev/s": 1, "kHz|ks/s|ksa/s|ksps": 1e3,
        "MHz|msa/s|msps": 1e6, "cpm": 1 / 60,
    },
    "speed": {"rpm|1/min|min-1|r/min|rev/min|u/min": 1 / 60},
    "rotation": {"rad/s": 1, "°/s|deg/s|dps": 0.0174533},
    "angle": {"°|deg": 1},
    "magnetic field": {"µT": 1},
    "temperature": {"°C|℃|degc|celsius": 1},
    "Fahrenheit temperature": {"°F|degf|fahrenheit": 1},
    "current": {"A|amps|ampere": 1, "mA": 1e-3},
    "force": {"N|newton|newtons": 1, "kN": 1e3, "lbf": 4.44822},
    "torque": {"Nm": 1},
    "pressure": {"Pa": 1, "kPa": 1e3, "MPa": 1e6, "bar": 1e5, "psi": 6894.76},
    "flow": {"l/min|lpm": 1 / 60e3},
    "share": {"%": 1},
}  # fmt: skip


def _spelling(text: str) -> str:
    text = re.sub(r"[\s()\[\]'’^*·{}]", "", text.casefold()).replace("²", "2").replace("⁻", "-")
    return text.replace("μ", "u").replace("/sec", "/s")


_BY_SPELLING = {
    _spelling(spelling): Measure(spellings.split("|")[0], quantity, size)
    for quantity, sizes in _KNOWN.items()
    for spellings, size in sizes.items()
    for spelling in spellings.split("|")
}


def find(text: str) -> Measure | None:
    return _BY_SPELLING.get(_spelling(text)) if text else None


def named(text: str) -> str:
    """Return the usual spelling of a unit that the user typed."""
    if measure := find(text):
        return measure.name
    known = (spellings.split("|")[0] for quantity in VIBRATION for spellings in _KNOWN[quantity])
    raise unknown_name("unit of measure", text, [*known, "V", "mV", "counts"])


def quantity(text: str) -> str:
    measure = find(text)
    return measure.quantity if measure else ""


@functools.lru_cache(maxsize=1024)
def split_suffix(name: str) -> tuple[str, str]:
    """Split `accel_m_s2` or `accel / g` into the name and a unit. A letter such as the `v` of `acc_v` is none."""
    for gap in re.finditer(r"(?<=\S)(?: in |[ _/]+)", name):
        suffix = name[gap.end() :]
        measure = find(suffix.replace("_", "/"))
        if measure and (len(suffix) > 1 or suffix in ("g", "s")):
            return name[: gap.start()], measure.name
    return name, ""


def factor(stated: str, wanted: str) -> float | None:
    """Return what turns one unit into another, or None if nothing does. An unstated one fits any."""
    if not (stated and wanted) or stated.casefold() == wanted.casefold():
        return 1.0
    one, other = find(stated), find(wanted)
    return one.size / other.size if one and other and one.quantity == other.quantity else None
