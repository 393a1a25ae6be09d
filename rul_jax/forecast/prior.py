"""Ways to fit the distribution of a fleet's lives, by name."""

import functools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import log_ndtr, softmax

from rul_jax.models.bins import LOG_LIVES, Prior, code

_SHAPES = np.geomspace(0.6, 20, 20)[:, None]
_LOCATIONS = np.linspace(-2, 2.5, 91)
_CONDITION_SPREAD = 0.25  # Of log life between conditions, before any data.
_HEAVY_TAIL = 0.05


class Ending(NamedTuple):
    end_h: float
    failed: bool
    condition: str


def typical_life_h(endings: Sequence[Ending]) -> float:
    failures = [ending.end_h for ending in endings if ending.failed]
    return float(
        max(np.median([ending.end_h for ending in endings]), np.median(failures or [0]), 1e-6)
    )


@functools.cache
def _weibull_survival() -> np.ndarray:
    return np.exp(-np.exp(np.minimum(_SHAPES[..., None] * (LOG_LIVES - _LOCATIONS[:, None]), 6)))


def fit_weibull(endings: Sequence[Ending], scale_h: float) -> Prior:
    """Integrate a censored Weibull law over its shape and scale, so that few lives give a wide answer.

    Conditions share the shape, and their scales scatter about the fleet's. A small heavy-tailed
    part keeps the answer sensible past the longest life seen.
    """
    codes = sorted({code(ending.condition) for ending in endings})
    scatter = softmax(-0.5 * ((_LOCATIONS[:, None] - _LOCATIONS) / _CONDITION_SPREAD) ** 2, axis=1)

    def blur(log_density: np.ndarray, kernel: np.ndarray) -> np.ndarray:
        return np.log(softmax(log_density, axis=(1, 2)) @ kernel + 1e-300)

    own = np.zeros((len(codes) + 1, len(_SHAPES), len(_LOCATIONS)))
    for end_h, failed, condition in endings:
        z = _SHAPES * (np.log(max(end_h / scale_h, 1e-6)) - _LOCATIONS)
        own[codes.index(code(condition))] += failed * (np.log(_SHAPES) + z) - np.exp(z)
    pooled = blur(own, scatter.T)
    hyperprior = -0.5 * (np.log(_SHAPES / 2.5) / 0.6) ** 2 - 0.5 * _LOCATIONS**2
    posterior = softmax(blur(pooled.sum(0) - pooled + hyperprior, scatter) + own, axis=(1, 2))
    heavy = 1 / (1 + np.exp(2 * LOG_LIVES))
    weibull = np.tensordot(posterior, _weibull_survival())
    survival = (1 - _HEAVY_TAIL) * weibull + _HEAVY_TAIL * heavy
    return Prior(scale_h, np.array(codes, np.int64), np.log(survival))


def fit_log_normal(endings: Sequence[Ending], scale_h: float) -> Prior:
    """Fit one log-normal life to all conditions, by censored maximum likelihood on a grid."""
    log_ends = np.log([max(ending.end_h / scale_h, 1e-6) for ending in endings])
    failed = np.array([ending.failed for ending in endings])
    means = np.linspace(-2, 2, 401)
    # One failure says nothing about the spread.
    spreads = np.geomspace(0.1, 3, 200)[:, None] if failed.sum() > 1 else np.array([[0.5]])
    likelihood = np.zeros((len(spreads), len(means)))
    for log_end, is_failure in zip(log_ends, failed, strict=True):
        z = (log_end - means) / spreads
        likelihood += -(z**2) / 2 - np.log(spreads) if is_failure else log_ndtr(-z)
    row, column = np.unravel_index(likelihood.argmax(), likelihood.shape)
    log_survival = log_ndtr((means[column] - LOG_LIVES) / spreads[row])
    return Prior(scale_h, np.array([code("")], np.int64), np.tile(log_survival, (2, 1)))


PRIORS = {"weibull": fit_weibull, "log_normal": fit_log_normal}
