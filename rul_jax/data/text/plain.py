"""The usual table, with a plain number in every cell, parsed in one pass and with no sniffing."""

import functools
import re

import numpy as np
import polars as pl

from rul_jax.data import limits
from rul_jax.data.text import dialect
from rul_jax.data.text.numbers import MISSING

_HEAD_BYTES = 4096


def _rows_pattern(mark: str, separators: str) -> re.Pattern[bytes]:
    """Match the first of two rows of numbers. It has a decimal mark that cannot separate thousands."""
    cell = rf"[-+]?\d+(?:[{mark}]\d+)?(?:[eE][-+]?\d+)?"
    proof = r"\." if mark == "." else r"(?:,(?!\d{3}\b)|\b0,)"
    row = rf"(?=[^\n]*{proof}){cell}(?:(?P<separator>[{separators}]){cell})*"
    return re.compile(rf"^{row}(?=\r?\n[-+]?\d)".encode(), re.MULTILINE)


_ROWS = {".": _rows_pattern(".", ",;\t|"), ",": _rows_pattern(",", ";\t|")}


def parse(content: bytes) -> tuple[np.ndarray, tuple[str, ...], tuple[str, ...], str] | None:
    """Return the columns, their names and units, and the lines above; or None if anything is unusual."""
    mark = "." if _ROWS["."].search(content, 0, _HEAD_BYTES) else ","
    if not (match := _ROWS[mark].search(content, 0, _HEAD_BYTES)):
        return None
    separator = (match["separator"] or b";").decode()
    width = match[0].count(separator.encode()) + 1
    # `1,5` alone may be two numbers, and Polars would take a point among commas for a decimal one.
    if mark == "," and (width == 1 or content.find(b".", match.start()) > 0):
        return None
    heading = _heading(content[: match.start()], separator, width)
    if heading is None:
        return None
    limits.check_table(width, content.count(b"\n") if len(content) > limits.SAMPLES else 0)
    try:
        table = pl.scan_csv(
            content,
            has_header=False,
            skip_lines=content.count(b"\n", 0, match.start()),
            separator=separator,
            decimal_comma=mark == ",",
            quote_char=None,
            schema=_schema(width),
        ).collect()
    except pl.exceptions.PolarsError:
        return None
    columns = np.array([column.to_numpy() for column in table])
    return None if np.isnan(columns).any() else (columns, *heading)


@functools.cache
def _schema(width: int) -> pl.Schema:
    return pl.Schema(dict.fromkeys(map(str, range(width)), pl.Float64))


@functools.lru_cache(maxsize=16)
def _heading(
    text: bytes, separator: str, width: int
) -> tuple[tuple[str, ...], tuple[str, ...], str] | None:
    """Return None if the last line above the numbers may be a row of them."""
    above = [line for line in text.decode().splitlines() if line.strip(' \t;,|"')]
    cells = dialect.split(above[-1], separator) if above else []
    if any(dialect.is_value(cell) or (cell and MISSING.fullmatch(cell)) for cell in cells):
        return None
    names, units, title_lines = dialect.header(above, separator, width)
    names = [name or f"column {i}" for i, name in enumerate(names)]
    return tuple(names), tuple(units), "\n".join(above[:title_lines])
