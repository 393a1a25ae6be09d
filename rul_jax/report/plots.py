"""The figures of a run, as PNG."""

import io
from collections.abc import Mapping
from typing import Any

import matplotlib
import numpy as np
import polars as pl
from matplotlib.figure import Figure

from rul_jax import features
from rul_jax.forecast import QUANTILES

BLUE, GREY, ORANGE, RED = "#1f6fb2", "#8a8f98", "#e69f00", "#c0392b"
STYLE: Any = {
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlelocation": "left",
    "axes.titlesize": 10,
    "legend.frameon": False,
    "legend.fontsize": 8,
    "text.parse_math": False,  # A unit's name is text, whatever it holds.
}


def png(figure: Figure, simulated: bool) -> bytes:
    if simulated:
        figure.text(0.995, 0.985, "simulated data", ha="right", va="top", color=RED)
    content = io.BytesIO()
    figure.savefig(content, format="png", dpi=100)
    return content.getvalue()


@matplotlib.rc_context(STYLE)
def unit_plot(
    rows: pl.DataFrame, baseline: pl.DataFrame | None, sample_rate_hz: float, simulated: bool
) -> bytes:
    """Draw one unit's health, forecast and spectrum over its life."""
    figure = Figure(figsize=(12, 3.2))
    # Fixed margins: a layout engine would double the time per unit.
    spacing = {"left": 0.045, "right": 0.96, "bottom": 0.14, "top": 0.82, "wspace": 0.22}
    health, hours, spectrum = figure.subplots(
        1, 3, sharex=True, width_ratios=(1, 1.2, 1.1), gridspec_kw=spacing
    )
    figure.text(0.005, 0.985, rows["unit"][0], va="top", weight="bold", size=11)
    age_h = rows["age_h"].to_numpy()

    def line(axes: Any, table: pl.DataFrame, column: str, **style: Any) -> None:
        if table[column].null_count() < len(table) if column in table.columns else False:
            axes.plot(table["age_h"].to_numpy(), table[column].to_numpy(), **style)

    line(health, rows, "output", color=ORANGE, linewidth=0.7, label="network output")
    line(health, rows, "label", color="black", linewidth=0.8, linestyle="--", label="its label")
    line(health, rows, "health", color=BLUE, label="health indicator")
    for state, colour in (("degrading", ORANGE), ("replace", RED)):
        if (held := (rows["state"] == state).fill_null(False).to_numpy()).any():
            health.fill_between(
                age_h,
                -0.08,
                -0.03,
                where=held,
                step="mid",
                color=colour,
                linewidth=0.8,
                label=state,
            )
    health.set(title="Health", ylim=(-0.08, 1.04))

    if rows["rul_h"].null_count() < len(rows):
        for low, high, name, alpha in (("q05", "q95", "90%", 0.15), ("q25", "q75", "50%", 0.3)):
            bounds = rows[f"rul_h_{low}"].to_numpy(), rows[f"rul_h_{high}"].to_numpy()
            hours.fill_between(
                age_h, *bounds, color=BLUE, alpha=alpha, linewidth=0, label=f"{name} interval"
            )
        hours.set_ylim(0, 1.25 * np.nanmax(rows.select("rul_h_q75", "true_rul_h").to_numpy()))
    else:
        hours.text(0.5, 0.5, "no forecast", transform=hours.transAxes, ha="center", color=GREY)
    line(hours, rows, "rul_h", color=BLUE, label="forecast")
    if baseline is not None:
        line(hours, baseline, "rul_h", color=GREY, label="age alone")
    line(hours, rows, "true_rul_h", color="black", linestyle="--", linewidth=1, label="truth")
    hours.set(title="Hours left")

    measured = rows.filter("usable")
    if len(measured):
        decibels = measured["bands"].to_numpy().T * 20 / np.log(10)
        edges_h = np.append(measured["age_h"].to_numpy(), age_h[-1] + 1e-9)
        mesh = spectrum.pcolorfast(
            edges_h, np.arange(len(decibels) + 1), decibels, cmap="RdBu_r", vmin=-20, vmax=20
        )
        figure.colorbar(mesh, ax=spectrum, pad=0.02, fraction=0.05)
    ticks = range(1, len(features.BAND_EDGES), 2)
    spectrum.set_yticks(
        ticks, [f"{features.BAND_EDGES[i] * sample_rate_hz / 2:.0f}" for i in ticks]
    )
    spectrum.set(title="Spectrum against its start, dB", ylabel="Hz")
    for axes, corner in ((health, "lower left"), (hours, "upper right"), (spectrum, "")):
        axes.set_xlabel("age, h")
        if axes.get_legend_handles_labels()[0]:
            axes.legend(loc=corner, borderaxespad=1.3 if axes is health else 0)
    return png(figure, simulated)


@matplotlib.rc_context(STYLE)
def calibration_plot(table: pl.DataFrame, simulated: bool) -> bytes:
    """Draw how often the truth fell below each quantile, as a mean over units."""
    figure = Figure(figsize=(4.2, 3.4), layout="constrained")
    axes = figure.subplots()
    axes.plot([0, 1], [0, 1], color="black", linestyle="--", linewidth=1, label="ideal")
    for (name,), rows in table.group_by("model", maintain_order=True):
        below = rows.group_by("unit").agg(
            (pl.col("true_rul_h") <= pl.col(q)).mean().alias(q) for q in QUANTILES
        )
        axes.plot(
            list(QUANTILES.values()),
            below.select(*QUANTILES).mean().row(0),
            "o-",
            label=name,
            color=GREY if name == "age_only" else BLUE,
        )
    axes.set(title="Calibration", xlabel="stated quantile", ylabel="share of true values below it")
    axes.legend()
    return png(figure, simulated)


@matplotlib.rc_context(STYLE)
def training_plot(curves: Mapping[str, Any], simulated: bool) -> bytes:
    """Draw the indicator's loss and the members' losses on axes of their own."""
    kinds: dict[str, list[np.ndarray]] = {}
    for name, curve in curves.items():
        kinds.setdefault("model members" if name.startswith("member") else name, []).append(
            np.array(curve, float)
        )
    figure = Figure(figsize=(4.2 * len(kinds), 3.4), layout="constrained")
    for axes, (name, group) in zip(
        figure.subplots(1, len(kinds), squeeze=False)[0], kinds.items(), strict=True
    ):
        for i, (step, training, validation) in enumerate(curve.T for curve in group):
            axes.plot(
                step, training, ".-", color=BLUE, linewidth=1, label=None if i else "training"
            )
            if np.isfinite(validation).any():
                axes.plot(
                    step,
                    validation,
                    ".-",
                    color=ORANGE,
                    linewidth=1,
                    label=None if i else "held back",
                )
        axes.set(title=f"Loss of {name}", xlabel="step")
        axes.legend()
    return png(figure, simulated)


@matplotlib.rc_context(STYLE)
def map_plot(weights: np.ndarray, simulated: bool) -> bytes:
    """Draw each node's mean distance to its neighbours: the U-matrix."""
    padded = np.pad(weights, ((1, 1), (1, 1), (0, 0)), constant_values=np.nan)
    neighbours = [padded[:-2, 1:-1], padded[2:, 1:-1], padded[1:-1, :-2], padded[1:-1, 2:]]
    figure = Figure(figsize=(4.2, 3.4), layout="constrained")
    axes = figure.subplots()
    image = axes.imshow(np.nanmean(np.linalg.norm(np.array(neighbours) - weights, axis=-1), axis=0))
    figure.colorbar(image, label="distance to neighbours")
    axes.set(title="Map of healthy codes", xticks=[], yticks=[])
    return png(figure, simulated)


@matplotlib.rc_context(STYLE)
def attention_plot(weights: np.ndarray, simulated: bool) -> bytes:
    """Draw [points in a life, steps] of attention weights."""
    figure = Figure(figsize=(4.2, 3.4), layout="constrained")
    axes = figure.subplots()
    image = axes.imshow(
        weights.T, aspect="auto", origin="lower", extent=(0, 100, 0.5 - weights.shape[1], 0.5)
    )
    figure.colorbar(image, label="weight")
    axes.set(
        title="Attention over one life",
        xlabel="% of the recording",
        ylabel="LSTM step (0 is the latest)",
    )
    return png(figure, simulated)
