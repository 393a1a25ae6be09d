"""Charts side by side as a PNG file."""

from collections.abc import Sequence

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from rul_jax.report import plots
from rul_jax.report.charts.chart import BAND_COLOUR, BAND_OPACITY, STATE_COLOURS, STYLES, Chart
from rul_jax.report.words import STATES

_STRIP = 0.04  # The height of the states, as a share of the axes.


@matplotlib.rc_context(plots.STYLE)
def draw(title: str, charts: Sequence[Chart], simulated: bool) -> bytes:
    figure = Figure(figsize=(4.6 * len(charts), 3.8))
    figure.text(0.005, 0.985, title, va="top", weight="bold", size=11)
    for i, chart in enumerate(charts):
        # A layout engine would double the time.
        axes = figure.add_axes(((i + 0.11) / len(charts), 0.2, 0.85 / len(charts), 0.55))
        _draw_chart(axes, chart)
    states = {spell.state for chart in charts for spell in chart.spells}
    keys = [
        matplotlib.patches.Patch(color=colour, label=STATES[state].lower())
        for state, colour in STATE_COLOURS.items()
        if state in states
    ]
    figure.legend(handles=keys, loc="lower left", ncols=len(STATES), borderaxespad=0)
    return plots.png(figure, simulated)


def _draw_chart(axes: Axes, chart: Chart) -> None:
    """Everything is placed by fractions of the axes, as in the SVG."""
    x, y = chart.x.fraction, chart.y.fraction
    for i, line in enumerate(chart.lines):
        colour, width, dashes = STYLES[line.style]
        axes.plot(
            x(line.x), y(line.y), color=colour, linewidth=0.75 * width, dashes=dashes,
            marker="." if line.has_dots else "", label=line.label, zorder=3 - i / 100,
        )  # fmt: skip
    if band := chart.band:
        axes.fill_between(
            x(band.x), y(band.low).clip(0), y(band.high), color=BAND_COLOUR, alpha=BAND_OPACITY,
            linewidth=0, label=band.label,
        )  # fmt: skip
    bars = [(float(x(start)), float(x(stop) - x(start))) for _, start, stop in chart.spells]
    colours = [STATE_COLOURS[spell.state] for spell in chart.spells]
    axes.broken_barh(bars, (-_STRIP, _STRIP), color=colours, linewidth=0.5, zorder=3)
    for side, axis in ((axes.xaxis, chart.x), (axes.yaxis, chart.y)):
        side.set_ticks(
            [axis.fraction(at) for at, _ in axis.ticks], [text for _, text in axis.ticks]
        )
        side.set_label_coords(0.5, -0.12)  # Its automatic place would measure every tick.
    axes.set_title(chart.title, y=1.2)
    axes.set(xlabel=chart.x.caption, xlim=(0, 1), ylim=(-_STRIP, 1))
    if axes.get_legend_handles_labels()[0]:
        axes.legend(
            loc="upper left", bbox_to_anchor=(0, 1.2), ncols=3, borderaxespad=0, borderpad=0,
            columnspacing=1, handlelength=1.5, handletextpad=0.4,
        )  # fmt: skip
