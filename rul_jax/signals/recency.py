"""Means over the latest share of a unit's age. They read the same on any clock and at any period."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.linalg.lapack import dtbtrs

from rul_jax.signals.filters import NOTHING


class RecentState(NamedTuple):
    age_h: float = np.nan
    sums: np.ndarray = NOTHING  # [shares, 2 * columns]: of the values, then of their weights.


def recent_means(
    state: RecentState, rows: np.ndarray, age_h: np.ndarray, shares: Sequence[float]
) -> tuple[RecentState, np.ndarray]:
    """Average each column over about the latest `share` of the age: [rows, columns] to [shares, rows, columns].

    The hour at age t weighs t ** (1 / share - 1), so a share of 1 is the plain mean over time.
    A row stands for the time since the one before. NaN is no value, and the mean of none is NaN.
    """
    present = np.isfinite(rows)
    terms = np.concatenate([np.where(present, rows, 0), present], axis=1)
    before = state.sums if state.sums.size else np.zeros((len(shares), terms.shape[1]))
    ratio = age_ratios(state.age_h, age_h)
    keeps = [ratio ** (1 / share) for share in shares]
    sums = np.stack(
        [
            decayed_sum(start, (1 - keep[:, None]) * terms, keep)
            for start, keep in zip(before, keeps, strict=True)
        ]
    )
    values, weights = np.split(sums, 2, axis=2)
    means = np.divide(values, weights, out=np.full(values.shape, np.nan), where=weights > 1e-200)
    return RecentState(float(age_h[-1]), sums[:, -1].copy()), means


def age_ratios(before_h: float, age_h: np.ndarray) -> np.ndarray:
    """Return each row's previous age over its own. `before_h` is NaN at a unit's start."""
    previous_h = np.append(before_h, age_h[:-1])
    ratio = np.divide(previous_h, age_h, out=np.ones(len(age_h)), where=age_h > 0)
    return np.fmin(ratio, 1 - 1e-9)  # A row that covers no time still gets a trace of weight.


def decayed_sum(start: np.ndarray, terms: np.ndarray, keep: np.ndarray) -> np.ndarray:
    """Run y[i] = keep[i] y[i - 1] + terms[i] down [rows, columns], as one bidiagonal system."""
    bands = np.ones((2, len(terms) + 1), order="F")
    bands[1, :-1] = -keep
    right = np.empty((len(terms) + 1, terms.shape[1]), order="F")
    right[0], right[1:] = start, terms
    return dtbtrs(bands, right, uplo="L", diag="U", overwrite_b=True)[0][1:]
