"""The distribution of a fleet's lives, and the bins in which hours left are counted.

A prior is a dict: `scale_h`, the typical life; `log_survival`, a row per condition and a last one
for any other, tabulated at `_LOG_LIVES`; and `conditions`, a digest of each row's condition.
"""

import functools
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import xxhash
from scipy.special import log_ndtr, ndtr, softmax

Prior = dict[str, Any]

# Edges of the bins of hours left, in multiples of the age plus `_AGE_OFFSET` typical lives.
_EDGES = np.concatenate([[0.0], np.exp(np.linspace(-6.0, 4.5, 64))])
_AGE_OFFSET = 0.3
_LOG_LIVES = np.linspace(-8.0, 10.0, 451)  # log(life / scale_h)
_SHAPES = np.geomspace(0.6, 20, 20)[:, None]
_LOCATIONS = np.linspace(-2, 2.5, 91)
_CONDITION_SPREAD = 0.25  # Of log life between conditions, before any data.
_HEAVY_TAIL = 0.05

# Smooth steps over the bins, [5, bins]. Each raises the odds of failing before one horizon.
# Bins past the last horizon share one tilt, so the far tail keeps the prior's shape.
TILTS = ndtr(1.2 * (np.linspace(-4, 1, 5)[:, None] - np.log(_EDGES[1:]))).astype(np.float32)


class Ending(NamedTuple):
    end_h: float
    failed: bool
    condition: str


def spaced(age_h: np.ndarray, count: int = 256) -> np.ndarray:
    """Return rows evenly spaced in age, so that long and short lives weigh the same."""
    ages = np.linspace(age_h[0], age_h[-1], count)
    return np.interp(ages, age_h, np.arange(len(age_h))).round().astype(int)


def typical_life_h(endings: Sequence[Ending]) -> float:
    failures = [ending.end_h for ending in endings if ending.failed]
    return float(
        max(np.median([ending.end_h for ending in endings]), np.median(failures or [0]), 1e-6)
    )


def _code(condition: str) -> int:
    return xxhash.xxh32_intdigest(condition.casefold().encode())


@functools.cache
def _weibull_survival() -> np.ndarray:
    return np.exp(-np.exp(np.minimum(_SHAPES[..., None] * (_LOG_LIVES - _LOCATIONS[:, None]), 6)))


def fit_weibull(endings: Sequence[Ending], scale_h: float) -> Prior:
    """Integrate a censored Weibull law over its shape and scale, so that few lives give a wide answer.

    Conditions share the shape, and their scales scatter about the fleet's. A small heavy-tailed
    part keeps the answer sensible past the longest life seen.
    """
    codes = sorted({_code(ending.condition) for ending in endings})
    scatter = softmax(-0.5 * ((_LOCATIONS[:, None] - _LOCATIONS) / _CONDITION_SPREAD) ** 2, axis=1)

    def blur(log_density: np.ndarray, kernel: np.ndarray) -> np.ndarray:
        return np.log(softmax(log_density, axis=(1, 2)) @ kernel + 1e-300)

    own = np.zeros((len(codes) + 1, len(_SHAPES), len(_LOCATIONS)))
    for end_h, failed, condition in endings:
        z = _SHAPES * (np.log(max(end_h / scale_h, 1e-6)) - _LOCATIONS)
        own[codes.index(_code(condition))] += failed * (np.log(_SHAPES) + z) - np.exp(z)
    pooled = blur(own, scatter.T)
    hyperprior = -0.5 * (np.log(_SHAPES / 2.5) / 0.6) ** 2 - 0.5 * _LOCATIONS**2
    posterior = softmax(blur(pooled.sum(0) - pooled + hyperprior, scatter) + own, axis=(1, 2))
    heavy = 1 / (1 + np.exp(2 * _LOG_LIVES))
    weibull = np.tensordot(posterior, _weibull_survival())
    survival = (1 - _HEAVY_TAIL) * weibull + _HEAVY_TAIL * heavy
    return {
        "scale_h": scale_h,
        "conditions": np.array(codes, np.int64),
        "log_survival": np.log(survival),
    }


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
    log_survival = log_ndtr((means[column] - _LOG_LIVES) / spreads[row])
    return {
        "scale_h": scale_h,
        "conditions": np.array([_code("")], np.int64),
        "log_survival": np.tile(log_survival, (2, 1)),
    }


def _log_survival(prior: Prior, condition: str) -> np.ndarray:
    rows = np.flatnonzero(prior["conditions"] == _code(condition))
    return prior["log_survival"][rows[0] if len(rows) else -1]


def life_quantile_h(prior: Prior, condition: str, level: float) -> float:
    log_life = np.interp(-np.log1p(-level), -_log_survival(prior, condition), _LOG_LIVES)
    return float(prior["scale_h"] * np.exp(log_life))


def bin_edges_h(prior: Prior, age_h: np.ndarray) -> np.ndarray:
    """Return the hours left at each bin's edges, [ages, bins + 1]."""
    return (age_h[:, None] + _AGE_OFFSET * prior["scale_h"]) * _EDGES


def log_mass(prior: Prior, condition: str, age_h: np.ndarray) -> np.ndarray:
    """Return the log probability of each bin for a unit that has reached each age, [ages, bins]."""
    lives = np.maximum((age_h[:, None] + bin_edges_h(prior, age_h)) / prior["scale_h"], 1e-9)
    log_survival = np.interp(np.log(lives), _LOG_LIVES, _log_survival(prior, condition))
    mass = -np.diff(np.exp(log_survival - log_survival[:, :1]), axis=1)
    return np.log(np.maximum(mass, 0) + 1e-7)
