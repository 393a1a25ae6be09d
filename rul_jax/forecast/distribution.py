"""The shared step from any model's output to a distribution of hours left.

The fleet's prior gives hours left from age. A model's output is evidence that reweights it. What
the evidence means, and how far to trust the result, is fitted on out-of-fold outputs.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import log_ndtr, logit, ndtr, ndtri, softmax

from rul_jax.forecast import lifetime
from rul_jax.forecast.lifetime import Ending, Prior
from rul_jax.training.checkpoints import State

QUANTILES = {
    "rul_h_q05": 0.05,
    "rul_h_q25": 0.25,
    "rul_h": 0.5,
    "rul_h_q75": 0.75,
    "rul_h_q95": 0.95,
}

_KNOTS = np.linspace(0, 1, 41) ** 2  # Fractions of life left, closer together near failure.
_LEAST_DEVIATION = 0.1  # Of a label's logit.


class Trace(NamedTuple):
    """A training unit's output from a member that did not learn from it."""

    age_h: np.ndarray
    output: np.ndarray  # [snapshots] of a label, or [snapshots, tilts].
    ending: Ending
    inner_fold: int


class Distribution(NamedTuple):
    """Hours left at several snapshots. Both arrays are [snapshots, bins + 1]."""

    edges_h: np.ndarray
    cdf: np.ndarray

    def quantile_h(self, level: float) -> np.ndarray:
        rows, upper = np.arange(len(self.cdf)), (self.cdf < level).sum(1)
        (low, high), (start_h, end_h) = (
            a[rows, [upper - 1, upper]] for a in (self.cdf, self.edges_h)
        )
        return start_h + (end_h - start_h) * (level - low) / (high - low)

    def chance_within(self, hours: np.ndarray | float) -> np.ndarray:
        covered = (np.reshape(hours, (-1, 1)) - self.edges_h[:, :-1]) / np.diff(self.edges_h)
        return np.clip((np.diff(self.cdf) * np.clip(covered, 0, 1)).sum(1), 0, 1)

    def life_left(self, age_h: np.ndarray) -> np.ndarray:
        """The expected fraction of the whole life that remains."""
        return (np.diff(self.cdf) * _fractions_left(self.edges_h, age_h)).sum(1)


def _fractions_left(edges_h: np.ndarray, age_h: np.ndarray) -> np.ndarray:
    left_h = (edges_h[:, 1:] + edges_h[:, :-1]) / 2
    return left_h / (left_h + age_h[:, None])


def _logit(label: np.ndarray) -> np.ndarray:
    return logit(0.01 + 0.98 * np.clip(label, 0, 1))


def fit_age_only(endings: Sequence[Ending]) -> State:
    return {
        "prior": lifetime.fit_log_normal(endings, lifetime.typical_life_h(endings)),
        "spread": 1.0,
    }


def fit(prior: Prior, traces: Sequence[Trace]) -> State:
    """Fit the step, then its spread: each inner fold is forecast from the others alone."""
    chances = []
    for fold in sorted({trace.inner_fold for trace in traces}):
        others = [trace for trace in traces if trace.inner_fold != fold]
        if not any(trace.ending.failed for trace in others):
            continue
        inner = _uncalibrated(
            lifetime.fit_weibull([t.ending for t in others], prior["scale_h"]), others
        )
        for age_h, output, ending, _ in (trace for trace in traces if trace.inner_fold == fold):
            rows = lifetime.spaced(age_h)
            forecast = predict(inner, output[rows, None], age_h[rows], ending.condition)
            chances.append((forecast.chance_within(ending.end_h - age_h[rows]), ending.failed))
    return _uncalibrated(prior, traces) | {"spread": _fit_spread(chances)}


def _uncalibrated(prior: Prior, traces: Sequence[Trace]) -> State:
    state = {"prior": prior, "spread": 1.0}
    return state | {"label": _fit_label_curve(traces)} if traces[0].output.ndim == 1 else state


def _fit_label_curve(traces: Sequence[Trace]) -> State:
    """Fit the mean and deviation of a label's logit at each fraction of life left."""
    from scipy.optimize import isotonic_regression  # Slow to import, and prediction never needs it.

    means, variances = [], []
    for age_h, output, ending, _ in (trace for trace in traces if trace.ending.failed):
        distance = np.sqrt(_KNOTS)[:, None] - np.sqrt(1 - age_h / max(ending.end_h, 1e-9))
        weights = softmax(-0.5 * (distance / 0.03) ** 2, axis=1)
        means.append(weights @ _logit(output))
        variances.append(weights @ _logit(output) ** 2 - means[-1] ** 2)
    count, mean = len(means), isotonic_regression(np.mean(means, axis=0)).x
    between = ((np.array(means) - mean) ** 2).sum(0) / max(count - 1, 1)
    variance = between * (1 + 1 / count) + np.mean(variances, axis=0)
    # A few curves can cross by chance, so each knot borrows a little from the others.
    deviation = np.sqrt(0.8 * variance + 0.2 * variance.mean() + _LEAST_DEVIATION**2)
    return {"mean": mean, "deviation": deviation, "freedom": float(min(count + 1, 8))}


def _fit_spread(chances: Sequence[tuple[np.ndarray, bool]]) -> float:
    """Choose s in F' = Phi(Phi^-1(F) / s) from each unit's out-of-fold F at its true end.

    The probits are taken as normal with deviation s, and as censored for a unit that has not
    failed. A prior worth two units at s = 1 keeps a small fleet from narrowing the forecast on luck.
    """
    spreads = np.geomspace(0.7, 3, 60)
    score = 2 * (-np.log(spreads) - 0.5 / spreads**2)
    for chance, failed in chances:
        z = np.clip(ndtri(chance), -3, 3)[:, None] / spreads
        score += (-np.log(spreads) - z**2 / 2 if failed else log_ndtr(-z)).mean(0)
    return float(spreads[score.argmax()])


def predict(
    state: State,
    outputs: np.ndarray,
    age_h: np.ndarray,
    condition: str,
    trusted: np.ndarray | None = None,
) -> Distribution:
    """Average the members' distributions. Each row depends on that row alone.

    Args:
        state: From `fit`.
        outputs: [snapshots, members] of a label, or [snapshots, members, tilts].
        age_h: [snapshots].
        condition: The unit's.
        trusted: Where false, the output is ignored and the fleet's prior answers.
    """
    edges_h = lifetime.bin_edges_h(state["prior"], age_h)
    if "label" in state:
        curve, fractions = state["label"], _fractions_left(edges_h, age_h)
        mean, deviation = (
            np.interp(fractions, _KNOTS, curve[name])[:, None] for name in ("mean", "deviation")
        )
        squares = ((_logit(outputs)[..., None] - mean) / deviation) ** 2
        evidence = -np.log(deviation) - (curve["freedom"] + 1) / 2 * np.log1p(
            squares / curve["freedom"]
        )
    else:
        evidence = outputs @ lifetime.TILTS
    spread = np.full((len(age_h), 1), state["spread"])
    if trusted is not None:
        evidence[~trusted], spread[~trusted] = 0, max(state["spread"], 1.0)
    mass = softmax(
        lifetime.log_mass(state["prior"], condition, age_h)[:, None] + evidence, axis=-1
    ).mean(1)
    cdf = np.pad(np.cumsum(mass, axis=1), ((0, 0), (1, 0)))
    return Distribution(edges_h, ndtr(ndtri(cdf / cdf[:, -1:]) / spread))
