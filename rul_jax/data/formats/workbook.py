"""Spreadsheet workbooks. Each sheet is read as the text table that it would be saved as."""

from pathlib import Path

import polars as pl

from rul_jax.data import limits
from rul_jax.data.formats import plain_text
from rul_jax.data.formats.snapshot import BadFileError
from rul_jax.data.formats.stated import Fact, Recording


def read(path: Path) -> list[Recording]:
    if path.suffix.lower() != ".xls":
        limits.check_archive(path)
    sheets = pl.read_excel(
        path.read_bytes(), sheet_id=0, has_header=False, infer_schema_length=0, raise_if_empty=False
    )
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
