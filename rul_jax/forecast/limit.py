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
_SHAPE_ERROR = 0.4  # Of the log of the hours left: the future need not follow any of the curves.


class Crossing(NamedTuple):
    """Each is [rows]."""

    chance: np.ndarray  # That the reading is heading for the limit, or is past it.
    log_hours: np.ndarray  # Its median, if so.
    deviation: np.ndarray

    @property
    def is_likely(self) -> np.ndarray:
        return self.chance > 0.5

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
    crossing: np.ndarray = np.array([0.0, 0.0, 1.0])  # As of the last reading.


def update(state: State, excess: np.ndarray, age_h: np.ndarray) -> tuple[State, Crossing]:
    """Take how far each reading is past the limit: below 0 until it is crossed, NaN if there is none.

    Between readings the last forecast of the crossing stands, and its hours run down.
    """
    present = np.isfinite(excess)
    found, read_h = np.zeros((len(excess), 3)), state.age_h
    before = state.crossing
    if present.any():
        state, found[present] = _fit(state, excess[present], age_h[present])
    chance, log_hours, deviation = filters.latest(present[:, None], found, before).T
    waited_h = np.nan_to_num(age_h - filters.latest(present, age_h, read_h))
    hours = np.exp(log_hours)
    return state, Crossing(chance, np.log(np.maximum(hours - waited_h, hours / 10)), deviation)


def _fit(state: State, excess: np.ndarray, age_h: np.ndarray) -> tuple[State, np.ndarray]:
    first = state.first if state.readings else float(excess[0])
    recent, last_three = filters.trailing(3).update(state.recent, excess)
    counts = state.readings + 1 + np.arange(len(excess))
    y, step = excess - first, excess - last_three[:, 1]
    terms = np.stack([np.ones_like(y), y, y**2, step**2 / 2], axis=1)
    ratio, sums, fits = age_ratios(state.age_h, age_h), [], []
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
        fits.append(_extrapolate(moments / moments[0, :, :1], powers[:, None], first, rows))
    chance, mean, variance, quality = np.stack(fits, axis=1)
    weights = chance * quality**2 / (variance + 0.03) + 1e-300
    mean, variance = _joined(weights / weights.sum(0), mean, variance)
    # Two readings of three past the limit are a crossing, however they got there.
    crossed = np.median(last_three, axis=1) >= 0
    found = np.stack(
        [
            np.where(crossed, 1, chance.max(0)),
            np.where(crossed, -10, mean) + np.log(np.maximum(age_h, 1e-9)),
            np.sqrt(np.where(crossed, 0, variance) + _SHAPE_ERROR**2),
        ],
        axis=1,
    )
    return State(int(counts[-1]), first, recent, float(age_h[-1]), np.stack(sums), found[-1]), found


def _extrapolate(
    moments: np.ndarray, powers: np.ndarray, first: float, rows: np.ndarray
) -> np.ndarray:
    """Return the chance of a trend, the mean and variance of log(hours left / age), and how well it fits."""
    (_, y, yy, noise), curves = moments[0].T, len(powers)
    g, gy, gg = (
        moments[1 : 1 + curves, :, 0],
        moments[1 : 1 + curves, :, 1],
        moments[-curves:, :, 0],
    )
    tiny = 1e-12 * max(abs(first), 1e-30)
    spread_g, spread_y = np.maximum(gg - g**2, 1e-12), np.maximum(yy - y**2, tiny**2)
    slope = (gy - g * y) / spread_g
    residual = np.maximum(spread_y - slope**2 * spread_g, 1e-4 * spread_y)
    # Residuals that are larger than the noise from row to row follow each other, and count for less.
    quality = np.clip(noise / residual.min(0), 1e-3, 1)
    rows = np.clip((rows - 3) * quality, 1e-9, _MOST_ROWS)
    log_odds = -rows / 2 * np.log(residual / spread_y) - np.log1p(rows) / 2
    log_odds = np.where(slope > tiny, log_odds - np.log(curves * _ODDS_AGAINST_TREND), -700)
    slope = np.maximum(slope, tiny)
    gap = np.maximum(-(first + y + slope * (1 - g)), 0.3 * np.sqrt(noise) + tiny)
    log_left = np.log(np.expm1(np.minimum(np.log1p(gap / slope) / powers, 5)))
    variance = np.minimum(residual / spread_g / rows / slope**2, 1) + np.minimum(noise / gap**2, 1)
    chance = expit(np.logaddexp.reduce(log_odds))
    return np.stack([chance, *_joined(softmax(log_odds, axis=0), log_left, variance), quality])


def _joined(
    weights: np.ndarray, means: np.ndarray, variances: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the mean and variance of a mixture along the first axis."""
    mean = (weights * means).sum(0)
    return mean, (weights * (variances + (means - mean) ** 2)).sum(0)
