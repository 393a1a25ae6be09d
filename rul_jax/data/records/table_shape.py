"""Which columns of a table of readings say what was measured, and on which unit."""

from typing import NamedTuple

import numpy as np
import polars as pl

from rul_jax.data.records import clocks, columns, unit_names
from rul_jax.data.text.sheets import Sheet
from rul_jax.errors import InputError

_TAGS = (
    "point", "sensor", "location", "position", "channel", "direction", "axis", "tag", "tag_name",
    "tagname", "signal", "variable", "parameter", "measurement", "metric", "name", "tag_id",
)  # fmt: skip
_VALUES = ("value", "reading", "val", "wert")
_MEASURES = ("uom", "units", "unit_of_measure", "engineering_units", "eng_units", "eu", "measure")


class Shape(NamedTuple):
    """The keys of such columns; empty where the table has none.

    Attributes:
        tags: What tells one unit's rows of one time apart, such as `tag`, or `point` and `axis`.
        value: The only column of readings, in a long table.
        measure: The unit of measure of each row's value.
    """

    unit: str
    tags: tuple[str, ...]
    value: str
    measure: str


def find(sheet: Sheet) -> Shape:
    value = next((key for key in sheet.titles if columns.stem(key) in _VALUES), "")
    labels = [
        k for k in unit_names.COLUMNS if k == "unit" or k in sheet.titles and _is_label(sheet, k)
    ]
    unit, measure = sheet.first_of(labels), sheet.first_of(_MEASURES)
    if unit == "unit" and _holds_measures(sheet.cells[unit]):
        unit, measure = sheet.first_of(labels[1:]), "unit"
    tags: list[str] = []
    present = [key for key in _TAGS if key in sheet.titles and sheet.cells[key].count()]
    present.sort(key=lambda key: key not in ("tag", "tag_name", "tagname"))
    for key in present:
        if _tells_apart(sheet, key, [unit, *tags]):
            tags.append(key)
    if value and not tags:
        tags = present[:1]
    return Shape(unit, tuple(sorted(tags, key=_TAGS.index)), value * bool(tags), measure)


def _is_label(sheet: Sheet, key: str) -> bool:
    """A column `pump` or `sensor` may as well hold that one's readings."""
    return not sheet.cells[key].head(200).str.contains(r"^-?\d*[.,]\d+$").any()


def _holds_measures(cells: pl.Series) -> bool:
    """A column `unit` may hold `mm/s` and not a machine. Machines may be called A, G or N."""
    names = cells.drop_nulls().unique(maintain_order=True).head(50)
    known = [name for name in names if columns.is_measure(name)]
    return 2 * len(known) > len(names) and any(len(name) > 1 or name == "g" for name in known)


def _tells_apart(sheet: Sheet, key: str, known: list[str]) -> bool:
    """Whether a column of words varies among rows that the known columns leave alike.

    A sensor's serial number varies too, but only once in a long while.
    """
    cell, cells = pl.col(key), sheet.cells
    if not _is_label(sheet, key):
        return False
    groups = cells.group_by(list(filter(None, known)) or pl.lit(0))
    counts = groups.agg(_kinds=cell.n_unique(), _changes=(cell != cell.shift()).sum())
    if counts["_kinds"].max() == 1:
        return False
    is_long = any(columns.stem(key) in _VALUES for key in sheet.titles)
    alternates = (counts["_changes"] > 2 * counts["_kinds"]).any()
    return is_long or alternates or _repeats(sheet, known) > _repeats(sheet, [*known, key]) + 0.3


def _repeats(sheet: Sheet, known: list[str]) -> float:
    """Return the share of rows whose time and known columns are those of an earlier row."""
    keys = [key for key in (*known, *clocks.COLUMNS) if key in sheet.titles]
    return 1 - sheet.cells.select(keys).n_unique() / max(1, len(sheet.cells))


def refuse_mixed_rows(sheet: Sheet, shape: Shape, unused: list[str], clock_s: np.ndarray) -> None:
    """Refuse to join the rows of several machines or sensors that an unused column tells apart."""
    known = [shape.unit, *shape.tags]
    labels = [key for key in unused if 1 < sheet.cells[key].n_unique() <= len(sheet.cells) / 2]
    share = _repeats(sheet, known) if labels else 0.0
    for key in labels:
        shares_times = share > 0.3 and _repeats(sheet, [*known, key]) < share / 2
        if shares_times or (not any(known) and _starts_again(sheet.cells[key], clock_s)):
            raise InputError(
                f"{sheet.path} holds several series for the same times, which differ in the column "
                f"{sheet.titles[key]!r}. Name it `unit` if it gives the machine, or `point` if it "
                "gives what was measured."
            )


def _starts_again(labels: pl.Series, clock_s: np.ndarray) -> bool:
    """Whether the time goes back, and only where the label changes."""
    falls = np.diff(clock_s) < 0
    changes = labels.ne_missing(labels.shift()).to_numpy()[1:]
    return bool(falls.any() and changes[falls].all() and changes.sum() < labels.n_unique())
