"""Evidence from a label: how likely its value is at each fraction of life left."""

from collections.abc import Sequence

import numpy as np
from scipy.special import logit, softmax

from rul_jax.models import bins
from rul_jax.models.link import HeldBack, Link
from rul_jax.signals import filters
from rul_jax.system.trees import Tree

_KNOTS = np.linspace(0, 1, 41) ** 2  # Fractions of life left, closer together near failure.
_LEAST_DEVIATION = 0.1  # Of a label's logit.


def _logit(label: np.ndarray) -> np.ndarray:
    return logit(0.01 + 0.98 * np.clip(label, 0, 1))


def _fit(held_back: Sequence[HeldBack]) -> Tree:
    """Fit the mean and deviation of a label's logit at each fraction of life left."""
    from scipy.optimize import isotonic_regression  # Slow to import, and prediction never needs it.

    means, variances = [], []
    for age_h, outputs, end_h, *_ in (unit for unit in held_back if unit.failed):
        output = outputs[:, 0]
        distance = np.sqrt(_KNOTS)[:, None] - np.sqrt(1 - age_h / max(end_h, 1e-9))
        weights = softmax(-0.5 * (distance / 0.03) ** 2, axis=1)
        means.append(weights @ _logit(output))
        variances.append(weights @ _logit(output) ** 2 - means[-1] ** 2)
    count, mean = len(means), isotonic_regression(np.mean(means, axis=0)).x
    between = ((np.array(means) - mean) ** 2).sum(0) / max(count - 1, 1)
    variance = between * (1 + 1 / count) + np.mean(variances, axis=0)
    # A few curves can cross by chance, so each knot borrows a little from the others.
    deviation = np.sqrt(0.8 * variance + 0.2 * variance.mean() + _LEAST_DEVIATION**2)
    return {"mean": mean, "deviation": deviation, "freedom": float(min(count + 1, 8))}


def _evidence(
    curve: Tree, outputs: np.ndarray, age_h: np.ndarray, edges_h: np.ndarray
) -> np.ndarray:
    """Student's t about the curve."""
    fractions = bins.fractions_left(edges_h, age_h)
    mean, deviation = (
        np.interp(fractions, _KNOTS, curve[name])[:, None] for name in ("mean", "deviation")
    )
    squares = ((_logit(outputs)[..., None] - mean) / deviation) ** 2
    return -np.log(deviation) - (curve["freedom"] + 1) / 2 * np.log1p(squares / curve["freedom"])


LABEL = Link(lambda config: filters.smoother(config.health.smoothing), _fit, _evidence)
