"""Reading text tables of numbers, as acquisition systems and spreadsheets write them."""

import io
from pathlib import Path
from typing import NamedTuple

import charset_normalizer
import numpy as np
import polars as pl

from rul_jax.data import limits
from rul_jax.data.dialect import MISSING, sniff
from rul_jax.data.snapshot import BadFileError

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
    dialect = sniff(lines)
    body = "\n".join([*lines[dialect.first_row :], rest])
    if dialect.separator == " ":
        body = (
            pl.Series([body]).str.replace_all(r"[ \t]+", " ").str.replace_all(r"(?m)^ | $", "")[0]
        )
    cells = _cells(body, dialect.separator, dialect.width)
    values = _numbers(cells[:, dialect.numeric], dialect.decimal_comma)
    kept = _sample_rows(cells, values)
    joined = pl.concat_str(pl.all(), separator=" ")
    stamps = (
        cells[:, dialect.clocks].filter(kept).select(joined).to_series() if dialect.clocks else None
    )
    return Table(
        columns=values[kept].T,
        names=tuple(dialect.names[i] or f"column {i}" for i in dialect.numeric if dialect.names),
        units=tuple(dialect.units[i] for i in dialect.numeric if dialect.units),
        preamble="\n".join(lines[: dialect.title_lines]),
        stamps=stamps,
    )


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
        pl.all().str.strip_chars().str.contains(f"(?i)^(?:{MISSING.pattern[1:]})$")
    )
    kept = known.any(1) | cells.select(lost.fill_null(False)).to_series().to_numpy()
    kept[len(kept) - known.all(1)[::-1].argmax() :] = False
    return kept
