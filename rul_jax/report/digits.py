"""Numbers, durations and dates, with no more digits than a reader can use."""

import datetime
import math


def number(value: float, digits: int = 3) -> str:
    """Round to significant digits, and avoid an exponent where that stays short."""
    if not (value == 0 or 1e-4 <= abs(value) < 1e7):
        return f"{value:.{digits}g}"
    return f"{float(f'{value:.{digits}g}'):,.{digits + 4}f}".rstrip("0").rstrip(".")


def count(amount: int, noun: str) -> str:
    return f"{amount:,} {noun}{'s' * (amount != 1)}"


def _in_unit(hours: float, digits: int) -> tuple[str, str]:
    if hours < 1 / 120:
        return number(round(3600 * hours)), "s" if hours else "h"
    if hours < 59.5 / 60:
        return number(round(60 * hours)), "min"
    return number(hours, digits), "h"


def about(hours: float) -> str:
    """A forecast's hours. Two digits are more than it knows."""
    return " ".join(_in_unit(hours, 2))


def measured(hours: float) -> str:
    """Hours that were counted, such as an age."""
    return " ".join(_in_unit(hours, max(2, math.floor(math.log10(max(hours, 1))) + 1)))


def interval(low_h: float, high_h: float) -> str:
    (low, low_unit), (high, unit) = _in_unit(low_h, 2), _in_unit(high_h, 2)
    if (low, low_unit) == (high, unit):
        return f"{high} {unit}"
    return f"{low}{f' {low_unit}' * (low_unit != unit and low != '0')} to {high} {unit}"


def elapsed(hours: float) -> str:
    """Time on the calendar."""
    for name, size_h, least in (("year", 8766, 2), ("month", 730.5, 3), ("day", 24, 2)):
        if hours >= least * size_h:
            return count(round(hours / size_h), name)
    return about(hours)


def day(when: datetime.datetime) -> str:
    return f"{when.day} {when:%b %Y}"


def moment(when: datetime.datetime) -> str:
    """A date alone, if the clock shows midnight as that of a daily table does."""
    return day(when) + f" {when:%H:%M}" * (when.time() != datetime.time())


def seen_from(when: datetime.datetime, reference: datetime.datetime | None) -> str:
    """The further a date lies from the reference, the more coarsely it is given."""
    days = (when - reference).total_seconds() / 86_400 if reference else 0
    when = when.replace(minute=0, second=0) if days > 0.1 else when
    return moment(when) if -2 < days < 1 else day(when) if days < 366 else f"{when:%b %Y}"
