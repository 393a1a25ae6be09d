"""Splitting the text under a header into cells."""

import csv
import io
import re
from pathlib import Path

import polars as pl

from rul_jax.data import limits
from rul_jax.errors import InputError

_COLUMNS = 1000
_CELL_END, _ROW_END = "\x1f", "\x1e"


def split_rows(body: str, separator: str, width: int, path: Path) -> pl.DataFrame:
    """Return one column more than the header has, to show rows that are too long."""
    limits.check(path, "columns", width, _COLUMNS)
    limits.check(path, "cells", width * body.count("\n"), limits.VALUES)
    row_end = "\n"
    if '"' in body or separator == " ":  # Polars takes an inch mark for an opening quote.
        if '" ' in body and separator != " ":
            body = re.sub(rf'" +(?=[{separator}\n]|$)', '"', body)
        if '="' in body:  # How an export keeps a spreadsheet from dropping zeros.
            body = re.sub(rf'(?m)(^|[{separator}])="', r'\1"', body)
        rows = csv.reader(
            io.StringIO(body), delimiter=separator, skipinitialspace=True, strict=True
        )
        try:
            body = _ROW_END.join(map(_CELL_END.join, rows))
        except csv.Error as error:
            raise InputError(f"Cannot read {path}: {error}. Is a quote left open?") from None
        separator, row_end = _CELL_END, _ROW_END
    header = separator.join(map(str, range(width + 1)))
    return pl.read_csv(
        f"{header}{row_end}{body}{row_end}".encode(errors="replace"),
        separator=separator,
        eol_char=row_end,
        quote_char=None,
        infer_schema=False,
        truncate_ragged_lines=True,
    )
