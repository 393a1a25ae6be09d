"""Text tables of numbers, as acquisition systems and spreadsheets write them.

This module works out the separator, the decimal mark and where the numbers start. Polars parses them.
"""

import csv
import io
import re
from pathlib import Path
from typing import NamedTuple

import charset_normalizer
import numpy as np
import polars as pl

from rul_jax.data import limits
from rul_jax.data.snapshot import BadFileError

_HEAD_LINES = 400  # The numbers must start within the first three quarters of these.
_SEPARATORS = ("\t", ";", "|", ",", " ")
_NUMBER = re.compile(r"[-+−]?(\d[\d.,'’ \u00a0\u202f]*|[.,]\d+)([eE][-+]?\d+)?", re.ASCII)
_MISSING = re.compile(r"|[-+]?(nan|inf|infinity)|n/?a|null|none|#[a-z/0!?]+|-+|\?", re.IGNORECASE)
_CLOCK = re.compile(r".*\d:\d\d.*|\d{1,4}([-/.])\w{1,3}\1\d{2,4}")
_GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}(,\d{3})+")


class Table(NamedTuple):
    columns: np.ndarray  # [columns, rows] of float64; NaN where a cell holds no number.
    names: tuple[str, ...]  # Empty without a header.
    units: tuple[str, ...]  # From a second header row; empty without one.
    preamble: str  # The lines above the header.
    stamps: pl.Series | None  # Dates and times of day, where columns hold them.


def read_text(path: Path) -> str:
    """Return a file's text with plain line ends."""
    check_size(path)
    match = charset_normalizer.from_bytes(
        path.read_bytes(), cp_isolation=["ascii", "utf_8", "utf_16", "cp1252"]
    ).best()
    if match is None:
        raise BadFileError("not a text file")
    return str(match).replace("\r\n", "\n").replace("\r", "\n")


def check_size(path: Path) -> None:
    size = path.stat().st_size
    if size > limits.FILE_BYTES:
        raise BadFileError(f"{size:,} bytes, and the limit is {limits.FILE_BYTES:,}", "too_large")


def read_table(path: Path) -> Table:
    return parse_table(read_text(path))


def parse_table(text: str) -> Table:
    *head, rest = (text.lstrip() + "\n").split("\n", _HEAD_LINES)
    if max(map(len, head)) > 100 * limits.CHANNELS:
        raise BadFileError(
            "a line is too long; the table must have a row per sample and a column per channel"
        )
    lines = [line for line in head if line.strip(' \t;,|"')]
    sample = [line for line in lines[len(lines) // 2 :] if not line.startswith("#")][-100:]
    separator = _separator(sample)
    width = _usual_width([_split(line, separator) for line in sample])
    start = _first_row(lines, separator, width)
    if separator == "," and width == 2 and _is_one_column(lines[:start], sample):
        separator, width = ";", 1
    names, units, title_lines = _header(lines[:start], separator, width)
    sample_cells = [
        cell for line in sample for cell in _split(line, separator) if _NUMBER.fullmatch(cell)
    ]
    decimal_comma = _has_decimal_comma(sample_cells, separator)

    body = "\n".join([*lines[start:], rest])
    if separator == " ":
        body = (
            pl.Series([body]).str.replace_all(r"[ \t]+", " ").str.replace_all(r"(?m)^ | $", "")[0]
        )
    cells = _cells(body, separator, width)
    typical = [row for line in sample if len(row := _split(line, separator)) >= width] or [
        [""] * width
    ]
    numeric = [
        i
        for i in range(width)
        if 2 * sum(bool(_NUMBER.fullmatch(r[i]) and not _CLOCK.fullmatch(r[i])) for r in typical)
        > len(typical)
    ]
    clocks = [i for i in range(width) if _CLOCK.fullmatch(typical[0][i])]
    # A named column without one number is kept, so that the audit reports it.
    numeric = sorted(
        {
            *numeric,
            *(
                i
                for i, name in enumerate(names)
                if name and all(r[i] and _MISSING.fullmatch(r[i]) for r in typical)
            ),
        }
    )
    if not numeric:
        raise BadFileError("no table of numbers")
    values = _numbers(cells[:, numeric], decimal_comma)
    kept = _sample_rows(cells, values)
    return Table(
        columns=values[kept].T,
        names=tuple(names[i] or f"column {i}" for i in numeric) if names else (),
        units=tuple(units[i] for i in numeric) if units else (),
        preamble="\n".join(lines[:title_lines]),
        stamps=cells[:, clocks]
        .filter(kept)
        .select(pl.concat_str(pl.all(), separator=" "))
        .to_series()
        if clocks
        else None,
    )


def _split(line: str, separator: str) -> list[str]:
    line = " ".join(line.split()) if separator == " " else line
    try:
        return [
            cell.strip()
            for cell in next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
        ]
    except csv.Error:
        return [line]


def _is_value(cell: str) -> bool:
    return bool(_NUMBER.fullmatch(cell) or _CLOCK.fullmatch(cell))


def _separator(sample: list[str]) -> str:
    """Return the first separator that splits most lines. A lone column gets one that it lacks."""
    if 2 * sum(bool(re.search(r"\d", line)) for line in sample) <= len(sample) or len(sample) < 2:
        raise BadFileError("no table of numbers")
    for separator in _SEPARATORS:
        if separator == "," and 2 * sum(
            bool(re.fullmatch(r"\s*(-?\d+,\d+(e\S+)?\s+)+-?\d+,\S+\s*", s)) for s in sample
        ) > len(sample):
            continue  # Decimal commas between spaces.
        if 2 * sum(len(_split(line, separator)) > 1 for line in sample) > len(sample):
            return separator
    return ";"


def _usual_width(rows: list[list[str]]) -> int:
    """Count the columns up to the last one that is usually filled."""
    widths = sorted(max((i + 1 for i, cell in enumerate(row) if cell), default=1) for row in rows)
    width = widths[len(widths) * 3 // 4]
    limits.check("The table", "columns", width, 2 * limits.CHANNELS)
    return width


def _first_row(lines: list[str], separator: str, width: int) -> int:
    """Find where the rows begin to have numbers in the same columns as the later ones."""
    rows = [(_split(line, separator) + [""] * width)[:width] for line in lines]
    later = rows[len(rows) // 2 :][:20]
    columns = [i for i in range(width) if 2 * sum(_is_value(row[i]) for row in later) > len(later)]

    def is_data(number: int) -> bool:
        """Allow lost values and error codes, but not a title, a setting or a header."""
        cells = [rows[number][i] for i in columns]
        filled = [cell for cell in rows[number] if cell]
        if not any(map(_is_value, cells)) or len(filled) == 1 < len(cells):
            return False
        if number == 0 and filled == list(map(str, range(len(filled)))) and "." in lines[1]:
            return False  # Pandas heads unnamed columns with their positions.
        return all(_is_value(c) or _MISSING.fullmatch(c) for c in cells) or (
            _is_value(cells[0]) and 2 * sum(map(_is_value, cells)) > len(cells)
        )

    # One damaged row just below the first must not push the start past it.
    for start in range(len(rows) - 2):
        is_whole = all(_is_value(rows[start][i]) for i in columns) and len(columns) > 1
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
        return len(_split(above[-1], ",")) == 1
    if np.all(np.diff([int(line.split(",")[0]) for line in sample]) > 0):
        return False
    raise BadFileError(
        f"{sample[0]!r} may be one number with a decimal comma or two whole numbers; add a header row",
        "ambiguous",
    )


def _has_decimal_comma(cells: list[str], separator: str) -> bool:
    both = [cell for cell in cells if "," in cell and "." in cell]
    if both:
        return both[0].rfind(",") > both[0].rfind(".")
    commas = [cell for cell in cells if "," in cell]
    if commas and all(map(_GROUPED.fullmatch, commas)) and len(commas) < len(cells):
        if any("." in cell for cell in cells):
            return False
        raise BadFileError(
            f"{commas[0]!r} may have a decimal comma or a thousands separator", "ambiguous"
        )
    return bool(commas)


def _header(above: list[str], separator: str, width: int) -> tuple[list[str], list[str], int]:
    """Return the names, the units and the number of lines above them."""
    rows = [_split(line.lstrip("#% "), separator) for line in above[-2:]]
    if separator == " ":  # Keep `Z [g]` in one piece.
        rows = [
            re.findall(r"\S+(?: [\[(][^\])]*[\])])?", " ".join(row)) if len(row) > width else row
            for row in rows
        ]

    def fits(row: list[str]) -> bool:
        """Whether the row has a word for each column. An index column may go unnamed."""
        worded = sum(bool(cell) and not _is_value(cell) for cell in row[:width])
        is_setting = any(re.search(r"[:=]", cell) for cell in row[:1])
        return (
            len(row) >= width
            and not any(row[width + 1 :])
            and worded >= max(1, width - 1)
            and not is_setting
            and not any(map(_is_value, row))
        )

    def is_units(row: list[str]) -> bool:
        unit = r"[\[(].*[\])]|-?|[mµu]?s|secs?|seconds?|m?g|m?v|volts?|m?m/s.{0,3}|in/s.?|counts?|units?"
        return all(re.fullmatch(unit, cell, re.IGNORECASE) for cell in row)

    if len(rows) == 2 and fits(rows[0]) and is_units(rows[1]):
        return rows[0][:width], (rows[1] + [""] * width)[:width], len(above) - 2
    if (
        rows
        and fits(rows[-1])
        and not (width > 1 and is_units(rows[-1]) and len(set(rows[-1])) < width)
    ):
        return rows[-1][:width], [], len(above) - 1
    return [], [], len(above)


def _cells(body: str, separator: str, width: int) -> pl.DataFrame:
    schema = dict.fromkeys(map(str, range(width)), pl.String)
    # The header row fixes the width, whatever the first row of numbers lacks.
    source = io.BytesIO(f"{separator.join(schema)}\n{body}".encode())
    try:
        return pl.read_csv(
            source,
            separator=separator,
            schema=schema,
            comment_prefix="#\x20",
            truncate_ragged_lines=True,
        )
    except pl.exceptions.PolarsError as error:
        raise BadFileError(f"not a regular table: {str(error).splitlines()[0]}") from None


def _numbers(cells: pl.DataFrame, decimal_comma: bool) -> np.ndarray:
    plain = cells.cast(pl.Float64, strict=False)
    if decimal_comma or plain.null_count().row(0) != cells.null_count().row(0):
        marks = {".": "", ",": "."} if decimal_comma else {",": ""}
        marks |= {"−": "-"} | dict.fromkeys(" \t\"'’\u00a0\u202f", "")
        plain = cells.select(pl.all().str.replace_many(marks).cast(pl.Float64, strict=False))
    return plain.to_numpy()


def _sample_rows(cells: pl.DataFrame, values: np.ndarray) -> np.ndarray:
    """Drop blank rows, repeated headers, and a footer or an unfinished line at the end."""
    known = ~np.isnan(values)
    if known.all():
        return known[:, 0]
    # A row of NaN or of an error code is a lost sample, which the audit must see.
    lost = pl.any_horizontal(
        pl.all().str.strip_chars().str.contains(f"(?i)^(?:{_MISSING.pattern[1:]})$")
    )
    kept = known.any(1) | cells.select(lost.fill_null(False)).to_series().to_numpy()
    kept[len(kept) - known.all(1)[::-1].argmax() :] = False
    return kept
