"""Working out how a text table is laid out, from its first lines."""

import csv
import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from rul_jax.data import limits
from rul_jax.data.formats import measures
from rul_jax.data.formats.snapshot import BadFileError
from rul_jax.data.text import numbers
from rul_jax.data.text.numbers import MISSING, NUMBER

SEPARATORS = ("\t", ";", "|", ",", " ")
_CLOCK = re.compile(r".*\d:\d\d.*|\d{1,4}([-/.])\w{1,3}\1\d{2,4}")
_SPACED_DECIMAL_COMMAS = re.compile(r"\s*(-?\d+,\d+(e\S+)?\s+)+-?\d+,\S+\s*")
_UNIT_LIKE = re.compile(r"[\[(].*[\])]|-?|units?|sequence", re.IGNORECASE)
_HEADER_MARK = re.compile(r"^[#% ]*(;?(headers?|columns|fields)[:,] +)?", re.IGNORECASE)
_DECORATED = re.compile(r"\(?[-+]?\d+[.,]\d+ ?([-)%]|[a-zµ][a-z/²^2]{0,4})", re.IGNORECASE)


class Dialect(NamedTuple):
    separator: str
    decimal_mark: str
    width: int
    title_lines: int  # Above the header.
    first_row: int  # Of numbers.
    names: list[str]  # Empty without a header.
    units: list[str]  # From a second header row; empty without one.
    numeric: list[int]  # The columns that hold numbers,
    clocks: list[int]  # those that hold dates or times of day,
    worded: list[int]  # and those that hold words in most rows.


def sniff(lines: list[str]) -> Dialect:
    """Describe a table from lines that are not blank. Its numbers must start in their first half."""
    sample = [line for line in lines[len(lines) // 2 :] if not line.startswith("#")][-60:]
    separator = find_separator(sample)
    width = _usual_width([split(line, separator) for line in sample])
    start = _first_row(lines, separator, width)
    if separator == "," and width == 2 and _is_one_column(lines[:start], sample):
        separator, width = ";", 1
    names, units, title_lines = header(lines[:start], separator, width)
    columns = list(zip(*(_padded(line, separator, width) for line in sample), strict=True))
    clocks = [i for i, cells in enumerate(columns) if _most(map(_CLOCK.fullmatch, cells))]
    found_in = {i: _numbers(cells) for i, cells in enumerate(columns) if i not in clocks}
    numeric = [i for i, found in found_in.items() if _holds_numbers(columns[i], len(found))]
    if not numeric:
        raise BadFileError("no table of numbers")
    mark = decimal_mark([cell for i in numeric for cell in found_in[i]])
    worded = [i for i in found_in if i not in numeric and _most(columns[i])]
    return Dialect(
        separator, mark, width, title_lines, start, names, units, numeric, clocks, worded
    )


def _most(answers: Iterable[object]) -> bool:
    votes = list(map(bool, answers))
    return 2 * sum(votes) > len(votes)


def _numbers(cells: tuple[str, ...]) -> list[str]:
    return list(filter(NUMBER.fullmatch, cells))


def _holds_numbers(cells: tuple[str, ...], count: int) -> bool:
    """A column of lost values counts, so that the audit reports it. One of words does not."""
    if count == len(cells):
        return True
    decorated = list(filter(_DECORATED.fullmatch, cells))
    if 10 * len(decorated) > len(cells):
        raise BadFileError(f"{decorated[0]!r} is not a plain number")
    lost = sum(bool(cell and MISSING.fullmatch(cell)) for cell in cells)
    return 10 * (count + lost) > len(cells)


def _padded(line: str, separator: str, width: int) -> list[str]:
    return (split(line, separator) + [""] * width)[:width]


def split(line: str, separator: str) -> list[str]:
    line = " ".join(line.split()) if separator == " " else line
    if '"' not in line:
        return list(map(str.strip, line.split(separator)))
    try:
        cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
    except csv.Error:
        return [line]
    return list(map(str.strip, cells))


def is_value(cell: str) -> bool:
    return bool(NUMBER.fullmatch(cell) or _CLOCK.fullmatch(cell))


def find_separator(sample: list[str]) -> str:
    """Return the first separator that splits most lines. A lone column gets one that it lacks."""
    if len(sample) < 2 or not _most(re.search(r"\d", line) for line in sample):
        raise BadFileError("no table of numbers")
    for separator in SEPARATORS:
        if separator == "," and _most(map(_SPACED_DECIMAL_COMMAS.fullmatch, sample)):
            continue
        if _most(separator in line and len(split(line, separator)) > 1 for line in sample):
            return separator
    return ";"


def _usual_width(rows: list[list[str]]) -> int:
    """Count the columns up to the last one that is usually filled."""
    widths = sorted(
        len(row) if row[-1] else max((i + 1 for i, cell in enumerate(row) if cell), default=1)
        for row in rows
    )
    width = widths[len(widths) * 3 // 4]
    limits.check_table(width, len(rows))
    return width


def _first_row(lines: list[str], separator: str, width: int) -> int:
    """Find where the rows begin to have values in the same columns as the later ones."""
    later = [_padded(line, separator, width) for line in lines[len(lines) // 2 :][:20]]
    columns = [i for i in range(width) if _most(is_value(row[i]) for row in later)]

    def values(number: int) -> list[bool]:
        row = _padded(lines[number], separator, width)
        return [is_value(row[i]) for i in columns]

    def is_data(number: int) -> bool:
        """Allow lost values and error codes, but not a title, a setting or a header."""
        row = _padded(lines[number], separator, width)
        filled = list(filter(None, row))
        above = _padded(lines[number - 1], separator, width)
        is_under_header = number > 0 and all(above[1:]) and not any(values(number - 1))
        if not any(values(number)) or (len(filled) == 1 < len(columns) and not is_under_header):
            return False
        if (
            len(filled) > 1
            and not any(map(NUMBER.fullmatch, filled))
            and all(map(is_value, filled[1:]))
        ):
            return False  # Dates head the columns.
        if number == 0 and filled == list(map(str, range(len(filled)))) and "." in lines[1]:
            return False  # Pandas heads unnamed columns with their positions.
        if all(is_value(row[i]) or MISSING.fullmatch(row[i]) for i in columns):
            return True
        return len(filled) >= len(columns) and (values(number)[0] or is_under_header)

    # One damaged row just below the first must not push the start past it.
    for start in range(len(lines) - 2):
        is_whole = len(columns) > 1 and all(values(start))
        is_whole &= columns[:1] == [0] or not _padded(lines[start], separator, width)[0]
        if is_data(start) and (is_data(start + 1) or (is_whole and is_data(start + 2))):
            return start
    raise BadFileError("no table of numbers")


def _is_one_column(above: list[str], sample: list[str]) -> bool:
    """Tell one column with decimal commas from two columns of whole numbers."""
    if not all(re.fullmatch(r"\s*-?\d+(,\d+([eE][-+]?\d+)?)?\s*", line) for line in sample):
        return False
    if any(re.search(r"^\s*-0,|,0\d|[eE]|^[^,]*$", line) for line in sample):
        return True
    if above:
        return len(split(above[-1], ",")) == 1
    if np.all(np.diff([int(line.split(",")[0]) for line in sample]) > 0):
        return False
    raise BadFileError(
        f"{sample[0]!r} may be one number with a decimal comma or two whole numbers; add a header row",
        "ambiguous",
    )


def decimal_mark(cells: Sequence[str]) -> str:
    """Samples have no separators of thousands unless they show them: `2.000` is 2."""
    if not any("," in cell for cell in cells):
        return "."
    try:
        return numbers.decimal_mark(cells)
    except numbers.AmbiguousNumberError as error:
        raise BadFileError(str(error), "ambiguous") from None


def header(above: list[str], separator: str, width: int) -> tuple[list[str], list[str], int]:
    """Return the names, the units and the number of lines above them."""
    rows = [split(_HEADER_MARK.sub("", line), separator) for line in above[-2:]]
    if separator == " ":  # Keep `Z [g]` in one piece.
        rows = [
            re.findall(r"\S+(?: [\[(][^\])]*[\])])?", " ".join(row)) if len(row) > width else row
            for row in rows
        ]

    def fits(row: list[str]) -> bool:
        """Whether the row has a word for each column. An index column may go unnamed."""
        worded = sum(bool(cell) and not is_value(cell) for cell in row[:width])
        is_setting = any(re.search(r"[:=]", cell) for cell in row[:1])
        return (
            len(row) >= width
            and not any(row[width + 1 :])
            and worded >= max(1, width - 1)
            and not is_setting
            and not any(map(is_value, row))
        )

    def is_units(row: list[str]) -> bool:
        return all(measures.find(cell) or _UNIT_LIKE.fullmatch(cell) for cell in row)

    # Some oscilloscopes put settings to the right of these two rows.
    if (
        len(rows) == 2
        and fits(rows[0][:width])
        and is_units(rows[1][:width])
        and any(rows[1][width:])
    ):
        return rows[0][:width], rows[1][:width], len(above)
    if len(rows) == 2 and fits(rows[0]) and is_units(rows[1]):
        return rows[0][:width], (rows[1] + [""] * width)[:width], len(above) - 2
    if rows and fits(rows[-1]) and is_units(rows[-1]) and len(set(rows[-1])) < width:
        return [], rows[-1][:width], len(above) - 1
    if rows and fits(rows[-1]):
        return rows[-1][:width], [], len(above) - 1
    return [], [], len(above)
