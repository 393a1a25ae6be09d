"""Allowing for speed and load: a filter that gives each level as it would be at one fixed duty.

The correction is the fleet's surface plus the unit's own. docs/duty.md gives the method.
"""

from rul_jax.signals.duty.correction import State, init, update
from rul_jax.signals.duty.fleets import Fleet, fit, no_fleet

__all__ = ["Fleet", "State", "fit", "init", "no_fleet", "update"]
