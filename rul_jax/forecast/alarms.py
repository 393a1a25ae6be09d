"""Online detection of degradation, and when to replace."""

import numpy as np

from rul_jax.signals import filters

HEALTHY, DEGRADING, REPLACE = "healthy", "degrading", "replace"
DEFAULT_LEAD = 0.05  # Of the fleet's typical life.
RUN_IN = 0.25  # The same. Until then an alarm must last for a whole lead time.

_RISE = 2.0  # A feature has risen at this many units of its noise,
_SHARE = 0.25  # and the signal has when this share of the features has.
_SETTLE = 10  # First snapshots, in which no state is raised.
_CONFIRM = 3  # Risen snapshots in a row before `degrading`.
_RELEASE = 20  # Calm snapshots in a row before `healthy` again.


def has_risen(trend: np.ndarray) -> np.ndarray:
    return np.mean(trend[:, filters.RISE] > _RISE, axis=1) >= _SHARE


class Watch:
    """Follows one unit's state, a snapshot at a time.

    `replace` is due when the expected cost of a failure within the lead time reaches the cost of
    a replacement. It also needs a sign of degradation, unless that failure is more likely than not.
    """

    def __init__(self, lead_h: float = 0.0, cost_ratio: float = 1.0, run_in_h: float = 0.0) -> None:
        self._lead_h, self._cost_ratio, self._run_in_h = lead_h, cost_ratio, run_in_h
        self._state = HEALTHY
        self._count = self._risen = self._calm = 0
        self._clear_h = 0.0  # The last age without an alarm.

    def __call__(self, age_h: float, risen: bool, chance: float = 0.0) -> str:
        """Return the state. `chance` is that of failing within the lead time."""
        self._count += 1
        settled = self._count > _SETTLE
        risen = risen and settled
        due = chance * self._cost_ratio >= 1
        alarm = due and (risen or (settled and chance > 0.5))
        self._risen = self._risen + 1 if risen else 0
        self._calm = 0 if risen or (due and self._state == REPLACE) else self._calm + 1
        self._clear_h = self._clear_h if alarm else age_h
        confirmed = self._risen >= _CONFIRM
        if alarm and (
            age_h >= self._run_in_h or (confirmed and age_h - self._clear_h >= self._lead_h)
        ):
            self._state = REPLACE
        elif self._state == HEALTHY and confirmed:
            self._state = DEGRADING
        elif self._calm >= _RELEASE:
            self._state = HEALTHY
        return self._state


def onset_h(age_h: np.ndarray, trend: np.ndarray) -> float:
    """Return when the last spell of degradation began, or the first age if none was seen."""
    watch = Watch()
    raised = [
        watch(age, risen) != HEALTHY for age, risen in zip(age_h, has_risen(trend), strict=True)
    ]
    starts = np.flatnonzero(np.diff(np.array(raised, int), prepend=0) == 1)
    return float(age_h[starts[-1] if len(starts) else 0])
