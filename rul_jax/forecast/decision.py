"""When a model's forecast asks for replacement, by name.

A rule gives, per snapshot, whether replacement is due given a sign of wear, and whether even with none.
"""

import numpy as np

from rul_jax.forecast.distribution import Distribution
from rul_jax.models import bins

DEFAULT_LEAD = 0.05  # Of the fleet's typical life.
_RUN_IN = 0.25  # The same. Until then a model cannot call for replacement by itself.
_AGE_RISK = 0.1


def by_cost(
    left: Distribution,
    prior: bins.Prior,
    condition: str,
    age_h: np.ndarray,
    lead_h: float,
    cost_ratio: float,
) -> tuple[np.ndarray, np.ndarray]:
    """The expected cost of a failure within the lead time reaches that of a replacement."""
    chance = left.chance_within(lead_h)
    due = (chance * cost_ratio >= 1) & (age_h >= _RUN_IN * prior.scale_h)
    return due, due & (chance > 0.5)


def by_age(
    left: Distribution,
    prior: bins.Prior,
    condition: str,
    age_h: np.ndarray,
    lead_h: float,
    cost_ratio: float,
) -> tuple[np.ndarray, np.ndarray]:
    """A tenth of the fleet has failed by this age."""
    due = age_h >= bins.life_quantile_h(prior, condition, _AGE_RISK)
    return due, due


DECISIONS = {"cost": by_cost, "age": by_age}
