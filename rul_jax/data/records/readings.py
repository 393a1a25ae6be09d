"""A table of readings over time, as a historian exports it: `trends.csv` or `log.csv`."""

from typing import NamedTuple

import numpy as np
import polars as pl

from rul_jax.data.records import clocks, columns, unit_names
from rul_jax.data.text import numbers
from rul_jax.data.text.sheets import Sheet, column_key
from rul_jax.data.unit import Finding
from rul_jax.errors import InputError, listing

REQUIRED = [clocks.COLUMNS]
# No column's key starts with an underscore.
UNIT, CLOCK_S, AGE_H, TAG, VALUE = "_unit", "_clock_s", "_age_h", "_tag", "_value"

_TAGS = (
    "tag", "tag_name", "tagname", "tag_id", "signal", "variable", "parameter", "measurement",
    "metric", "point", "sensor", "channel", "name",
)  # fmt: skip
_VALUES = ("value", "reading", "val", "wert")
_MEASURES = ("uom", "units", "unit_of_measure", "engineering_units", "eng_units", "eu", "measure")
_BAD_QUALITY = r"(?i)^(bad|invalid|fail|error|comm|i/o|timeout)"
_TRAILING_MEASURE = r"^(.*\d)\s*(%|°?[a-zA-Zµ][a-zA-Z/²^]{0,5}2?)$"


class Readings(NamedTuple):
    """Rows in the file's order: `UNIT`, `CLOCK_S`, `AGE_H`, and the columns or `TAG` and `VALUE`."""

    rows: pl.DataFrame
    measures: dict[str, str]  # By column or tag, in order.
    clock: clocks.Clock
    marks: dict[str, str]  # Each column's decimal mark.
    findings: tuple[Finding, ...]

    @property
    def is_long(self) -> bool:
        return TAG in self.rows.columns


def parse(
    sheet: Sheet, date_order: str, habit: str = "auto", like: Readings | None = None
) -> Readings:
    """Read a sheet. `like` holds earlier rows of the same file, whose habits these rows share."""
    sheet, measures = _without_measures_row(sheet)
    times = clocks.read(sheet, date_order, like.clock.date_order if like else habit)
    tag, value = sheet.first_of(_TAGS), _value_column(sheet)
    is_long = bool(tag and value)
    unit, measure = _unit_and_measure_columns(sheet, is_long)
    others = [key for key in sheet.titles if key not in (unit, *clocks.COLUMNS)]
    marks = like.marks if like else {}
    candidates = [value] if is_long else [key for key in others if not columns.is_bookkeeping(key)]
    parsed = {key: _numbers(sheet, key, marks.get(key, "")) for key in candidates}
    values = {
        key: found
        for key, (found, _) in parsed.items()
        if is_long or key in marks or _holds_numbers(sheet.cells[key], found)
    }
    notes = [_lost_cells(sheet.cells[key], found) for key, found in values.items()]
    if ignored := [key for key in others if key not in values and not is_long]:
        notes.append(f"not readings, and ignored: {listing(ignored, 20)}")
    rows = pl.DataFrame({CLOCK_S: times.clock_s, AGE_H: times.hours}, nan_to_null=True)
    rows = rows.with_columns(_units(sheet, unit).alias(UNIT))
    if is_long:
        rows = rows.with_columns(sheet.cells[tag].alias(TAG), _trusted(sheet, values[value]))
        rows, measures = _keyed_tags(rows, sheet.cells[measure] if measure else None)
    else:
        rows, measures = rows.with_columns(**values), {key: measures[key] for key in values}
    placed = rows.drop_nulls([CLOCK_S, UNIT, TAG] if is_long else [CLOCK_S, UNIT])
    notes.append(_unplaced(sheet, rows, placed, strict=like is None))
    findings = tuple(Finding("table", sheet.path.name, note) for note in notes if note)
    return Readings(placed, measures, times.clock, {k: parsed[k][1] for k in values}, findings)


def unit_column(sheet: Sheet) -> str:
    """Return the column that names the units, or nothing."""
    return _unit_and_measure_columns(sheet, bool(sheet.first_of(_TAGS) and _value_column(sheet)))[0]


def _value_column(sheet: Sheet) -> str:
    return next((key for key in sheet.titles if columns.stem(key) in _VALUES), "")


def _without_measures_row(sheet: Sheet) -> tuple[Sheet, dict[str, str]]:
    """Take the units of measure from the titles, or from a row of their own below them."""
    measures = {key: columns.measure(title) for key, title in sheet.titles.items()}
    first = sheet.cells.head(1).to_dicts()
    below = {key: cell for row in first for key, cell in row.items() if cell}
    stated = {key: columns.measure(f"[{cell.strip('[]()')}]") for key, cell in below.items()}
    has_time = any(below.get(key, "-")[0].isdigit() for key in clocks.COLUMNS)
    if has_time or not any(stated.values()):
        return sheet, measures
    measures = {key: measure or stated.get(key, "") for key, measure in measures.items()}
    return sheet._replace(cells=sheet.cells[1:]), measures


def _unit_and_measure_columns(sheet: Sheet, is_long: bool) -> tuple[str, str]:
    """In a long table, a column `unit` may hold `mm/s` and not a machine."""
    if is_long and "unit" in sheet.titles:
        cells = sheet.cells["unit"].drop_nulls().unique().head(50)
        known = [cell for cell in cells if columns.measure(f"[{cell}]") and not cell[-1].isdigit()]
        if 2 * len(known) > len(cells):
            return sheet.first_of(unit_names.COLUMNS[1:]), "unit"
    return sheet.first_of(unit_names.COLUMNS), sheet.first_of(_MEASURES)


def _numbers(sheet: Sheet, key: str, mark: str) -> tuple[pl.Series, str]:
    cells = sheet.cells[key]
    plain = cells.cast(pl.Float64, strict=False)
    if plain.count() < cells.count():
        suffixes = cells.head(100).str.extract(_TRAILING_MEASURE, 2).drop_nulls().unique()
        if len(suffixes) == 1 and columns.measure(f"[{suffixes[0]}]"):
            cells = cells.str.strip_suffix(suffixes[0]).str.strip_chars()
            sheet = sheet._replace(cells=sheet.cells.with_columns(cells))
    mark = mark or sheet.decimal_mark([key], list(sheet.titles))
    if mark == "," or plain.count() < cells.count():
        plain = cells.to_frame().select(numbers.parse(pl.first(), mark)).to_series()
    return plain.set(~plain.is_finite(), None), mark


def _holds_numbers(cells: pl.Series, values: pl.Series) -> bool:
    """A sensor's status words are few, however often they come. Remarks are many."""
    return values.count() >= max(1, cells.filter(values.is_null()).drop_nulls().n_unique())


def _lost_cells(cells: pl.Series, values: pl.Series) -> str:
    words = cells.filter(values.is_null()).drop_nulls()
    examples = listing(map(repr, words.unique(maintain_order=True).head(3).str.head(40)))
    return f"{cells.name}: {len(words)} cells such as {examples} count as empty" * bool(len(words))


def _units(sheet: Sheet, key: str) -> pl.Series:
    if not key:
        return pl.repeat("", len(sheet.cells), eager=True)
    cells = sheet.cells[key]
    # A report names each unit once, above its rows.
    return cells.forward_fill() if cells.count() == cells.drop_nulls().n_unique() else cells


def _trusted(sheet: Sheet, values: pl.Series) -> pl.Series:
    """Empty the values that the historian itself marks as bad."""
    if quality := sheet.first_of(("quality", "status")):
        values = values.set(sheet.cells[quality].str.contains(_BAD_QUALITY).fill_null(False), None)
    return values.alias(VALUE)


def _keyed_tags(
    rows: pl.DataFrame, stated: pl.Series | None
) -> tuple[pl.DataFrame, dict[str, str]]:
    """Give tags the keys of columns. `P101.Vib` of the unit `P101` is `vib`, as for other units."""
    pairs = rows.select(UNIT, TAG, measure=pl.lit(None, pl.String) if stated is None else stated)
    pairs = pairs.drop_nulls([UNIT, TAG]).unique([UNIT, TAG], keep="first", maintain_order=True)
    keys = [column_key(tag).removeprefix(column_key(unit) + "_") for unit, tag, _ in pairs.rows()]
    measures = {
        key: columns.measure(f"[{measure}]" if measure else tag)
        for key, (_, tag, measure) in zip(keys, pairs.rows(), strict=True)
    }
    keyed = pairs.select(UNIT, TAG, key=pl.Series([key or None for key in keys], dtype=pl.String))
    rows = rows.join(keyed, [UNIT, TAG], "left", maintain_order="left")
    rows = rows.with_columns(pl.col("key").alias(TAG)).drop("key")
    filled = set(rows.drop_nulls(VALUE)[TAG].unique())
    return rows, {key: m for key, m in measures.items() if key in filled}


def _unplaced(sheet: Sheet, rows: pl.DataFrame, placed: pl.DataFrame, strict: bool) -> str:
    """Describe the rows with no time or unit. A footer may lack them, but not much of a table."""
    count = len(rows) - len(placed)
    if not count:
        return ""
    keys = [key for key in (CLOCK_S, UNIT, TAG) if key in rows.columns]
    first = int(np.argmax(rows.select(pl.any_horizontal(pl.col(keys).is_null())).to_numpy()))
    example = [cell or "" for cell in sheet.cells.row(first)[:6]]
    fault = f"{count:,} rows such as {example} lack a readable time, a unit or a tag"
    if strict and (count > max(10, len(rows) // 10) or placed.is_empty()):
        raise InputError(f"{sheet.path}: {fault}.")
    return f"{fault}; they are not used"
