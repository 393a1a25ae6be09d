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
_SAMPLES_SHOWN = 240  # Of a raw window.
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
    for i, ((name,), rows) in enumerate(table.group_by("model", maintain_order=True)):
        below = rows.group_by("unit").agg(
            (pl.col("true_rul_h") <= pl.col(q)).mean().alias(q) for q in QUANTILES
        )
        shares = below.select(*QUANTILES).mean().row(0)
        line, colour = (("s-", "^--", "d:")[(i - 1) % 3], GREY) if i else ("o-", BLUE)
        axes.plot(list(QUANTILES.values()), shares, line, label=name, color=colour)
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
        for column, label, colour in ((1, "training", BLUE), (2, "validation", ORANGE)):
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
def reconstruction_plot(examples: Mapping[str, Any], simulated: bool) -> bytes:
    """Draw what the autoencoder got and gave back at the start, middle and end of one recording."""
    inputs, rebuilt = np.array(examples["inputs"], float), np.array(examples["rebuilt"], float)
    frequencies_hz = examples.get("frequencies_hz")
    places = (
        np.arange(inputs.shape[1])[:_SAMPLES_SHOWN] if frequencies_hz is None else frequencies_hz
    )
    figure = Figure(figsize=(8.4, 2.8), layout="constrained")
    panels = figure.subplots(1, 3, sharey=frequencies_hz is not None)
    for axes, when, given, found in zip(
        panels, ("Start", "Middle", "End"), inputs, rebuilt, strict=True
    ):
        axes.plot(places, given[: len(places)], color=GREY, linewidth=1, label="input")
        axes.plot(places, found[: len(places)], color=BLUE, linewidth=1.2, label="rebuilt")
        axes.locator_params(nbins=4)
        kept = 1 - ((given - found) ** 2).sum() / max((given**2).sum(), 1e-12)
        axes.set(
            title=f"{when}: {max(kept, 0):.1%} of the energy rebuilt",
            xlabel="sample" if frequencies_hz is None else "frequency, Hz",
        )
    panels[0].set_ylabel(
        "scaled vibration" if frequencies_hz is None else "change from the baseline"
    )
    panels[0].legend()
    figure.suptitle("Reconstructions over one training unit", x=0.005, ha="left", size=10)
    return png(figure, simulated)


@matplotlib.rc_context(STYLE)
def codes_plot(codes: np.ndarray, weights: np.ndarray, simulated: bool) -> bytes:
    """Draw [points in a life, width] of codes, and their way from the map in its two main directions."""
    figure = Figure(figsize=(8.4, 3.4), layout="constrained")
    over_time, plane = figure.subplots(1, 2)
    nodes = weights.reshape(-1, weights.shape[-1])
    codes, nodes = codes - nodes.mean(0), nodes - nodes.mean(0)
    size, extent = np.quantile(np.abs(codes), 0.98), (0, 100, 0.5, codes.shape[1] + 0.5)
    image = over_time.imshow(
        codes.T,
        "RdBu_r",
        aspect="auto",
        interpolation="nearest",
        origin="lower",
        extent=extent,
        vmin=-size,
        vmax=size,
    )
    figure.colorbar(image, label="less the map's mean")
    over_time.set(
        title="Codes over one training unit",
        xlabel="% of the recording",
        ylabel="place in the code",
    )
    directions = np.linalg.svd(codes).Vh[[0, 1 % codes.shape[1]]].T
    plane.scatter(*(nodes @ directions).T, s=6, color=GREY, label="the map's nodes")
    dots = plane.scatter(*(codes @ directions).T, s=10, c=np.linspace(0, 100, len(codes)))
    figure.colorbar(dots, label="% of the recording")
    plane.set(
        title="The same codes and the map", xlabel="first direction", ylabel="second direction"
    )
    plane.legend()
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


def network_plots(training: Mapping[str, Any], simulated: bool) -> dict[str, bytes]:
    """Draw all that a run's training.json holds, by name."""
    images = {}
    if training.get("curves"):
        images["training"] = training_plot(training["curves"], simulated)
    for name, draw in (("map", map_plot), ("attention", attention_plot)):
        if training.get(name):
            images[name] = draw(np.array(training[name], float), simulated)
    if examples := training.get("examples"):
        images["reconstructions"] = reconstruction_plot(examples, simulated)
        images["codes"] = codes_plot(
            np.array(examples["codes"]), np.array(training["map"]), simulated
        )
    return images
