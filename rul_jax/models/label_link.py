"""Evidence from a label: how likely its value and its trend are at each fraction of life left."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from ml_collections import ConfigDict
from scipy.special import logit, softmax

from rul_jax.models import bins
from rul_jax.models.link import HeldBack, Link
from rul_jax.signals import filters
from rul_jax.system.trees import Tree

_KNOTS = np.linspace(0, 1, 41) ** 2  # Fractions of life left, closer together near failure.
_LEAST_DEVIATION = 0.1  # Of a label's logit.
_BORROWED = 0.2
VALUE, TREND = range(2)


class _Past(NamedTuple):
    smoother: filters.SmootherState = filters.SmootherState()
    total: np.ndarray | float = 0.0


def _views(config: ConfigDict) -> filters.Filter:
    """[snapshots, members] to [snapshots, members, 2]: the smoothed logit, and that less its mean so far.

    The trend does not depend on where a unit's label started.
    """

    def update(past: _Past, outputs: np.ndarray) -> tuple[_Past, np.ndarray]:
        smoother, smooth = filters.smoother(config.health.smoothing).update(past.smoother, outputs)
        value = logit(0.01 + 0.98 * np.clip(smooth, 0, 1))
        totals = filters.running_sum(past.total, value)
        counts = past.smoother.rows + 1 + np.arange(len(value))
        return _Past(smoother, totals[-1]), np.stack([value, value - totals / counts[:, None]], -1)

    return filters.Filter(_Past, update)


def _fit(held_back: Sequence[HeldBack]) -> Tree:
    """Fit a curve of the value at each knot, and one of the trend given the value."""
    from scipy.optimize import isotonic_regression  # Slow to import, and prediction never needs it.

    means, within = [], []
    for unit in (unit for unit in held_back if unit.failed):
        views, left = unit.output[:, 0], 1 - unit.age_h / max(unit.end_h, 1e-9)
        weights = softmax(-0.5 * ((np.sqrt(_KNOTS)[:, None] - np.sqrt(left)) / 0.03) ** 2, axis=1)
        means.append(weights @ views)
        within.append(np.tensordot(weights, _outer(views), 1) - _outer(means[-1]))
    count, mean = len(means), np.mean(means, axis=0)
    mean[:, VALUE] = isotonic_regression(mean[:, VALUE]).x
    between = _outer(np.array(means) - mean).sum(0) / max(count - 1, 1)
    scatter = between * (1 + 1 / count) + np.mean(within, axis=0)
    # A few curves can cross or run parallel by chance. So each knot borrows a little from the
    # others, and the correlation is drawn towards 0.
    scatter = (1 - _BORROWED) * scatter + _BORROWED * scatter.mean(0)
    variance = scatter.diagonal(axis1=1, axis2=2) + _LEAST_DEVIATION**2
    slope = (1 - _BORROWED) * scatter[:, VALUE, TREND] / variance[:, VALUE]
    return {
        "mean": mean[:, VALUE],
        "deviation": np.sqrt(variance[:, VALUE]),
        "freedom": float(min(count + 1, 8)),
        "trend": {
            "mean": mean[:, TREND],
            "slope": slope,
            "deviation": np.sqrt(variance[:, TREND] - slope**2 * variance[:, VALUE]),
        },
    }


def _outer(vectors: np.ndarray) -> np.ndarray:
    return vectors[..., :, None] * vectors[..., None, :]


def _evidence(curve: Tree, views: np.ndarray, age_h: np.ndarray, edges_h: np.ndarray) -> np.ndarray:
    """The log density of Student's t about the curves. A model of format 1 has none of the trend."""
    fractions = bins.fractions_left(edges_h, age_h)

    def at_bins(values: np.ndarray) -> np.ndarray:
        return np.interp(fractions, _KNOTS, values)[:, None]

    miss, scale = views[..., VALUE, None] - at_bins(curve["mean"]), at_bins(curve["deviation"])
    squares, freedom, dimensions = (miss / scale) ** 2, curve["freedom"], 1
    if trend := curve.get("trend"):
        expected = at_bins(trend["mean"]) + at_bins(trend["slope"]) * miss
        deviation = at_bins(trend["deviation"])
        squares += ((views[..., TREND, None] - expected) / deviation) ** 2
        scale, dimensions = scale * deviation, 2
    return -np.log(scale) - (freedom + dimensions) / 2 * np.log1p(squares / freedom)


LABEL = Link(_views, _fit, _evidence)
