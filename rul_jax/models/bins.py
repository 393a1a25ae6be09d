"""The bins in which hours left are counted, and the fleet's prior over them."""

from typing import NamedTuple

import numpy as np
import xxhash
from scipy.special import ndtr

# Edges of the bins of hours left, in multiples of the age plus `_AGE_OFFSET` typical lives.
_EDGES = np.concatenate([[0.0], np.exp(np.linspace(-6.0, 4.5, 64))])
_AGE_OFFSET = 0.3
LOG_LIVES = np.linspace(-8.0, 10.0, 451)  # log(life / scale_h)

# Smooth steps over the bins, [5, bins]. Each raises the odds of failing before one horizon.
# Bins past the last horizon share one tilt, so the far tail keeps the prior's shape.
TILTS = ndtr(1.2 * (np.linspace(-4, 1, 5)[:, None] - np.log(_EDGES[1:]))).astype(np.float32)


class Prior(NamedTuple):
    """A distribution of lives."""

    scale_h: float  # The typical life.
    conditions: (
        np.ndarray
    )  # A `code` for each row of the table but the last, which serves any other.
    log_survival: np.ndarray  # Tabulated at `LOG_LIVES`.


def spaced(age_h: np.ndarray, count: int = 256) -> np.ndarray:
    """Return rows evenly spaced in age, so that long and short lives weigh the same."""
    ages = np.linspace(age_h[0], age_h[-1], count)
    return np.interp(ages, age_h, np.arange(len(age_h))).round().astype(int)


def code(condition: str) -> int:
    return xxhash.xxh32_intdigest(condition.casefold().encode())


def _log_survival(prior: Prior, condition: str) -> np.ndarray:
    rows = np.flatnonzero(prior.conditions == code(condition))
    return prior.log_survival[rows[0] if len(rows) else -1]


def life_quantile_h(prior: Prior, condition: str, level: float) -> float:
    log_life = np.interp(-np.log1p(-level), -_log_survival(prior, condition), LOG_LIVES)
    return float(prior.scale_h * np.exp(log_life))


def bin_edges_h(prior: Prior, age_h: np.ndarray) -> np.ndarray:
    """Return the hours left at each bin's edges, [ages, bins + 1]."""
    return (age_h[:, None] + _AGE_OFFSET * prior.scale_h) * _EDGES


def log_mass(prior: Prior, condition: str, age_h: np.ndarray) -> np.ndarray:
    """Return the log probability of each bin for a unit that has reached each age, [ages, bins]."""
    lives = np.maximum((age_h[:, None] + bin_edges_h(prior, age_h)) / prior.scale_h, 1e-9)
    log_survival = np.interp(np.log(lives), LOG_LIVES, _log_survival(prior, condition))
    mass = -np.diff(np.exp(log_survival - log_survival[:, :1]), axis=1)
    return np.log(np.maximum(mass, 0) + 1e-7)


def fractions_left(edges_h: np.ndarray, age_h: np.ndarray) -> np.ndarray:
    left_h = (edges_h[:, 1:] + edges_h[:, :-1]) / 2
    return left_h / (left_h + age_h[:, None])
