"""The numbers in a column that a historian exported, among its status words."""

from typing import NamedTuple

import polars as pl

from rul_jax.data.records import columns
from rul_jax.data.text import numbers
from rul_jax.data.text.sheets import Sheet
from rul_jax.errors import listing

_FILL_VALUES = [-999.0, -999.25, -999.9, -9999.0, -9999.9, -99999.0, -32768.0]
_STATUS = r"(?i)bad|time.?out|fail|err|no data|n/?a|null|shutdown|off|^[-#?]"
_LARGEST = 1e30
_SUFFIX = r"^[-+]?[\d.,]*\d\s*(%|°?[a-zA-Zµμ][a-zA-Z/^]{0,5}[2²]?)$"


class Column(NamedTuple):
    values: pl.Series  # Null where a cell holds no reading.
    mark: str  # The decimal mark.
    suffix: str  # What follows the numbers in their cells, such as `mm/s`.
    words: pl.Series  # The cells that hold something else.

    @property
    def holds_numbers(self) -> bool:
        """A sensor's status words are few, however often they come. Remarks are many.

        A vibration stays even with no number, so that its dead sensor is not overlooked.
        """
        is_dead = columns.is_vibration(self.values.name) and self.words.str.contains(_STATUS).all()
        return is_dead or 2 * self.values.count() >= max(1, self.words.n_unique())

    @property
    def note(self) -> str:
        examples = listing(map(repr, self.words.unique(maintain_order=True).head(3).str.head(40)))
        text = f"{self.values.name}: {len(self.words):,} cells such as {examples} count as empty"
        return text if len(self.words) else ""


def read(sheet: Sheet, key: str, mark: str = "") -> Column:
    cells, suffix = sheet.cells[key], ""
    values = cells.cast(pl.Float64, strict=False)
    is_plain = values.count() == cells.count()
    if not is_plain:
        suffixes = cells.drop_nulls().head(100).str.extract(_SUFFIX).drop_nulls()
        suffix = suffixes[0] if suffixes.n_unique() == 1 else ""
        cells = cells.str.strip_suffix(suffix).str.strip_chars()
        cells = cells.str.replace(r"^\(([\d.,]+)\)$|^([\d.,]+)-$", "-${1}${2}")  # As in accounts.
        sheet = sheet._replace(cells=sheet.cells.with_columns(cells))
    mark = mark or sheet.decimal_mark([key], list(sheet.titles))
    if mark == "," or not is_plain:
        values = cells.to_frame().select(numbers.parse(pl.first(), mark)).to_series()
    values = values.set(~(values.abs() < _LARGEST) | values.is_in(_FILL_VALUES), None)
    return Column(values, mark, suffix, cells.filter(values.is_null()).drop_nulls())
