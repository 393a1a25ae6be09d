"""Dates and times in file names and headers."""

import functools
import re
from collections.abc import Sequence

import numpy as np
from dateutil import parser

from rul_jax.errors import InputError

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_MONTH_NAME = rf"(?:{'|'.join(_MONTHS)})[a-z]{{0,6}}"
_GAP = r"[-_./, ]{1,2}"
_YEAR = r"(?:19|20)\d\d"
# In a file's name, `-0017` or `-05` after the time is a counter, and `_z` an axis.
_ZONE = (
    r"\+\d\d:?\d\d|-\d\d(?::\d\d|00)|(?<=:\d\d)[-+](?:\d{4}|\d\d$)|(?<=\.\d{3})[-+]\d\d$"
    r"|(?:(?<=\d)z|utc|gmt)(?![a-z])"
)
_TIME = (
    r"(?:(?:[-_.,T ]{0,3}|[ _]at[ _])"
    r"(?P<hour>\d\d(?=\d\d)|\d\d?(?=[-_.:h ]\d\d))[-_.:h ]?(?P<minute>\d\d)"
    r"(?:[-_.:m ]?(?P<second>\d\d)(?P<fraction>[.,]\d+)?s?)?"
    r"(?:[-_ \u00a0\u202f]?(?P<half>[ap]\.?m)(?![a-z]))?"
    rf"(?: ?(?:utc|gmt)?(?P<zone>{_ZONE}))?)?(?!\d)"
)
_DATES = (
    rf"(?P<year>{_YEAR}){_GAP}(?P<month>\d\d?|{_MONTH_NAME}){_GAP}(?P<day>\d\d?)(?!\d)",
    rf"(?P<day>\d\d?)[-_. ]?(?P<month>{_MONTH_NAME})[-_., ]{{0,2}}(?P<year>{_YEAR}|\d\d)",
    rf"(?P<month>{_MONTH_NAME})[-_. ]?(?P<day>\d\d?){_GAP}(?P<year>{_YEAR})",
    rf"(?P<one>\d\d?){_GAP}(?P<other>\d\d?){_GAP}(?P<year>{_YEAR})",
    rf"(?P<year>{_YEAR})(?P<month>0\d|1[0-2])(?P<day>[0-3]\d)",
    rf"(?P<one>[0-3]\d)(?P<other>[0-3]\d)(?P<year>{_YEAR})",
    # As spreadsheets shorten it. Within a file's name it would more likely be a version.
    r"^(?P<one>\d\d?)[/.](?P<other>\d\d?)[/.](?P<year>\d\d)(?=$|,? +\d\d?:)",
)
_PATTERNS = [re.compile(rf"(?<!\d){date}{_TIME}", re.IGNORECASE | re.ASCII) for date in _DATES]
_EPOCH = re.compile(r"(?<!\d)(1\d{9})(\d{3})?(?!\d)", re.ASCII)


def find(text: str) -> list[re.Match[str]]:
    """Return what may be a date, likeliest first.

    In `unit_1_01-03-2024_10-00`, the reading that explains the most characters is the right one.
    """
    matches = [match for pattern in _PATTERNS for match in pattern.finditer(text)]
    return sorted(matches, key=lambda match: -len(match[0]))


@functools.lru_cache(maxsize=2**20)  # The monitor lists the same names again and again.
def seconds(text: str, day_first: bool) -> float:
    """Return the POSIX time that a text holds, or NaN. A time with no zone is taken as UTC."""
    for match in find(text):
        try:
            return _parsed(match.groupdict(""), day_first)
        except (ValueError, OverflowError):
            if "one" in match.groupdict():
                return np.nan
    epoch = _EPOCH.search(text)
    return float(f"{epoch[1]}.{epoch[2] or 0}") if epoch else np.nan


def _parsed(field: dict[str, str], day_first: bool) -> float:
    if "one" in field:
        field["day"], field["month"] = (field["one"], field["other"])[:: 1 if day_first else -1]
    if field["month"].isdecimal() and int(field["month"]) > 12:
        raise ValueError("The parser would swap the month and the day.")
    text = "{year}-{month:.3}-{day} {hour:0>2}:{minute:0>2}:{second:0>2}{fraction} {half} {zone}"
    field |= {"year": ("20" + field["year"])[-4:], "zone": field["zone"].upper() or "Z"}
    return _posix_s(text.format(**field))


@functools.lru_cache(maxsize=16)  # Most names read the same with the day or the month first.
def _posix_s(text: str) -> float:
    return parser.parse(text).timestamp()


def has_zone(text: str) -> bool:
    """Whether a text says how its time stands to UTC. A Unix time does."""
    matches = find(text)
    return bool(matches[0]["zone"] if matches else _EPOCH.search(text))


def has_date(text: str) -> bool:
    return not (np.isnan(seconds(text, True)) and np.isnan(seconds(text, False)))


def parse_times(texts: Sequence[str], date_order: str = "auto") -> np.ndarray:
    """Return the POSIX time in each text, NaN where there is none.

    Whether day or month comes first is decided for all texts together. If both readings are
    possible and give different intervals, that is an error.
    """
    if date_order != "auto":
        return np.array([seconds(text, date_order == "day_first") for text in texts])
    both = [(seconds(text, True), seconds(text, False)) for text in texts]
    day_first, month_first = np.array(both).reshape(-1, 2).T
    known_day, known_month = np.isfinite(day_first), np.isfinite(month_first)
    if (known_day & ~known_month).any() and (known_month & ~known_day).any():
        examples = (
            texts[(known_day & ~known_month).argmax()],
            texts[(known_month & ~known_day).argmax()],
        )
        raise InputError(
            f"{examples[0]!r} has the day first and {examples[1]!r} the month. Use one order."
        )
    if known_day.sum() != known_month.sum():
        return day_first if known_day.sum() > known_month.sum() else month_first
    shifts = (day_first - month_first)[known_day]
    if len(shifts) and np.ptp(shifts) > 1:
        example = texts[int(np.nanargmax(np.abs(day_first - month_first)))]
        raise InputError(
            f"In {example!r} either the day or the month may come first. "
            "Set --config.data.date_order=day_first or month_first."
        )
    return day_first
