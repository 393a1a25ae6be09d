"""Figures of merit for one unit's indicator and forecasts, and for a fleet's."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from rul_jax.signals import filters

NOTICE = 0.01  # A `replace` is a warning if at least this share of the life is left.
ALPHA = 0.2


def _pearson(a: np.ndarray, b: np.ndarray) -> float:
    a, b = a - a.mean(), b - b.mean()
    size = np.linalg.norm(a) * np.linalg.norm(b)
    return float(a @ b / size) if size else 0.0


def monotonicity(indicator: np.ndarray) -> float:
    """|rises - falls| / steps (the pump paper's eq. 15)."""
    return abs(float(np.sign(np.diff(indicator)).sum())) / max(len(indicator) - 1, 1)


def correlation(indicator: np.ndarray, other: np.ndarray) -> float:
    """The size of Pearson's coefficient (eq. 16, where `other` is time)."""
    return abs(_pearson(indicator, other))


def robustness(indicator: np.ndarray, width: int = 10) -> float:
    """mean exp(-|residual / range|), the residual being what a moving mean leaves."""
    residual = indicator - filters.smoother(width)(indicator)
    return float(np.exp(-np.abs(residual) / (np.ptp(indicator) or 1)).mean())


def trendability(indicators: Sequence[np.ndarray]) -> float:
    """The least correlation between two units' curves, each stretched to one length."""
    grid = np.linspace(0, 1, 200)
    curves = [np.interp(grid, np.linspace(0, 1, len(curve)), curve) for curve in indicators]
    return min(correlation(a, b) for i, a in enumerate(curves) for b in curves[:i])


def prognosability(indicators: Sequence[np.ndarray]) -> float:
    """exp(-deviation of the values at failure / mean change over life)."""
    first, last = np.array([(curve[0], curve[-1]) for curve in indicators]).T
    return float(np.exp(-last.std(ddof=1) / (np.abs(last - first).mean() or 1e-300)))


def phm_score(truth: np.ndarray, forecast: np.ndarray) -> float:
    """The mean of eq. 24, where the truth is above 0. It halves for each 20% early or 5% late."""
    known = truth > 0
    percent = 100 * (truth[known] - forecast[known]) / truth[known]
    return float(np.mean(0.5 ** np.maximum(percent / 20, -percent / 5))) if known.any() else np.nan


def errors(truth: np.ndarray, forecast: np.ndarray) -> tuple[float, float, float]:
    """Return MAE, RMSE and the PHM2012 score."""
    miss = truth - forecast
    return float(np.abs(miss).mean()), float(np.sqrt(np.mean(miss**2))), phm_score(truth, forecast)


def pinball(truth: np.ndarray, quantiles: Mapping[float, np.ndarray]) -> float:
    """Twice the mean pinball loss, which equals the MAE for a point forecast."""
    return 2 * float(
        np.mean([np.maximum(q * (truth - h), (q - 1) * (truth - h)) for q, h in quantiles.items()])
    )


def alpha_lambda(truth: np.ndarray, forecast: np.ndarray) -> float:
    """The share of snapshots at which the forecast is within `ALPHA` of the true hours left."""
    return float(np.mean(np.abs(truth - forecast) <= ALPHA * truth))


def prognostic_horizon_h(truth: np.ndarray, forecast: np.ndarray, life_h: float) -> float:
    """The hours left from which the error stays within `ALPHA` of the whole life."""
    misses = np.flatnonzero(np.abs(truth - forecast) > ALPHA * life_h)
    return float(np.append(truth, 0)[misses[-1] + 1 if len(misses) else 0])


def replacement(
    age_h: np.ndarray, replace: np.ndarray, lead_h: np.ndarray, cost_ratio: float
) -> dict[str, float]:
    """Score the first `replace` of a failed unit. The work is done `lead_h` after it."""
    alarm = int(replace.argmax()) if replace.any() else len(age_h) - 1
    in_time = age_h[alarm] + lead_h[alarm] < age_h[-1]
    notice_h = float(age_h[-1] - age_h[alarm])
    return {
        "warned": float(notice_h / age_h[-1] >= NOTICE),
        "notice_h": notice_h,
        "life_used": float(age_h[alarm] / age_h[-1]),
        "lead_h": float(lead_h[alarm]),
        "replaced_in_time": float(in_time),
        "outlay": 1.0 if in_time else cost_ratio,
        "running_h": float(min(age_h[alarm] + lead_h[alarm], age_h[-1])),
    }


def cost_shares(warned: np.ndarray, life_used: np.ndarray, cost_ratio: float) -> np.ndarray:
    """Return a figure per unit whose mean is the cost: mean outlay over mean share of life used.

    They are the ratio's linear expansion, so their spread gives its error.
    """
    outlay, used = cost_ratio - (cost_ratio - 1) * warned, max(life_used.mean(), 1e-9)
    cost = outlay.mean() / used
    return cost + (outlay - cost * life_used) / used


class Difference(NamedTuple):
    mean: float
    margin: float  # Half the width of its 95% t interval; NaN for a single pair.


def paired(differences: np.ndarray) -> Difference:
    count = len(differences)
    error = differences.std(ddof=1) / np.sqrt(count) if count > 1 else np.nan
    return Difference(float(differences.mean()), float(stdtrit(count - 1, 0.975) * error))


def best_fixed_age_cost(lives_h: np.ndarray, cost_ratio: float) -> float:
    """The least cost per running hour of replacing every unit at one age, chosen in hindsight."""
    ages_h = np.append(lives_h, np.inf)[:, None]
    costs = np.where(lives_h < ages_h, cost_ratio, 1.0).sum(1)
    return float((costs / np.maximum(np.minimum(lives_h, ages_h).sum(1), 1e-12)).min())
