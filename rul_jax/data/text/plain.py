"""The usual table, with a plain number in every cell, parsed in one pass and with no sniffing."""

import functools
import re
from typing import NamedTuple

import numpy as np
import polars as pl

from rul_jax.data import limits
from rul_jax.data.text import dialect
from rul_jax.data.text.numbers import MISSING

_HEAD_BYTES = 4096
_STAMP = r"(?P<stamp>(?:[\d./-]{8,10}[ T])?\d\d:\d\d:\d\d(?:\.\d+)?(?:Z|[-+]\d\d:\d\d)?)"


class Plain(NamedTuple):
    columns: np.ndarray
    names: tuple[str, ...]
    units: tuple[str, ...]
    preamble: str
    stamps: pl.Series | None


def _rows_pattern(mark: str, separators: str, proof: str = "") -> re.Pattern[bytes]:
    """Match the first of two rows of numbers, which may begin with a time."""
    cell = rf" *[-+]?\d+(?:[{mark}]\d+)?(?:[eE][-+]?\d+)?"
    more = rf"(?P<separator>[{separators}]){cell}(?:(?P=separator){cell})*"
    row = rf"{proof}(?:{_STAMP}|{cell})(?:{more})?"
    return re.compile(rf"^{row}(?=\r?\n *[-+]?\d)".encode(), re.MULTILINE)


_POINTS = _rows_pattern(".", ",;\t|")
# Some comma must be one that cannot separate thousands.
_COMMAS = _rows_pattern(",", ";\t|", r"(?=[^\n]*[;\t|])(?=[^\n]*(?:,(?!\d{3}\b)|\b0,))")


def parse(content: bytes) -> Plain | None:
    """Return None if anything is unusual."""
    match = _POINTS.search(content, 0, _HEAD_BYTES)
    if has_commas := match is None:
        match = _COMMAS.search(content, 0, _HEAD_BYTES)
    # Polars would take a point among decimal commas for a decimal one.
    if match is None or (has_commas and content.find(b".", match.start()) > 0):
        return None
    separator, stamped = (match["separator"] or b";").decode(), int(bool(match["stamp"]))
    width = match[0].count(separator.encode()) + 1
    heading = _heading(content[: match.start()], separator, width)
    # Only a header shows that `1,5` is two numbers, and that `0,1,2` is no header itself.
    is_clear = has_commas or b"." in match[0] or (heading and heading[0])
    if heading is None or not is_clear or width == stamped:
        return None
    limits.check_table(width, content.count(b"\n") if len(content) > limits.SAMPLES else 0)
    try:
        table = pl.scan_csv(
            content,
            has_header=False,
            skip_lines=content.count(b"\n", 0, match.start()),
            separator=separator,
            decimal_comma=has_commas,
            quote_char=None,
            schema=_schema(width, stamped),
        ).collect()
    except pl.exceptions.PolarsError:
        return None
    columns = np.array([column.to_numpy() for column in table.get_columns()[stamped:]])
    names, units, preamble = heading
    stamps = table.to_series() if stamped else None
    is_whole = not np.isnan(columns).any()
    return Plain(columns, names[stamped:], units[stamped:], preamble, stamps) if is_whole else None


@functools.cache
def _schema(width: int, stamped: int) -> pl.Schema:
    return pl.Schema({str(i): pl.String if i < stamped else pl.Float64 for i in range(width)})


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
