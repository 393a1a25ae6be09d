"""Tables with named columns, such as `units.csv`, as text or as a workbook."""

import functools
import os
import re
import unicodedata
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

import fastexcel
import polars as pl
from absl import logging

from rul_jax.data.formats.snapshot import BadFileError
from rul_jax.data.text import dialect, grid, numbers, tables, timestamps
from rul_jax.errors import InputError, listing

RECORDS = ("units", "events", "log", "trends")
_WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")
_EXTENSIONS = (".csv", ".tsv", ".txt", *_WORKBOOKS)
_HEAD_ROWS = 100
_HEAD_BYTES = 2**16
# As in `Date [dd/mm/yyyy]` or `Time (UTC+1)`.
_TIME_REMARK = re.compile(
    r"[\[(]((dd|mm|yy|hh|tt)[dmyhsjt ./:-]{3,}|(utc|gmt) ?[-+][\d:]+|local( time)?)[\])]",
    re.IGNORECASE,
)

# Each entry lists the names under which one needed column may come.
Required = Sequence[Sequence[str]]


class Sheet(NamedTuple):
    path: Path
    cells: pl.DataFrame  # Trimmed text under each title's `column_key`; null where empty.
    titles: dict[str, str]  # As written, by key.
    separator: str = ""  # Empty for a workbook,
    header: str = ""  # and so is this line.

    def first_of(self, keys: Iterable[str]) -> str:
        """Return the first of these columns that the sheet has, or nothing."""
        return next((key for key in keys if key in self.titles), "")

    def decimal_mark(self, keys: Sequence[str], wider: Sequence[str] = ()) -> str:
        """Decide it from these columns, or else from the wider choice."""
        own, separator = self._sample(keys), self.separator
        if not separator:  # A workbook's true numbers tell nothing of those typed as text.
            is_typed = own.str.contains(r"^\d{3}$|\.\d\d0$").any()
            separator, wider = ";" * is_typed, ()
        try:
            shown = numbers.shown_mark(own) or numbers.shown_mark(self._sample(wider))
            return shown or numbers.decimal_mark(own, separator)
        except numbers.AmbiguousNumberError as error:
            raise InputError(f"{self.path}, {listing(keys)}: {error}.") from None

    def _sample(self, keys: Sequence[str]) -> pl.Series:
        columns = [self.cells[key].drop_nulls() for key in keys]
        spread = [cells.gather_every(len(cells) // 2000 + 1) for cells in columns]
        return pl.concat([pl.Series(dtype=pl.String), *spread])


def column_key(name: str) -> str:
    """Spell `Rig run`, `RigRun` and `rig_run` alike, and `Age (h)` and `age_h`."""
    name = re.sub(r"(?<=[a-z]{2})(?=[A-Z])", " ", _TIME_REMARK.sub("", name))
    return "_".join(re.findall(r"[^\W_]+", unicodedata.normalize("NFKC", name).casefold()))


def _record(file_name: str) -> str:
    """Return which record a file is. Windows hides extensions, so some files get two."""
    stem, extension = os.path.splitext(file_name.casefold())
    stem = stem.removesuffix(".csv")
    return stem if stem in RECORDS and extension in _EXTENSIONS else ""


def is_record(file_name: str) -> bool:
    return bool(_record(file_name))


def is_workbook(path: Path) -> bool:
    return path.suffix.casefold() in _WORKBOOKS


def find(folder: Path, name: str) -> Path | None:
    """Find a record such as `units.csv` in any letter case, or else the workbook of that name."""
    stem = _record(name)
    names = [n for n in os.listdir(folder) if n[0] in (stem[0], stem[0].upper())]
    # A recorder's own `log.txt` or `events.txt` is seldom a table.
    names = [
        n for n in names if _record(n) == stem and n.casefold() not in ("log.txt", "events.txt")
    ]
    names.sort(key=lambda n: (_EXTENSIONS.index(Path(n).suffix.casefold()), n))
    for other in names[1:]:
        _warn_once(f"{folder / other} is not read, because {names[0]} is there.")
    return folder / names[0] if names else None


@functools.cache
def _warn_once(message: str) -> None:
    logging.warning("%s", message)


def read(path: Path, required: Required) -> Sheet:
    """Return the rows under the header that names the required columns. Empty rows are dropped."""
    try:
        if is_workbook(path):
            return _read_workbook(path, required)
        return parse(tables.read_text(path), path, required)
    except (BadFileError, OSError, fastexcel.FastExcelError) as error:
        raise InputError(f"Cannot read {path}: {str(error).splitlines()[0]}.") from None


def read_head(path: Path, required: Required) -> Sheet:
    """Return the header and the first rows."""
    if is_workbook(path):
        return read(path, required)
    try:
        with path.open("rb") as file:
            content = file.read(_HEAD_BYTES)
        if len(content) == _HEAD_BYTES and b"\0" not in content:  # Cut no character in two.
            content = content[: content.rfind(b"\n") + 1]
        text = tables.decode(content)
    except (BadFileError, OSError) as error:
        raise InputError(f"Cannot read {path}: {error}.") from None
    return parse(text[: text.rfind("\n") + 1] or text, path, required)


def parse(text: str, path: Path, required: Required) -> Sheet:
    lines = text.lstrip().split("\n", _HEAD_ROWS)
    head = [line.lstrip("#\ufeff")[:100_000] for line in lines[:_HEAD_ROWS]]
    # Any title would split at its spaces, so they come last, and only in lines with nothing else.
    for separators in (dialect.SEPARATORS[:-1], " "):
        rows = [
            []
            if separator == " " and re.search("[\t;|,]", line)
            else dialect.split(line, separator)
            for line in head
            for separator in separators
        ]
        if (found := _header(rows, required)) is not None:
            start, choice = divmod(found, len(separators))
            separator = separators[choice]
            body = grid.split_rows("\n".join(lines[start + 1 :]), separator, len(rows[found]), path)
            return _named(path, rows[found], body)._replace(separator=separator, header=head[start])
    raise _no_header(path, required)


def _header(rows: Sequence[Sequence[str]], required: Required) -> int | None:
    """Find the widest row with the required names. A line such as `Date;2026-01-05` is a title."""

    def fits(row: Sequence[str]) -> bool:
        keys = set(map(column_key, row))
        has_all = all(keys.intersection(names) for names in required)
        return has_all and not any(map(timestamps.has_date, row))

    found = [i for i, row in enumerate(rows) if fits(row)]
    return max(found, key=lambda i: sum(map(bool, rows[i])), default=None)


def _no_header(path: Path, required: Required) -> InputError:
    names = ", ".join(names[0] for names in required)
    return InputError(f"{path} needs a header row with the columns: {names}.")


def _read_workbook(path: Path, required: Required) -> Sheet:
    tables.check_size(path)
    book, found = fastexcel.read_excel(path), {}
    for name in book.sheet_names:
        cells = book.load_sheet(name, header_row=None, dtypes="string").to_polars()
        rows = cells.head(_HEAD_ROWS).fill_null("").rows()
        if (start := _header(rows, required)) is not None:
            found[name] = _named(path, [cell.strip() for cell in rows[start]], cells[start + 1 :])
    if not found:
        raise _no_header(path, required)
    own = [name for name in found if column_key(name) == _record(path.name)] or list(found)
    if len(own) > 1:
        raise InputError(
            f"{path} has such a table on each of the sheets {listing(own)}. "
            f"Put all rows on one sheet, and name it {_record(path.name) or 'trends'}."
        )
    return found[own[0]]


def _named(path: Path, titles: Sequence[str], body: pl.DataFrame) -> Sheet:
    odd = [cells.name for cells in body if cells.str.contains(r"[^ -~]").any()]
    body = body.with_columns(
        pl.col(odd).str.normalize("NFKC").str.replace_all(r"[\s\x00\u200b\ufeff]+", " ")
    )
    trimmed = pl.all().str.strip_chars().str.strip_prefix("'")
    body = body.select(pl.when(trimmed != "").then(trimmed))
    is_header = pl.all_horizontal(pl.nth(i).eq_missing(t) for i, t in enumerate(titles) if t)
    is_comment = pl.first().str.starts_with("# ").fill_null(False)
    body = body.filter(pl.any_horizontal(pl.all().is_not_null()) & ~is_header & ~is_comment)
    if body.width > len(titles) and len(long := body.filter(pl.last().is_not_null())):
        row = [cell or "" for cell in long.row(0)]
        raise InputError(
            f"{path}: the row {row} has more cells than the header. Is there an unquoted comma?"
        )
    columns: dict[str, pl.Series] = {}
    written = {}
    for number, (title, cells) in enumerate(zip(titles, body, strict=False), 1):
        key = column_key(title) or f"unnamed_{number}"
        if key in columns and not cells.equals(columns[key]):
            raise InputError(f"{path} has two columns named {title!r}. Rename one.")
        if title or cells.count():
            columns[key], written[key] = cells, title
    return Sheet(path, pl.DataFrame(columns), written)
