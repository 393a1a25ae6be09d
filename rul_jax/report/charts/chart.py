"""What a chart shows, whatever draws it."""

from typing import NamedTuple

import numpy as np

from rul_jax.report.charts.axes import Axis


class Style(NamedTuple):
    colour: str
    width: float = 1.5
    dashes: tuple[int, ...] = ()


# Red, amber and green are kept for the states.
SERIES = ("#1f6fb2", "#8e44ad", "#0f9b9b", "#8c5a2b", "#d6609a")
STYLES = {
    **{f"series{i}": Style(colour) for i, colour in enumerate(SERIES)},
    **{f"mark{i}": Style(colour, 1.2, (3, 3)) for i, colour in enumerate(SERIES)},
    "now": Style("#1d232a", 1.2),
    "faint": Style("#9aa1aa", 1.2),
    "usual": Style("#6b727c", 1.2, (2, 3)),
    "truth": Style("#1d232a", 1.2, (6, 4)),
    "warning": Style("#c98200", 1.5, (6, 4)),
    "limit": Style("#c0392b", 1.5, (6, 4)),
    "range": Style("#a9c8e4", 9),
}
BAND_COLOUR, BAND_OPACITY = SERIES[0], 0.16
STATE_COLOURS = {
    "healthy": "#5bb974", "unknown": "#c4c8ce", "degrading": "#f2ac29", "replace": "#c0392b",
}  # fmt: skip


class Line(NamedTuple):
    """It breaks at NaN. Without a label it is left out of the legend."""

    label: str
    x: np.ndarray
    y: np.ndarray
    style: str = "series0"
    has_dots: bool = False


class Band(NamedTuple):
    label: str
    x: np.ndarray
    low: np.ndarray
    high: np.ndarray


class Spell(NamedTuple):
    """A stretch of the x axis in one state."""

    state: str
    start: float
    stop: float


class Chart(NamedTuple):
    title: str
    x: Axis
    y: Axis
    lines: list[Line]  # The first is drawn on top.
    band: Band | None = None
    spells: tuple[Spell, ...] = ()


def across(axis: Axis, label: str, value: float, style: str) -> Line:
    """Return a level line over the whole of an x axis."""
    return Line(label, np.array([axis.low, axis.high]), np.full(2, value), style)


def uprights(axis: Axis, label: str, places: np.ndarray, style: str) -> Line:
    """Return lines over the whole of a y axis."""
    return Line(label, places.repeat(3), np.tile([axis.low, axis.high, np.nan], len(places)), style)
