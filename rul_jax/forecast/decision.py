"""When a model's forecast asks for replacement, by name. The states decide what follows from it."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from rul_jax.models.bins import Prior

_DEFAULT_LEAD = 0.05  # Of the typical life.
RUN_IN = 0.25  # The same. Until then a step or a rough start is no ground for a forecast to call.
_MARGIN = 0.08  # Of the age. A failure just beyond the lead time may give no clearer sign.
_AGE_RISK = 0.1


class Case(NamedTuple):
    """What a rule may look at. Arrays have a row per snapshot."""

    age_h: np.ndarray
    chance: np.ndarray  # Of failing within `horizon_h`.
    outputs: np.ndarray
    prior: Prior
    condition: str
    cost_ratio: float


def lead_h(stated_h: float, typical_h: float, age_h: np.ndarray) -> np.ndarray:
    """With no typical life, a unit is as likely as not to be half way through its own."""
    fixed_h = stated_h or _DEFAULT_LEAD * typical_h
    return np.full(len(age_h), fixed_h) if fixed_h else _DEFAULT_LEAD * 2 * age_h


def horizon_h(lead_h: np.ndarray, age_h: np.ndarray) -> np.ndarray:
    """The hours within which a failure would not be prevented by waiting."""
    return lead_h + _MARGIN * age_h


def _by_cost(case: Case) -> tuple[np.ndarray, np.ndarray]:
    """The expected cost of such a failure reaches that of a replacement."""
    due = case.chance * case.cost_ratio >= 1
    return due, due & (case.chance > 0.5)


def _by_age(case: Case) -> tuple[np.ndarray, np.ndarray]:
    """A tenth of the fleet has failed by this age."""
    due = case.age_h >= case.prior.life_h(case.condition, _AGE_RISK)
    return due, due


def _by_doubling(case: Case) -> tuple[np.ndarray, np.ndarray]:
    due = case.outputs[:, 0] >= 2
    return due, due


class Rule(NamedTuple):
    """`decide` says whether replacement is due given a sign of wear, and whether even with none."""

    decide: Callable[[Case], tuple[np.ndarray, np.ndarray]]
    needs_forecast: bool = (
        False  # The others are applied as they are, with no check of the grounds.
    )
    gives_hours: bool = True


DECISIONS = {
    "cost": Rule(_by_cost, needs_forecast=True),
    "age": Rule(_by_age),
    "doubling": Rule(_by_doubling, gives_hours=False),
}
