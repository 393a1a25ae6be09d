"""Charts of what is forecast: the hours left, and when a reading will reach its limit."""

from collections.abc import Mapping

import numpy as np

from rul_jax.data.records.lives import Rule
from rul_jax.report import digits
from rul_jax.report.charts import axes
from rul_jax.report.charts.chart import Band, Chart, Line, across
from rul_jax.report.charts.timeline import Timeline

_TITLE, _MEDIAN, _INTERVAL = "Running hours left", "forecast", "90% interval"
LIMIT_HOURS = ("limit_h_q05", "limit_h", "limit_h_q95")


def hours(timeline: Timeline) -> list[Chart]:
    """Draw the forecasts since the model has had ground for them."""
    has_ground = timeline.rows["plannable"].to_numpy()
    is_latest = np.logical_and.accumulate((has_ground | ~timeline.usable)[::-1])[::-1]
    line, band = _forecast(timeline, is_latest)
    if not len(line.x):
        return []
    y = axes.holding(line.y, band.low, band.high, may_log=True)
    return [timeline.chart(_TITLE, y, [line], band)]


def tested_hours(timeline: Timeline, baselines: Mapping[str, np.ndarray]) -> list[Chart]:
    """Draw every forecast of a run beside the truth, and the baselines' for the same rows."""
    line, band = _forecast(timeline, timeline.usable)
    if not len(line.x):
        return []
    others = [
        timeline.line(name, values, "usual" if i else "faint")._replace(has_dots=False)
        for i, (name, values) in enumerate(baselines.items())
    ]
    truth = timeline.line("truth", timeline.column("true_rul_h"), "truth")._replace(has_dots=False)
    y = axes.holding(1.2 * line.y, 1.2 * truth.y, band.high[-1])
    return [timeline.chart(_TITLE, y, [o for o in (line, truth, *others) if len(o.x)], band)]


def _forecast(timeline: Timeline, shown: np.ndarray) -> tuple[Line, Band]:
    median, low, high = map(timeline.column, ("rul_h", "rul_h_q05", "rul_h_q95"))
    rows = shown & timeline.usable & np.isfinite(median)
    line = timeline.line(_MEDIAN, np.where(rows, median, np.nan))
    return line, Band(_INTERVAL, line.x, low[rows], high[rows])


def health(timeline: Timeline) -> Chart:
    """Draw a run's health indicator, and a network's output beside the label that it learned."""
    lines = [
        timeline.line(label, timeline.column(column), style)
        for column, label, style in (
            ("output", "network output", "series1"),
            ("label", "its label", "truth"),
            ("health", "health indicator", "series0"),
        )
    ]
    shown = [line for line in lines if len(line.x)]
    return timeline.chart("Health, from 1 as new to 0 worn out", axes.linear(0, 1.05), shown)


def limit(timeline: Timeline, rule: Rule, running_share: float | None) -> list[Chart]:
    """Draw a reading, its limit, and the time in which it is expected to get there."""
    column, sign, threshold = rule
    excess = timeline.column("excess")
    line = timeline.line("", threshold + (excess if sign == ">" else -excess))
    if not len(line.x):
        return []
    x, crossing = timeline.axis, []
    if timeline.last["limit_h"] is not None and excess[np.isfinite(excess)][-1] < 0:
        per_hour = 3600 / (running_share or 1) if timeline.has_dates else 1
        first, now = timeline.x[[0, -1]]
        early, median, late = now + per_hour * np.array([timeline.last[n] for n in LIMIT_HOURS])
        x = timeline.axis_to(min(late, 3 * now - 2 * first))
        crossing = [
            Line(
                f"reaches it, {_INTERVAL}", np.array([early, late]), np.full(2, threshold), "range"
            ),
            Line("", np.array([median]), np.array([threshold]), has_dots=True),
        ]
    lines = [
        line,
        across(x, f"limit {digits.number(threshold, 6)}", threshold, "limit"),
        *crossing[::-1],
    ]
    y = axes.holding(line.y, threshold, from_zero=False)
    return [timeline.chart(f"{column} against its limit", y, lines)._replace(x=x)]
