"""Numbers with a decimal point or comma, and with or without separators of thousands."""

import math
import re
from collections.abc import Iterable

import polars as pl

from rul_jax.errors import InputError

NUMBER = re.compile(r"[-+−]?(\d[\d.,'’ \u00a0\u202f]*|[.,]\d+)([eE][-+]?\d+)?", re.ASCII)
MISSING = re.compile(r"|[-+]?(nan|inf|infinity)|n/?a|null|none|#[a-z/0!?]+|-+|\?", re.IGNORECASE)

_SPELLINGS = {"−": "-"} | dict.fromkeys(" \t\"'’\u00a0\u202f", "")
_OTHER_MARK = {".": ",", ",": "."}
_EITHER = r"^[-+]?[1-9]\d{0,2}[.,]\d{3}$"
_ENOUGH_CELLS = 20


class AmbiguousNumberError(InputError):
    """A number such as `2,000` that nothing around it decides."""


def _tidy(cells: pl.Expr) -> pl.Expr:
    return cells.str.replace_many(_SPELLINGS)


def _grouped_by(mark: str) -> str:
    group, decimal = re.escape(mark), re.escape(_OTHER_MARK[mark])
    return rf"^[-+]?[1-9]\d{{0,2}}({group}\d{{2,3}})*{group}\d{{3}}({decimal}\d*)?$"


def shown_mark(cells: Iterable[str] | pl.Series) -> str:
    """Return the decimal mark that most cells prove, or nothing if none proves one."""
    cell = pl.first()
    clear = pl.DataFrame(pl.Series(cells, dtype=pl.String)).select(_tidy(cell))
    votes = clear.filter(~cell.str.contains(_EITHER)).select(
        cell.str.contains(rf"^[-+]?\d*{re.escape(mark)}\d+([eE][-+]?\d+)?$|{_grouped_by(other)}")
        .sum()
        .alias(mark)
        for mark, other in _OTHER_MARK.items()
    )
    points, commas = votes.row(0)
    return "," if commas > points else "." if points else ""


def decimal_mark(cells: Iterable[str] | pl.Series, separator: str = "") -> str:
    """Return the decimal mark of a table's cells, given what separates its columns.

    `2.000` is in doubt only between semicolons, which are the habit where commas are decimal.
    Many numbers that all have three places have decimals.
    """
    series = pl.Series(cells, dtype=pl.String)
    if mark := shown_mark(series):
        return mark
    numbers = series.to_frame().select(_tidy(pl.first())).to_series()
    numbers = numbers.filter(numbers.str.contains(r"^[-+]?[\d.,]+$"))
    doubtful = numbers.filter(numbers.str.contains(_EITHER))
    commas = doubtful.filter(doubtful.str.contains(",", literal=True))
    if doubtful.is_empty() or (commas.is_empty() and separator != ";"):
        return "."
    if len(doubtful) == len(numbers) >= _ENOUGH_CELLS and len(commas) in (0, len(numbers)):
        return "," if len(commas) else "."
    example, name = (commas[0], "comma") if len(commas) else (doubtful[0], "point")
    raise AmbiguousNumberError(
        f"{example!r} may have a decimal {name} or a thousands separator. "
        f"Write it as {example[:-4]}{example[-3:]} or as {example}0"
    )


def parse(cells: pl.Expr, mark: str) -> pl.Expr:
    """Return the numbers in cells of text, null where there is none.

    `mark` decides only cells such as `2,000`. So `1,5` among decimal points is never 15.
    """
    text, other = _tidy(cells), _OTHER_MARK[mark]
    return (
        pl.when(text.str.contains(_grouped_by(other)))
        .then(text.str.replace_all(other, "", literal=True))
        .when(text.str.contains(_grouped_by(mark)) & ~text.str.contains(_EITHER))
        .then(text.str.replace_all(mark, "", literal=True))
        .otherwise(text)
        .str.replace(",", ".", literal=True)
        .cast(pl.Float64, strict=False)
    )


def number(text: str, where: str, mark: str = "") -> float:
    """Read one finite number, or say `where` there is none."""
    try:
        value = pl.select(parse(pl.lit(text.strip()), mark or decimal_mark([text]))).item()
    except AmbiguousNumberError as error:
        raise InputError(f"{where}: {error}.") from None
    if value is None or not math.isfinite(value):
        raise InputError(f"{where}: {text!r} is not a number.")
    return value
