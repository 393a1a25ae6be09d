"""One unit's health, forecast and spectrum over its life, as PNG."""

from typing import Any

import matplotlib
import numpy as np
import polars as pl
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from rul_jax.report.plots import BLUE, GREY, ORANGE, RED, STYLE, png
from rul_jax.signals import levels

# Left edges and widths. A layout engine would double the time per unit.
_PANELS = ((0.045, 0.24), (0.345, 0.29), (0.695, 0.25), (0.952, 0.009))


@matplotlib.rc_context(STYLE)
def draw(
    rows: pl.DataFrame, baseline: pl.DataFrame | None, sample_rate_hz: float, simulated: bool
) -> bytes:
    figure = Figure(figsize=(12, 3.2))
    figure.text(0.005, 0.985, rows["unit"][0], va="top", weight="bold", size=11)
    health, hours, spectrum, scale = (
        figure.add_axes((left, 0.14, width, 0.68)) for left, width in _PANELS
    )
    _draw_health(health, rows)
    _draw_hours(hours, rows, baseline)
    _draw_spectrum(spectrum, scale, rows, sample_rate_hz)
    first_h, last_h = rows["age_h"][0], rows["age_h"][-1]
    margin_h = (last_h - first_h) / 50 or 1
    for axes in (health, hours, spectrum):
        axes.set_xlim(first_h - margin_h, last_h + margin_h)
        axes.locator_params("x", nbins=6)
        axes.text(0.5, -0.17, "age, h", transform=axes.transAxes, ha="center")
    for axes in figure.axes:  # A label's automatic place, even an empty one's, measures every tick.
        axes.xaxis.set_label_coords(0.5, -0.1)
        axes.yaxis.set_label_coords(-0.15, 0.5)
    return png(figure, simulated)


def _line(axes: Axes, table: pl.DataFrame, column: str, **style: Any) -> None:
    if column in table.columns and table[column].null_count() < len(table):
        axes.plot(table["age_h"].to_numpy(), table[column].to_numpy(), **style)


def _legend(axes: Axes, **place: Any) -> None:
    if axes.get_legend_handles_labels()[0]:
        axes.legend(**place)


def _draw_health(axes: Axes, rows: pl.DataFrame) -> None:
    _line(axes, rows, "output", color=ORANGE, linewidth=0.7, label="network output")
    _line(axes, rows, "label", color="black", linewidth=0.8, linestyle="--", label="its label")
    _line(axes, rows, "health", color=BLUE, label="health indicator")
    for state, colour in (("degrading", ORANGE), ("replace", RED)):
        if (held := (rows["state"] == state).fill_null(False).to_numpy()).any():
            style: Any = {"step": "mid", "color": colour, "linewidth": 0.8, "label": state}
            axes.fill_between(rows["age_h"].to_numpy(), -0.08, -0.03, where=held, **style)
    axes.set(title="Health", ylim=(-0.08, 1.04))
    _legend(axes, loc="lower left", borderaxespad=1.3)


def _draw_hours(axes: Axes, rows: pl.DataFrame, baseline: pl.DataFrame | None) -> None:
    if rows["rul_h"].null_count() < len(rows):
        for low, high, name, alpha in (("q05", "q95", "90%", 0.15), ("q25", "q75", "50%", 0.3)):
            band = rows.select("age_h", f"rul_h_{low}", f"rul_h_{high}").to_numpy().T
            axes.fill_between(*band, color=BLUE, alpha=alpha, linewidth=0, label=f"{name} interval")
        axes.set_ylim(0, 1.25 * np.nanmax(rows.select("rul_h_q75", "true_rul_h").to_numpy()))
    else:
        axes.text(0.5, 0.5, "no forecast", transform=axes.transAxes, ha="center", color=GREY)
    _line(axes, rows, "rul_h", color=BLUE, label="forecast")
    if baseline is not None:
        _line(axes, baseline, "rul_h", color=GREY, label="age alone")
    _line(axes, rows, "true_rul_h", color="black", linestyle="--", linewidth=1, label="truth")
    axes.set(title="Hours left")
    axes.locator_params("y", nbins=6)
    _legend(axes, loc="upper right", borderaxespad=0)


def _draw_spectrum(axes: Axes, scale: Axes, rows: pl.DataFrame, sample_rate_hz: float) -> None:
    measured = rows.filter("usable")
    scale.set_visible(bool(len(measured)))
    if len(measured):
        decibels = measured["bands"].to_numpy().T * 20 / np.log(10)
        edges_h = np.append(measured["age_h"].to_numpy(), rows["age_h"][-1] + 1e-9)
        bands = np.arange(len(decibels) + 1)
        mesh = axes.pcolorfast(edges_h, bands, decibels, cmap="RdBu_r", vmin=-20, vmax=20)
        axes.figure.colorbar(mesh, cax=scale, ticks=(-20, 0, 20))
    ticks = range(1, len(levels.BAND_EDGES), 2)
    axes.set_yticks(ticks, [f"{levels.BAND_EDGES[i] * sample_rate_hz / 2:.0f}" for i in ticks])
    axes.set(title="Spectrum against its start, dB", ylabel="Hz")
