"""How far to trust each member, the known limit and the result, judged on units that they never saw."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import log_ndtr, ndtri

from rul_jax.forecast import distribution
from rul_jax.forecast.distribution import Distribution
from rul_jax.forecast.limit import Crossing
from rul_jax.models.bins import Bins, Ending

_SPREADS = 1.025 ** np.arange(-14, 45)
_LIMIT_WEIGHTS = np.linspace(0.05, 0.95, 19)
_CHANCES_PER_LIFE = 10  # A life's rows are far from independent. They count as this many.


class Calibration(NamedTuple):
    """The default takes every forecast as it comes."""

    weights: np.ndarray = np.ones(1)  # Of the members.
    limit_weight: float = 0.9  # Of a reading's trend towards a known limit, against the members.
    spread: float = 1.0

    def __call__(self, bins: Bins, masses: np.ndarray, crossing: Crossing | None) -> Distribution:
        """Join the members' [rows, members, bins] into one distribution."""
        mass = distribution.mixed(masses, self.weights)
        if crossing is not None:
            share = self.limit_weight * crossing.chance[:, None]
            mass = (1 - share) * mass + share * crossing.mass(bins)
        return Distribution(bins, mass).widened(self.spread)


class Case(NamedTuple):
    """Some rows of a training unit, forecast without it."""

    bins: Bins
    masses: np.ndarray
    crossing: Crossing | None
    ending: Ending
    row_weights: np.ndarray


def fit(cases: Sequence[Case]) -> Calibration:
    """Choose each part in turn by the censored likelihood of the cases."""
    if not cases:
        return Calibration()
    row_weights = np.concatenate([case.row_weights for case in cases])
    fitted = Calibration(_member_weights(cases, _CHANCES_PER_LIFE * row_weights))
    if limited := [case for case in cases if case.crossing is not None]:
        fitted = fitted._replace(limit_weight=_limit_weight(limited, fitted))
    return fitted._replace(spread=_spread(cases, fitted))


def _member_weights(cases: Sequence[Case], row_weights: np.ndarray) -> np.ndarray:
    """Stack by expectation-maximisation. Each member starts with the credit of one row."""
    likelihoods = 1e-9 + np.concatenate(
        [(case.masses * case.bins.allowed(case.ending)[:, None]).sum(2) for case in cases]
    )
    weights = np.ones(likelihoods.shape[1])
    for _ in range(50):
        weights = 1 + weights * ((row_weights / (likelihoods @ weights)) @ likelihoods)
    return weights / weights.sum()


def _limit_weight(cases: Sequence[Case], fitted: Calibration) -> float:
    score = np.log(_LIMIT_WEIGHTS)  # The user said that this limit is the failure.
    for bins, masses, crossing, ending, row_weights in cases:
        without, alone = (
            (fitted._replace(limit_weight=w)(bins, masses, crossing).mass * bins.allowed(ending))
            .sum(1, keepdims=True)
            for w in (0, 1)
        )  # fmt: skip
        likelihoods = without + _LIMIT_WEIGHTS * (alone - without) + 1e-9
        score = score + _CHANCES_PER_LIFE * row_weights @ np.log(likelihoods)
    return float(_LIMIT_WEIGHTS[score.argmax()])


def _spread(cases: Sequence[Case], fitted: Calibration) -> float:
    """Take the probit of F at each unit's true end as normal with deviation `spread`.

    A spread of 1 has the credit of two lives against widening, and of twenty against narrowing.
    """
    score = np.where(_SPREADS < 1, 20, 2) * (0.5 - np.log(_SPREADS) - 0.5 / _SPREADS**2)
    for bins, masses, crossing, ending, row_weights in cases:
        chance = fitted(bins, masses, crossing).chance_within(ending.end_h - bins.age_h)
        z = np.clip(ndtri(chance), -3, 3)[:, None] / _SPREADS
        score += row_weights @ (-np.log(_SPREADS) - z**2 / 2 if ending.failed else log_ndtr(-z))
    return float(_SPREADS[score.argmax()])
