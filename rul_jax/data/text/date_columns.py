"""A table's column of dates, read a spelling at a time and not a cell at a time."""

import re
from typing import NamedTuple

import numpy as np
import polars as pl

from rul_jax.data.text import timestamps
from rul_jax.errors import InputError

_SPELLINGS = 40  # Tried for one column, failures included.
_YEAR_1971_S = 31_536_000  # A clock that has lost its time shows 1970.
_DIRECTIVES = {"day": "%d", "minute": "%M", "second": "%S", "fraction": "%.f", "half": "%p"}


class Dates(NamedTuple):
    time_s: np.ndarray  # POSIX, NaN where a cell holds no date. Without a zone, as if in UTC.
    zoned: bool
    order: str  # Of day and month, if it was given or the cells prove it; else `auto`.


def parse(cells: pl.Series, order: str = "auto", habit: str = "auto") -> Dates:
    """Read the dates. Where they leave the order of day and month open, `habit` decides it."""
    cells = cells.str.replace_all(r"\s+", " ").str.replace(r"(?i)([ap])\.m\.?", "${1}m")
    cells = cells.str.replace(r"(:\d\d:\d\d),(\d)", "${1}.${2}")
    day_first, has_order, zoned = _seconds(cells, order != "month_first")
    if order != "auto" or not has_order:
        return Dates(day_first, zoned, order)
    month_first, *_ = _seconds(cells, False)
    only_day = np.isfinite(day_first) & np.isnan(month_first)
    only_month = np.isfinite(month_first) & np.isnan(day_first)
    differ = np.abs(day_first - month_first) > 0
    if only_day.any() and only_month.any():
        day, month = cells[int(only_day.argmax())], cells[int(only_month.argmax())]
        raise InputError(f"{day!r} has the day first and {month!r} the month. Use one order.")
    if only_day.any() or only_month.any():
        order = "day_first" if only_day.any() else "month_first"
    elif differ.any():
        example = cells[int(differ.argmax())]
        order = "day_first" if re.match(r"\d\d?\.\d\d?\.", example) else habit
        if order == "auto":
            raise InputError(
                f"In {example!r} either the day or the month may come first. "
                "Set --config.data.date_order=day_first or month_first."
            )
    return Dates(month_first if order == "month_first" else day_first, zoned, order)


def _seconds(cells: pl.Series, day_first: bool) -> tuple[np.ndarray, bool, bool]:
    """Return the times, whether any of them depends on `day_first`, and whether they state a zone."""
    time_s, has_order = np.full(len(cells), np.nan), False
    examples: dict[bool, str] = {}  # With a zone, and without.
    left = cells.str.contains(r"\d.*\d").arg_true()
    for _ in range(_SPELLINGS):
        if left.is_empty():
            break
        texts = cells.gather(left)
        match = next(iter(timestamps.find(texts[0])), None)
        time_s[left] = _strptime(texts, _spelling(match, day_first) if match else "")
        done = np.isfinite(time_s[left])
        if match and "one" in match.groupdict():  # Those in the other order are no new spelling.
            has_order, rest = True, texts.filter(~done)
            done[~done] = np.isfinite(_strptime(rest, _spelling(match, not day_first)))
        if match and done[0]:
            examples[bool(match["zone"])] = texts[0]
        else:  # It is no date, and neither are the others of its form.
            forms = texts.str.replace_all(r"\d", "0")
            done |= (forms == forms[0]).to_numpy()
        left = left.filter(~done)
    if len(examples) > 1:
        raise InputError(
            f"{examples[True]!r} states its zone and {examples[False]!r} does not. Use one form."
        )
    return time_s, has_order, True in examples


def _strptime(texts: pl.Series, spelling: str) -> np.ndarray:
    if not spelling:
        return np.full(len(texts), np.nan)
    moments = texts.str.to_datetime(spelling, time_unit="us", strict=False, cache=False)
    time_s = moments.dt.epoch("us").to_numpy() / 1e6
    return np.where(time_s > _YEAR_1971_S, time_s, np.nan)


def _spelling(match: re.Match[str], day_first: bool) -> str:
    """Return the `strptime` format of a matched text, or nothing if digits stay unexplained."""
    text, field = match.string, match.groupdict("")
    directives = _DIRECTIVES | {
        "year": "%Y" if len(field["year"]) == 4 else "%y",
        "month": "%m" if field.get("month", "").isdecimal() else "%B",
        "one": "%d" if day_first else "%m",
        "other": "%m" if day_first else "%d",
        "hour": "%I" if field["half"] else "%H",
        "zone": field["zone"] if field["zone"].isalpha() else "%#z",
    }
    pieces, end = [], 0
    for name in sorted(filter(field.get, field), key=match.start):
        pieces += [text[end : match.start(name)], directives[name]]
        end = match.end(name)
    pieces.append(text[end:])
    return "" if re.search(r"[\d%]", "".join(pieces[::2])) else "".join(pieces)
