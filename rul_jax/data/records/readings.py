"""A table of readings over time, as a historian exports it: `trends.csv` or `log.csv`."""

from typing import NamedTuple

import numpy as np
import polars as pl

from rul_jax.data.records import cells, clocks, columns, table_shape
from rul_jax.data.text.sheets import Sheet, column_key
from rul_jax.data.unit import Finding
from rul_jax.errors import InputError, listing

REQUIRED = [clocks.COLUMNS]
# No column's key starts with an underscore.
UNIT, CLOCK_S, AGE_H, TAG, VALUE = "_unit", "_clock_s", "_age_h", "_tag", "_value"
_LABEL, _MEASURE, _GOOD = "_label", "_measure", "_good"
_BAD_QUALITY = r"(?i)^(bad|invalid|fail|error|comm|i/o|timeout)"
_SPARSE = 0.6  # Of the rows. If no column fills more, each tag has rows of its own.


class Readings(NamedTuple):
    """Rows in the file's order: `UNIT`, `CLOCK_S`, `AGE_H`, and the columns or `TAG` and `VALUE`."""

    rows: pl.DataFrame
    measures: dict[str, str]  # By column or tag, in order.
    clock: clocks.Clock
    shape: table_shape.Shape
    marks: dict[str, str]  # Each column's decimal mark.
    findings: tuple[Finding, ...]

    @property
    def is_long(self) -> bool:
        return TAG in self.rows.columns


def parse(
    sheet: Sheet, date_order: str, habit: str = "auto", like: Readings | None = None
) -> Readings:
    """Read a sheet. `like` holds earlier rows of the same file, whose habits these rows share."""
    sheet, stated = _without_measures_row(sheet)
    times = clocks.read(sheet, date_order, like.clock.date_order if like else habit)
    shape, marks = (like.shape, like.marks) if like else (table_shape.find(sheet), {})
    others = [key for key in sheet.titles if key not in (*shape, *shape.tags, *clocks.COLUMNS)]
    keys = [shape.value] if shape.value else [k for k in others if not columns.is_bookkeeping(k)]
    found = {key: cells.read(sheet, key, marks.get(key, "")) for key in keys}
    found = {k: c for k, c in found.items() if k in marks or k == shape.value or c.holds_numbers}
    notes = [column.note for column in found.values()]
    if (unused := [key for key in others if key not in found]) and not like:
        table_shape.refuse_mixed_rows(sheet, shape, unused, times.clock_s)
        notes.append(f"not readings, and ignored: {listing(unused, 20)}")
    measures = {key: stated[key] or columns.measure(f"[{c.suffix}]") for key, c in found.items()}
    rows = pl.DataFrame({CLOCK_S: times.clock_s, AGE_H: times.hours}, nan_to_null=True)
    rows = rows.with_columns(_labels(sheet, shape)).hstack([c.values for c in found.values()])
    placed = rows.drop_nulls([CLOCK_S, UNIT])
    notes.append(_unplaced(sheet, rows, len(rows) - len(placed), strict=like is None))
    is_sparse = like.is_long if like else times.clock.dated and _is_sparse(sheet, list(found))
    known = like.measures if like else {}
    if found and (shape.tags or is_sparse or (shape.measure and len(found) == 1)):
        placed, measures = _long(placed, shape, measures, known, sheet)
    return Readings(
        placed.select(pl.exclude(_LABEL, _MEASURE, _GOOD)),
        known | {key: measure for key, measure in measures.items() if key not in known},
        like.clock if like and placed.is_empty() else times.clock,
        shape,
        {key: column.mark for key, column in found.items()},
        tuple(Finding("table", sheet.path.name, note) for note in notes if note),
    )


def _without_measures_row(sheet: Sheet) -> tuple[Sheet, dict[str, str]]:
    """Take the units of measure from the titles, or from a row of their own below them."""
    measures = {key: columns.measure(title) for key, title in sheet.titles.items()}
    below = {
        key: cell for row in sheet.cells.head(1).to_dicts() for key, cell in row.items() if cell
    }
    stated = {key: columns.measure(f"[{cell.strip('[]()')}]") for key, cell in below.items()}
    has_time = any(map(str.isdigit, "".join(below.get(key, "") for key in clocks.COLUMNS)))
    if has_time or not any(stated.values()):
        return sheet, measures
    measures = {key: measure or stated.get(key, "") for key, measure in measures.items()}
    return sheet._replace(cells=sheet.cells[1:]), measures


def _labels(sheet: Sheet, shape: table_shape.Shape) -> pl.DataFrame:
    """Return what each row says of its values: the unit, the tag, the measure and the quality."""
    nothing, quality = pl.repeat("", pl.len()), sheet.first_of(("quality", "status"))
    unit = pl.col(shape.unit) if shape.unit else nothing
    is_good = ~pl.col(quality).str.contains(_BAD_QUALITY) if quality and shape.value else None
    return sheet.cells.select(
        # A report names each unit once, above its rows.
        pl.when(unit.count() == unit.drop_nulls().n_unique())
        .then(unit.forward_fill())
        .otherwise(unit)
        .alias(UNIT),
        _label=pl.concat_str(shape.tags, separator=" ", ignore_nulls=True)
        if shape.tags
        else nothing,
        _measure=pl.col(shape.measure).fill_null("") if shape.measure else nothing,
        _good=(nothing == "") if is_good is None else is_good.fill_null(True),
    )


def _is_sparse(sheet: Sheet, keys: list[str]) -> bool:
    filled = [sheet.cells[key].count() for key in keys if not columns.is_duty(key)]
    return (
        len(keys) > 1
        and len(sheet.cells) > 10
        and 0 < max(filled, default=0) < _SPARSE * len(sheet.cells)
    )


def _long(
    rows: pl.DataFrame,
    shape: table_shape.Shape,
    stated: dict[str, str],
    known: dict[str, str],
    sheet: Sheet,
) -> tuple[pl.DataFrame, dict[str, str]]:
    """Return a row per value, under a key like a column's, and each key's first unit of measure."""
    index = [key for key in rows.columns if key not in stated]
    long = rows.with_row_index("_row").unpivot(
        list(stated), index=["_row", *index], variable_name=TAG, value_name=VALUE
    )
    if len(stated) > 1 and not shape.tags:  # An empty cell is no reading, but an empty row stays.
        long = long.filter(pl.col(VALUE).is_not_null() | (pl.col(VALUE).count().over("_row") == 0))
    by = [UNIT, _LABEL, TAG, _MEASURE]
    long = long.sort("_row", maintain_order=True)
    kinds, measures, keys, factors = (
        long.select(by).unique(maintain_order=True),
        dict(known),
        [],
        [],
    )
    for unit, label, column, measure in kinds.rows():
        # `P101.Vib` of the unit `P101` is `vib`, as for the other units.
        key = column_key(label if shape.value else f"{label} {column}") or "value"
        keys.append(key := key.removeprefix(column_key(unit) + "_"))
        own = columns.measure(f"[{measure}]") or columns.measure(label) or stated[column]
        measures[key] = measures.get(key) or own
        factors.append(columns.factor(own, measures[key], f"{sheet.path}, {key}"))
    kinds = kinds.with_columns(
        _key=pl.Series(keys, dtype=pl.String), _factor=pl.Series(factors, dtype=pl.Float64)
    )
    long = long.join(kinds, by, "left", maintain_order="left").select(
        CLOCK_S, AGE_H, UNIT, pl.col("_key").alias(TAG),
        pl.when(_GOOD).then(pl.col(VALUE) * pl.col("_factor")).alias(VALUE),
    )  # fmt: skip
    filled = set(long.drop_nulls(VALUE)[TAG].unique())
    return long, {
        key: measure
        for key, measure in measures.items()
        if key in filled or columns.is_vibration(key)
    }


def _unplaced(sheet: Sheet, rows: pl.DataFrame, count: int, strict: bool) -> str:
    """Describe the rows with no time or unit. A footer may lack them, but not much of a table."""
    if not count:
        return ""
    first = int(np.argmax((rows[CLOCK_S].is_null() | rows[UNIT].is_null()).to_numpy()))
    example = [cell or "" for cell in sheet.cells.row(first)[:6]]
    lack = "a readable time" if rows[CLOCK_S][first] is None else "a unit"
    fault = f"{count:,} rows such as {example} lack {lack}"
    if strict and (count > max(10, len(rows) // 10) or count == len(rows)):
        raise InputError(f"{sheet.path}: {fault}.")
    return f"{fault}; they are not used"
