"""A unit's rows along one axis: dates where it has them, and else its age."""

import datetime

import numpy as np
import polars as pl

from rul_jax.report import digits
from rul_jax.report.charts import axes
from rul_jax.report.charts.axes import Axis
from rul_jax.report.charts.chart import Band, Chart, Line, Spell

_DOTS_UP_TO = 30


class Timeline:
    """The rows of a `Past` since the unit was last replaced."""

    def __init__(self, rows: pl.DataFrame) -> None:
        starts = np.flatnonzero(np.diff(rows["age_h"].to_numpy(), prepend=np.inf) < 0)
        self.rows = rows[int(starts[-1]) :]
        self.was_replaced = len(starts) > 1
        self.last = self.rows.row(-1, named=True)
        self.usable = self.rows["usable"].to_numpy()
        self.states = self.rows["state"].to_numpy()
        time_s = self.column("time_s")
        # A clock that was set back by an hour leaves the dates good enough.
        latest_s = np.maximum.accumulate(time_s)
        self.has_dates = bool((latest_s - time_s <= 3600).all())
        self.x = latest_s if self.has_dates else self.column("age_h")
        self.axis = self.axis_to(float(self.x[-1]))
        firsts = np.flatnonzero(np.append(True, self.states[1:] != self.states[:-1]))
        stops = np.append(self.x[firsts[1:]], self.axis.high)
        self.spells = tuple(map(Spell, self.states[firsts], self.x[firsts], stops))

    def column(self, name: str) -> np.ndarray:
        return self.rows[name].to_numpy().astype(float)

    def axis_to(self, end: float) -> Axis:
        """Return an axis from the first row, with room for a dot at either end."""
        start, margin = float(self.x[0]), (end - self.x[0]) / 100
        if self.has_dates:
            return axes.dates(start, end, margin)
        return axes.ages(start - margin, end + margin)

    def line(self, label: str, values: np.ndarray, style: str = "series0") -> Line:
        """Join the values that were measured. A row that only repeats the one before has none."""
        rows = self.usable & np.isfinite(values)
        return Line(label, self.x[rows], values[rows], style, rows.sum() <= _DOTS_UP_TO)

    def chart(self, title: str, y: Axis, lines: list[Line], band: Band | None = None) -> Chart:
        return Chart(title, self.axis, y, lines, band, self.spells)

    def when(self, time: datetime.datetime | None, age_h: float, before_age: str = "") -> str:
        return digits.moment(time) if time else f"{before_age}age {digits.measured(age_h)}"
