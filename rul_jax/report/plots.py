"""The style of all figures, and those that describe a model, as PNG."""

import io
from collections.abc import Mapping
from typing import Any

import matplotlib
import numpy as np
import polars as pl
from matplotlib.figure import Figure

from rul_jax.forecast.distribution import QUANTILES

BLUE, GREY, ORANGE, RED = "#1f6fb2", "#8a8f98", "#e69f00", "#c0392b"
STYLE: Any = {
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlelocation": "left",
    "axes.titlesize": 10,
    "axes.titley": 1.0,  # Placing it automatically measures every tick.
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
def calibration_plot(table: pl.DataFrame, simulated: bool) -> bytes:
    """Draw how often the truth fell below each quantile, as a mean over units."""
    figure = Figure(figsize=(4.2, 3.4), layout="constrained")
    axes = figure.subplots()
    axes.plot([0, 1], [0, 1], color="black", linestyle="--", linewidth=1, label="ideal")
    for (name,), rows in table.group_by("model", maintain_order=True):
        below = rows.group_by("unit").agg(
            (pl.col("true_rul_h") <= pl.col(q)).mean().alias(q) for q in QUANTILES
        )
        shares, colour = (
            below.select(*QUANTILES).mean().row(0),
            GREY if name == "age_only" else BLUE,
        )
        axes.plot(list(QUANTILES.values()), shares, "o-", label=name, color=colour)
    axes.set(title="Calibration", xlabel="stated quantile", ylabel="share of true values below it")
    axes.legend()
    return png(figure, simulated)


@matplotlib.rc_context(STYLE)
def training_plot(curves: Mapping[str, Any], simulated: bool) -> bytes:
    """Draw the indicator's loss and the members' losses on axes of their own."""
    kinds: dict[str, list[np.ndarray]] = {}
    for name, curve in curves.items():
        kind = "model members" if name.startswith("member") else name
        kinds.setdefault(kind, []).append(np.array(curve, float))
    figure = Figure(figsize=(4.2 * len(kinds), 3.4), layout="constrained")
    panels = figure.subplots(1, len(kinds), squeeze=False)[0]
    for axes, (name, group) in zip(panels, kinds.items(), strict=True):
        for column, label, colour in ((1, "training", BLUE), (2, "held back", ORANGE)):
            for i, curve in enumerate(c for c in group if np.isfinite(c[:, column]).any()):
                style = {"color": colour, "linewidth": 1, "label": None if i else label}
                axes.plot(curve[:, 0], curve[:, column], ".-", **style)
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
