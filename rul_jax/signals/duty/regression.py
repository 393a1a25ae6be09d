"""Ridge regression beside a level that wanders, which keeps wear out of the weights.

Each feature is y = X w + h + e, with white noise e ~ N(0, s²), weights w ~ N(0, r s²) and a random
walk h that gains a variance of q s² per unit of `wander`. Differences of consecutive rows have
a tridiagonal covariance, so the cost is linear in the rows. Each feature takes the r and q of the
highest marginal likelihood (Rasmussen and Williams, Gaussian Processes for Machine Learning, 5.4).
"""

from typing import NamedTuple

import numpy as np
import scipy.linalg

LEAST_ROWS = 8
NO_EFFECT = 1e-9
_RATIOS = np.append(NO_EFFECT, np.logspace(-1, 6, 15))
_WALKS = (1e-4, 1e-2, 0.2, 4.0)
_EVIDENCE = 4.0  # In twice the log likelihood: what a dependence must gain over none.
_SPIKE = 4.0  # In standard deviations.


class Fit(NamedTuple):
    weights: np.ndarray  # [terms, features]
    ratio: np.ndarray  # r, [features]; 0 for a feature with too few values.


def finite(values: np.ndarray) -> np.ndarray:
    return np.where(np.isfinite(values), values, np.nan)


def noise(levels: np.ndarray) -> np.ndarray:
    """Return each feature's standard deviation from row to row, robustly; 0 if it has no values."""
    steps = np.sort(np.abs(np.diff(levels, axis=0, prepend=np.nan)), axis=0)
    upper_quartile = (0.75 * np.isfinite(steps).sum(0, keepdims=True)).astype(int)
    return np.nan_to_num(np.take_along_axis(steps, upper_quartile, 0)[0]) / (1.15 * np.sqrt(2))


def fit(terms: np.ndarray, levels: np.ndarray, wander: np.ndarray) -> Fit:
    """Fit `levels` [rows, features], which may hold NaN, to `terms` [rows, terms].

    `wander` [rows] rises, and gives the time of the random walk.
    """
    weights, ratio = np.zeros((terms.shape[1], levels.shape[1])), np.zeros(levels.shape[1])
    used = np.ptp(terms, axis=0) > 0
    used[0] = True  # LAPACK must not be given an empty matrix.
    alike: dict[bytes, list[int]] = {}
    for feature, present in enumerate(np.isfinite(levels).T):
        alike.setdefault(present.tobytes(), []).append(feature)
    for features in alike.values():
        rows = np.isfinite(levels[:, features[0]])
        if rows.sum() < LEAST_ROWS:
            continue
        x, y = terms[rows][:, used], levels[rows][:, features]
        walks = [_Walk(x, walk * np.diff(wander[rows])) for walk in _WALKS]
        first = _likeliest(walks, y)
        weights[np.ix_(used, features)], ratio[features] = _likeliest(
            walks, y - _spikes(y - x @ first.weights)
        )
    return Fit(weights, ratio)


class _Walk:
    """The regression for one value of q, factorised once for every r and every feature."""

    def __init__(self, terms: np.ndarray, step_variance: np.ndarray) -> None:
        bands = np.stack([2 + step_variance, np.full(len(step_variance), -1.0)])
        self._factor = scipy.linalg.cholesky_banded(bands, lower=True, check_finite=False)
        self._terms = self._whiten(terms)
        values, self._vectors = np.linalg.eigh(self._terms.T @ self._terms)
        values = np.maximum(values, 0)[None]
        self._gains = 1 / (values + 1 / _RATIOS[:, None])
        self._penalty = np.log1p(_RATIOS[:, None] * values).sum(1) + _EVIDENCE * (
            _RATIOS > NO_EFFECT
        )
        self._penalty += 2 * np.log(self._factor[0]).sum()

    def _whiten(self, rows: np.ndarray) -> np.ndarray:
        return scipy.linalg.lapack.dtbtrs(self._factor, np.diff(rows, axis=0), uplo="L")[0]

    def solve(self, levels: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return each feature's deviance, weights and r, at its best r."""
        white = self._whiten(levels)
        projected = self._vectors.T @ (self._terms.T @ white)
        total = (white**2).sum(0)
        misfit = np.maximum(total - self._gains @ projected**2, 1e-12 * total + 1e-300)
        deviance = len(white) * np.log(misfit) + self._penalty[:, None]
        best = deviance.argmin(0)
        return deviance.min(0), self._vectors @ (self._gains[best].T * projected), _RATIOS[best]


def _likeliest(walks: list[_Walk], levels: np.ndarray) -> Fit:
    deviance, weights, ratio = map(np.array, zip(*(w.solve(levels) for w in walks), strict=True))
    best, features = deviance.argmin(0), np.arange(levels.shape[1])
    return Fit(weights[best, :, features].T, ratio[best, features])


def _spikes(residuals: np.ndarray) -> np.ndarray:
    """Return how far each row stands out from the median of five, where that is far; else 0."""
    windows = np.lib.stride_tricks.sliding_window_view(residuals, 5, axis=0)
    middle = np.sort(windows, axis=-1)[..., 2]
    excess = residuals - middle[np.clip(np.arange(len(residuals)) - 2, 0, len(middle) - 1)]
    return np.where(np.abs(excess) > _SPIKE * noise(residuals), excess, 0)
