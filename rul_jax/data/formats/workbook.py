"""Spreadsheet workbooks. Each sheet is read as the text table that it would be saved as."""

from pathlib import Path

import fastexcel
import polars as pl

from rul_jax.data import limits
from rul_jax.data.formats import plain_text
from rul_jax.data.formats.snapshot import BadFileError
from rul_jax.data.formats.stated import Fact, Recording


def _cells(book: fastexcel.ExcelReader, name: str) -> pl.DataFrame:
    """Return a sheet as text. The library's own text has nine decimals, so numbers are spelt anew."""
    texts, values = (
        book.load_sheet(name, header_row=None, dtypes=kind).to_polars()
        for kind in ("string", "float")
    )
    return texts.select(
        pl.when(pl.col(column.name).str.contains(r"^-?[\d.]+$") & (column != column.round()))
        .then(column.cast(pl.String))
        .otherwise(pl.col(column.name))
        .alias(column.name)
        for column in values
    )


def read(path: Path) -> list[Recording]:
    if path.suffix.lower() != ".xls":
        limits.check_archive(path)
    book = fastexcel.read_excel(path.read_bytes())
    sheets = {name: _cells(book, name) for name in book.sheet_names}
    recordings, faults, notes = [], [], list[Fact]()
    for name, cells in sheets.items():
        text = cells.write_csv(include_header=False, separator="\t")
        try:
            recordings += [each._replace(label=name) for each in plain_text.parse(text.encode())]
        except BadFileError as error:
            faults.append(error)
    long = [r for r in recordings if max(s.values.size for s in r.series) >= limits.MIN_SAMPLES]
    for name, cells in sheets.items():  # The other sheets may hold the settings.
        if name not in {recording.label for recording in long} and not cells.is_empty():
            notes += plain_text.facts(
                cells.head(200).write_csv(include_header=False, separator="\t")
            )
    if not long and faults:
        raise faults[0]
    return [each._replace(facts=(*each.facts, *notes)) for each in long or recordings[:1]]
