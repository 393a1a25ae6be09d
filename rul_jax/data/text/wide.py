"""Text in which the samples run along the lines: a line for each channel, or for each snapshot."""

import re
from typing import NamedTuple

import numpy as np
import polars as pl

from rul_jax.data import limits
from rul_jax.data.formats.snapshot import BadFileError
from rul_jax.data.text import dialect, numbers, timestamps
from rul_jax.errors import listing

_MOST_LABELS = 16  # Cells before a line's samples.
_WRAPPING = dict.fromkeys('"[]\r', "")


class Rows(NamedTuple):
    values: np.ndarray  # [lines, samples]; NaN where a line ends early.
    names: tuple[str, ...]
    times: tuple[str, ...]
    preamble: str
    remarks: tuple[str, ...]


def is_wide(content: bytes) -> bool:
    """Judge by the line in the middle. It has more cells than a table may have columns, or rows."""
    middle = len(content) // 2
    start = content.rfind(b"\n", 0, middle) + 1
    line = content[start : start + 2**14].partition(b"\n")[0]
    if len(line) < 2 * limits.MIN_SAMPLES:
        return False
    cells = len(re.findall(rb"\d[^\s,;|]*(?:,\d+(?=[\s;|]))?", line))
    has_few_lines = cells >= limits.MIN_SAMPLES and content.count(b"\n") < limits.MIN_SAMPLES
    return cells > 2 * limits.CHANNELS or has_few_lines


def parse(content: bytes) -> Rows:
    lines = pl.Series(content.decode().split("\n")).str.replace_many(_WRAPPING).str.strip_chars()
    separator = dialect.find_separator([_longest(lines)[-2000:]] * 2)
    limits.check("The file", "values", content.count(separator.encode()), limits.VALUES)
    if separator == " ":
        lines = lines.str.replace_all(r"\s+", " ")
    rows = lines.str.strip_chars_end(separator).str.split(separator)
    is_long = rows.list.len() >= limits.MIN_SAMPLES
    if not is_long.any():
        raise BadFileError("no table of numbers")
    preamble, rows = "\n".join(lines[: is_long.arg_max()][:100]), rows.filter(is_long)
    heading = _heading(rows)
    rows = rows[bool(heading) :]
    start, stop = _span_under(heading) if heading else (_first_sample(rows), None)
    beside = [*range(start), *range(stop or len(heading), len(heading))]
    labels = {i: rows.list.get(i, null_on_oob=True).str.strip_chars().fill_null("") for i in beside}
    dated = [i for i, cells in labels.items() if timestamps.has_date(cells[0]) or ":" in cells[0]]
    named = [
        i for i, cells in labels.items() if i < start and i not in dated and _names_channels(cells)
    ][-1:]
    unread = [heading[i] for i in labels if heading and heading[i] and i not in dated + named]
    return Rows(
        _samples(rows.list.slice(start, stop and stop - start)),
        tuple(labels[named[0]]) if named else (),
        tuple(map(" ".join, zip(*(labels[i] for i in dated), strict=True))),
        preamble,
        (f"the columns {listing(unread)} are not read",) * bool(unread),
    )


def _names_channels(cells: pl.Series) -> bool:
    is_word = bool(cells[0]) and not dialect.is_value(cells[0])
    return is_word and (len(cells) == 1 or cells.n_unique() > 1)


def _longest(lines: pl.Series) -> str:
    """Return the last line that is nearly as long as any: it holds samples, and no heading."""
    lengths = lines.str.len_bytes().to_numpy()
    return lines[int(np.flatnonzero(4 * lengths >= lengths.max())[-1])]


def _heading(rows: pl.Series) -> list[str]:
    """Return the first row if it names or numbers the samples."""
    cells = [cell.strip() for cell in rows[0]]
    last = cells[-limits.MIN_SAMPLES // 2 :]
    is_counted = all(map(str.isdecimal, last)) and np.all(np.diff(list(map(int, last))) == 1)
    is_heading = len(rows) > 1 and (is_counted or not any(map(dialect.is_value, last)))
    return cells if is_heading else []


def _span_under(heading: list[str]) -> tuple[int, int]:
    """The samples' headings are alike but for their numbers."""
    patterns = [re.sub(r"[\d.]+", "#", title) for title in heading]
    usual = patterns[len(patterns) // 2]
    return patterns.index(usual), len(patterns) - patterns[::-1].index(usual)


def _first_sample(rows: pl.Series) -> int:
    """Samples follow the last date or word, or the line's number."""
    cells = [cell.strip() for cell in rows[0][:_MOST_LABELS]]
    labels = [
        i + 1
        for i, cell in enumerate(cells)
        if re.fullmatch(r"1\d{9}(\d{3})?(\.\d+)?", cell)
        or not (numbers.NUMBER.fullmatch(cell) or numbers.MISSING.fullmatch(cell))
    ]
    steps = rows.list.first().cast(pl.Int64, strict=False).diff()[1:]
    is_numbered = len(steps) > 0 and steps.eq_missing(1).all()
    return max(labels, default=int(is_numbered))


def _samples(rows: pl.Series) -> np.ndarray:
    lengths = rows.list.len().to_numpy().astype(int)
    cells = rows.explode()
    mark = dialect.decimal_mark(cells[:500].to_list())
    flat = cells.to_frame().select(numbers.parse(pl.first(), mark)).to_series().to_numpy()
    if 2 * np.count_nonzero(np.isnan(flat)) >= len(flat):
        raise BadFileError("no table of numbers")
    width = int(np.quantile(lengths, 0.5, method="higher"))
    values = np.full((len(lengths), width), np.nan)
    for row, line in zip(values, np.split(flat, np.cumsum(lengths)[:-1]), strict=True):
        row[: len(line)] = line[:width]
    return values
