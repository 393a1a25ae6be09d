"""Reading text tables of numbers, as acquisition systems and spreadsheets write them."""

import io
from pathlib import Path
from typing import NamedTuple

import charset_normalizer
import numpy as np
import polars as pl

from rul_jax.data import limits
from rul_jax.data.formats.snapshot import BadFileError
from rul_jax.data.text.dialect import MISSING, Dialect, sniff

_HEAD_LINES = 400


class Table(NamedTuple):
    columns: np.ndarray  # [columns, rows] of float64; NaN where a cell holds no number.
    names: tuple[str, ...]  # Empty without a header.
    units: tuple[str, ...]  # From a second header row; empty without one.
    preamble: str  # The lines above the header.
    stamps: pl.Series | None  # Dates and times of day, where columns hold them.


def read_text(path: Path) -> str:
    """Return a file's text with plain line ends."""
    check_size(path)
    return decode(path.read_bytes())


def decode(content: bytes) -> str:
    match = charset_normalizer.from_bytes(
        content, cp_isolation=["ascii", "utf_8", "utf_16", "cp1252"]
    ).best()
    if match is None:
        raise BadFileError("not a text file")
    return io.IncrementalNewlineDecoder(None, translate=True).decode(str(match), final=True)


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
            "a line is too long; the table must have a row per sample and a column per channel",
            "too_large",
        )
    lines = [line for line in head if line.strip(' \t;,|"')]
    dialect = sniff(lines)
    limits.check_table(dialect.width, len(head) + rest.count("\n"))
    # A header row of our own fixes the width, whatever the first row of numbers lacks.
    header = dialect.separator.join(map(str, range(dialect.width)))
    body = "\n".join([header, *lines[dialect.first_row :], rest.rstrip("\n"), ""])
    del text, rest  # Each may be as large as the file.
    if dialect.separator == " ":
        single = pl.Series([body]).str.replace_all(r"[ \t]+", " ")
        body = single.str.replace_all(r"(?m)^ | $", "")[0]
    content = body.encode()
    del body
    values, stamps = _plain_rows(content, dialect) or _mended_rows(content, dialect)
    return Table(
        columns=values.T,
        names=tuple(dialect.names[i] or f"column {i}" for i in dialect.numeric if dialect.names),
        units=tuple(dialect.units[i] for i in dialect.numeric if dialect.units),
        preamble="\n".join(lines[: dialect.title_lines]),
        stamps=stamps,
    )


def _plain_rows(content: bytes, dialect: Dialect) -> tuple[np.ndarray, None] | None:
    """Parse a table of plain numbers in one pass, or return None if any cell needs a closer look."""
    if dialect.decimal_comma or len(dialect.numeric) < dialect.width:
        return None
    try:
        values = _cells(content, dialect, pl.Float64).to_numpy()
    except BadFileError:
        return None
    return None if np.isnan(values).any() else (values, None)


def _mended_rows(content: bytes, dialect: Dialect) -> tuple[np.ndarray, pl.Series | None]:
    """Return the numbers of the rows that hold samples, and those rows' dates and times."""
    cells = _cells(content, dialect, pl.String)
    values = _numbers(cells[:, dialect.numeric], dialect.decimal_comma)
    kept = _sample_rows(cells, values)
    if not dialect.clocks:
        return values[kept], None
    clocks = cells[:, dialect.clocks].filter(kept)
    return values[kept], clocks.select(pl.concat_str(pl.all(), separator=" ")).to_series()


def _cells(content: bytes, dialect: Dialect, kind: type[pl.DataType]) -> pl.DataFrame:
    try:
        return pl.read_csv(
            content,
            separator=dialect.separator,
            schema=dict.fromkeys(map(str, range(dialect.width)), kind),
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
        pl.all().str.strip_chars().str.contains(f"(?i)^(?:{MISSING.pattern[1:]})$")
    )
    kept = known.any(1) | cells.select(lost.fill_null(False)).to_series().to_numpy()
    kept[len(kept) - known.all(1)[::-1].argmax() :] = False
    return kept
