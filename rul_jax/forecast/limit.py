"""When a reading will cross a known limit: a Bayesian degradation model that needs no failures.

    reading(t) = a + b (t / age)^p + noise

is fitted over three spans of the past, for a straight line and three ever steeper curves, and
weighed against no trend at all. Each fit gives a crossing, and they are joined as one log-logistic law.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit, softmax

from rul_jax.models.bins import Bins
from rul_jax.signals import filters
from rul_jax.signals.recency import age_ratios, decayed_sum

_SPANS = (2, 6, 18)  # The hour at age t weighs t^(span - 1).
_MOST_ROWS = 60  # Beyond this, a fit's error lies in its shape and not in the noise.
_ODDS_AGAINST_TREND = np.exp(2.0)
_LOGISTIC_DEVIATION = np.pi / np.sqrt(3)
_LEAST_RISE = 6  # In units of the reading's slow wander, which is no trend.
_LEAST_SHARE = 0.05  # Of the way that is left. A smaller rise says little of the rest.
_SHAPE_ERROR = 0.4  # Of the log of the hours left: the future need not follow any of the curves.


class Crossing(NamedTuple):
    """Each is [rows]."""

    chance: np.ndarray  # That the reading is heading for the limit, or is past it.
    log_hours: np.ndarray  # Its median, if so.
    deviation: np.ndarray
    progress: np.ndarray  # The share of the way that it has come since the first reading.

    @property
    def is_likely(self) -> np.ndarray:
        return self.chance > 0.5

    @property
    def is_premature(self) -> np.ndarray:
        """A reading that has not come half way may be taking a step and no more, so it calls for nothing."""
        return (self.chance > 0.1) & (self.progress < 0.5)

    def quantiles_h(self) -> dict[str, np.ndarray]:
        """Return the hours to the crossing by the reading alone, or NaN where it shows no trend."""
        median = np.where(self.is_likely, self.log_hours, np.nan)
        levels = {"limit_h_q05": 0.05, "limit_h": 0.5, "limit_h_q95": 0.95}
        scale = self.deviation / _LOGISTIC_DEVIATION
        return {name: np.exp(median + logit(level) * scale) for name, level in levels.items()}

    def mass(self, bins: Bins) -> np.ndarray:
        distance = np.log(bins.edges_h[:, 1:-1]) - self.log_hours[:, None]
        cdf = expit(distance * (_LOGISTIC_DEVIATION / self.deviation[:, None]))
        return np.diff(cdf, prepend=0, append=1)

    def rows(self, rows: np.ndarray | slice) -> "Crossing":
        return Crossing(*(values[rows] for values in self))


class State(NamedTuple):
    """What is kept of the readings so far."""

    readings: int = 0
    first: float = 0.0
    recent: np.ndarray = filters.NOTHING  # The last two.
    age_h: float = np.nan
    sums: np.ndarray = np.zeros((len(_SPANS), 9, 4))  # [spans, powers of t, terms]
    crossing: np.ndarray = np.array([0.0, 0.0, 1.0, 0.0])  # As of the last reading.


def update(state: State, excess: np.ndarray, age_h: np.ndarray) -> tuple[State, Crossing]:
    """Take how far each reading is past the limit: below 0 until it is crossed, NaN if there is none.

    Between readings the last forecast of the crossing stands, and its hours run down.
    """
    present = np.isfinite(excess)
    found, read_h = np.zeros((len(excess), 4)), state.age_h
    before = state.crossing
    if present.any():
        state, found[present] = _fit(state, excess[present], age_h[present])
    chance, log_hours, deviation, progress = filters.latest(present[:, None], found, before).T
    waited_h = np.nan_to_num(age_h - filters.latest(present, age_h, read_h))
    hours = np.exp(log_hours)
    log_hours = np.log(np.maximum(hours - waited_h, hours / 10))
    return state, Crossing(chance, log_hours, deviation, progress)


def _fit(state: State, excess: np.ndarray, age_h: np.ndarray) -> tuple[State, np.ndarray]:
    first = state.first if state.readings else float(excess[0])
    recent, last_three = filters.trailing(3).update(state.recent, excess)
    counts = state.readings + 1 + np.arange(len(excess))
    y, step = excess - first, excess - last_three[:, 1]
    terms = np.stack([np.ones_like(y), y, y**2, step**2 / 2], axis=1)
    ratio, sums, fits = age_ratios(state.age_h, age_h), [], []
    wander = None
    for span, starts in zip(_SPANS, state.sums, strict=True):
        powers = np.array([1, span, 2 * span, 4 * span])
        weighted = (1 - ratio**span)[:, None] * terms
        moments = np.stack(
            [
                decayed_sum(start, weighted, ratio ** (span + power))
                for start, power in zip(starts, [0, *powers, *2 * powers], strict=True)
            ]
        )
        sums.append(moments[:, -1])
        rows = counts * (2 * span - 1) / span**2  # The effective number.
        curves = _regress(moments / moments[0, :, :1], first)
        if wander is None:  # What the longest span leaves unexplained, beyond the noise.
            wander = np.sqrt(np.maximum(curves.residual.min(0) - curves.noise, 0))
        fits.append(_extrapolate(curves, powers[:, None], rows, wander))
    chance, mean, variance, quality = np.stack(fits, axis=1)
    weights = chance * quality**2 / (variance + 0.03) + 1e-300
    mean, variance = _joined(weights / weights.sum(0), mean, variance)
    # Two readings of three past the limit are a crossing, however they got there.
    steady = np.median(last_three, axis=1)
    crossed = steady >= 0
    found = np.stack(
        [
            np.where(crossed, 1, chance.max(0)),
            np.where(crossed, -10, mean) + np.log(np.maximum(age_h, 1e-9)),
            np.sqrt(np.where(crossed, 0, variance) + _SHAPE_ERROR**2),
            1 - steady / first if first < 0 else 1.0 * crossed,
        ],
        axis=1,
    )
    return State(int(counts[-1]), first, recent, float(age_h[-1]), np.stack(sums), found[-1]), found


class _Curves(NamedTuple):
    """Least-squares fits over one span, each [curves, rows] or [rows]."""

    rise: np.ndarray  # b
    gap: np.ndarray  # From the curve to the limit.
    spread: np.ndarray  # The variance of (t / age)^p,
    total: np.ndarray  # of the reading,
    residual: np.ndarray  # of what the curve leaves,
    noise: np.ndarray  # and of what changes from row to row.


def _regress(moments: np.ndarray, first: float) -> _Curves:
    _, y, yy, noise = moments[0].T
    once, twice = np.split(moments[1:], 2)
    g, gy, gg = once[..., 0], once[..., 1], twice[..., 0]
    tiny = 1e-12 * max(abs(first), 1e-30)
    spread, total = np.maximum(gg - g**2, 1e-12), np.maximum(yy - y**2, tiny**2)
    rise = np.maximum((gy - g * y) / spread, tiny)
    residual = np.maximum(total - rise**2 * spread, 1e-4 * total)
    gap = np.maximum(-(first + y + rise * (1 - g)), 0.3 * np.sqrt(noise) + tiny)
    return _Curves(rise, gap, spread, total, residual, noise)


def _extrapolate(
    curves: _Curves, powers: np.ndarray, rows: np.ndarray, wander: np.ndarray
) -> np.ndarray:
    """Return the chance of a trend, the mean and variance of log(hours left / age), and how well it fits."""
    rise, gap, spread, total, residual, noise = curves
    # Residuals that are larger than the noise from row to row follow each other, and count for less.
    quality = np.clip(noise / residual.min(0), 1e-3, 1)
    rows = np.clip((rows - 3) * quality, 1e-9, _MOST_ROWS)
    log_odds = -rows / 2 * np.log(residual / total) - np.log1p(rows) / 2
    log_odds -= np.log(len(powers) * _ODDS_AGAINST_TREND)
    weights = softmax(log_odds, axis=0)
    least = np.maximum(_LEAST_RISE * wander, _LEAST_SHARE * gap)
    chance = expit(np.logaddexp.reduce(log_odds)) * (weights * expit(6 * np.log(rise / least))).sum(
        0
    )
    log_left = np.log(np.expm1(np.minimum(np.log1p(gap / rise) / powers, 5)))
    variance = np.minimum(residual / spread / rows / rise**2, 1) + np.minimum(noise / gap**2, 1)
    return np.stack([chance, *_joined(weights, log_left, variance), quality])


def _joined(
    weights: np.ndarray, means: np.ndarray, variances: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the mean and variance of a mixture along the first axis."""
    mean = (weights * means).sum(0)
    return mean, (weights * (variances + (means - mean) ** 2)).sum(0)
