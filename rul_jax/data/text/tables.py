"""Reading text tables of numbers, as acquisition systems and spreadsheets write them."""

import io
from pathlib import Path
from typing import NamedTuple

import charset_normalizer
import numpy as np
import polars as pl

from rul_jax.data import limits
from rul_jax.data.formats.snapshot import BadFileError
from rul_jax.data.text import labelled, numbers, plain
from rul_jax.data.text.dialect import Dialect, sniff, split

_HEAD_LINES = 400


class Table(NamedTuple):
    columns: np.ndarray  # [columns, rows] of float64; NaN where a cell holds no number.
    names: tuple[str, ...]  # Empty without a header.
    units: tuple[str, ...]  # From a second header row; empty without one.
    preamble: str  # The lines above the header, and any settings beside the numbers.
    stamps: pl.Series | None = None  # Dates and times of day, where columns hold them.
    words: tuple[tuple[str, np.ndarray], ...] = ()  # The columns of words, each with its name.
    remarks: tuple[str, ...] = ()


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


def as_utf8(content: bytes) -> bytes:
    """Lines end in LF or CRLF. Most files are that already, and decoding them takes longer than parsing."""
    head = content[:4096]
    is_ready = b"\n" in head and b"\0" not in head and content.isascii()
    return content if is_ready else decode(content).encode()


def check_size(path: Path) -> None:
    size = path.stat().st_size
    if size > limits.FILE_BYTES:
        raise BadFileError(f"{size:,} bytes, and the limit is {limits.FILE_BYTES:,}", "too_large")


def read_table(path: Path) -> Table:
    check_size(path)
    return parse_table(as_utf8(path.read_bytes()))


def parse_table(content: bytes) -> Table:
    """Read a row per sample from what `as_utf8` returns."""
    if found := plain.parse(content):
        return Table(*found)
    limits.check_table(1, content.count(b"\n"))
    text = content.replace(b"\r\n", b"\n").decode().lstrip()
    text, remarks = labelled.as_table(text)
    *head, rest = (text + "\n").split("\n", _HEAD_LINES)
    if max(map(len, head)) > 100 * limits.CHANNELS:
        raise BadFileError("no table of numbers: a line is too long")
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
    cells = _cells(content, dialect)
    values = _numbers(cells[:, dialect.numeric], dialect.decimal_mark)
    kept = _sample_rows(cells, values)
    names = [name or f"column {i}" for i, name in enumerate(dialect.names)]
    others = cells[:, dialect.clocks + dialect.worded]
    others = others.filter(kept).select(pl.all().str.strip_chars()) if others.width else others
    clocks, worded = others[:, : len(dialect.clocks)], others[:, len(dialect.clocks) :]
    return Table(
        columns=values[kept].T,
        names=tuple(names[i] for i in dialect.numeric if names),
        units=tuple(dialect.units[i] for i in dialect.numeric if dialect.units),
        preamble="\n".join([*lines[: dialect.title_lines], *_settings_beside(lines, dialect)]),
        stamps=clocks.select(pl.concat_str(pl.all(), separator=" ")).to_series()
        if clocks.width
        else None,
        words=tuple(
            (names[int(c.name)] if names else "", c.fill_null("").to_numpy()) for c in worded
        ),
        remarks=remarks,
    )


def _settings_beside(lines: list[str], dialect: Dialect) -> list[str]:
    """Some oscilloscopes write their settings in columns of their own, next to the first samples."""
    taken = {*dialect.numeric, *dialect.clocks, *dialect.worded}
    if len(taken) == dialect.width:
        return []
    rows = (split(line, dialect.separator) for line in lines[dialect.first_row :][:40])
    return [";".join(cell for i, cell in enumerate(row) if i not in taken) for row in rows]


def _cells(content: bytes, dialect: Dialect) -> pl.DataFrame:
    try:
        return pl.read_csv(
            content,
            separator=dialect.separator,
            schema=dict.fromkeys(map(str, range(dialect.width)), pl.String),
            comment_prefix="#\x20",
            truncate_ragged_lines=True,
        )
    except pl.exceptions.PolarsError as error:
        raise BadFileError(f"not a regular table: {str(error).splitlines()[0]}") from None


def _numbers(cells: pl.DataFrame, mark: str) -> np.ndarray:
    values = cells.cast(pl.Float64, strict=False)
    if mark == "," or values.null_count().row(0) != cells.null_count().row(0):
        values = cells.select(numbers.parse(pl.all(), mark))
    return values.to_numpy()


def _sample_rows(cells: pl.DataFrame, values: np.ndarray) -> np.ndarray:
    """Drop blank rows, repeated headers, and a footer or an unfinished line at the end."""
    known = ~np.isnan(values)
    if known.all():
        return known[:, 0]
    # A row of NaN or of an error code is a lost sample, which the audit must see.
    lost = pl.any_horizontal(
        pl.all().str.strip_chars().str.contains(f"(?i)^(?:{numbers.MISSING.pattern[1:]})$")
    )
    kept = known.any(1) | cells.select(lost.fill_null(False)).to_series().to_numpy()
    kept[len(kept) - known.all(1)[::-1].argmax() :] = False
    return kept
