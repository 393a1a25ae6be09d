"""How much of a rise one change of duty can explain.

A failing part may itself slow the shaft or raise the torque. If any rise at a new duty were put
down to that duty, such a failure would be learned away.
"""

import numpy as np

_ALLOWANCE, _POWER = np.log(1.5), 3.0


def most(reference: np.ndarray, covariates: np.ndarray) -> np.ndarray:
    """Return the largest log rise from the reference duty to each row's, [rows, 1].

    It has no limit where a covariate has left or passed zero, or had no value at the reference.
    """
    with np.errstate(all="ignore"):
        change = np.abs(np.log(covariates / reference))
    change = np.where(np.isnan(change), np.inf, change)
    change[np.isnan(covariates) | (covariates == reference)] = 0
    return _ALLOWANCE + _POWER * change.sum(1, keepdims=True)


def proven(covariates: np.ndarray, rise: np.ndarray) -> np.ndarray:
    """Return which features rose by more than that, and fell again when the duty came back."""
    excessive = np.where(rise > most(covariates[:1], covariates), rise, 0)
    peak = np.maximum.accumulate(excessive)
    return np.asarray(((peak > 0) & (rise < peak / 2)).any(0))
