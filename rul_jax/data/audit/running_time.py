"""From a wall clock to running hours."""

import collections
import math
import statistics

from rul_jax.data.unit import Finding

_GAP_PERIODS = 5


class RunningTime:
    """Counts one unit's hours, a snapshot at a time.

    An interval above `max_gap_h`, or with 0 above five usual periods, is a stop.
    """

    def __init__(self, period_h: float, max_gap_h: float) -> None:
        self._max_gap_h = max_gap_h
        self._steps = collections.deque([period_h] if period_h else [], maxlen=9)
        self._clock_h, self._age_h = math.nan, 0.0

    def __call__(self, file: str, clock_h: float, stopped: bool) -> tuple[float, Finding | None]:
        """Return the age at the next snapshot, whose clock is NaN if unknown."""
        if math.isnan(clock_h):
            return self._age_h, None
        finding = None
        if math.isnan(self._clock_h):
            self._age_h = clock_h
        else:
            step_h, finding = self._counted(file, clock_h - self._clock_h)
            self._age_h += 0 if stopped else step_h
        self._clock_h = clock_h
        return self._age_h, finding

    def _counted(self, file: str, step_h: float) -> tuple[float, Finding | None]:
        usual_h = statistics.median_low(self._steps or [max(step_h, 0)])
        counted = f"counted as one usual period, {usual_h:.4g} h"
        if step_h <= 0:
            return usual_h, Finding("clock", file, f"the clock moves by {step_h:.4g} h; {counted}")
        self._steps.append(step_h)
        gap = f"follows a gap of {step_h:.4g} h"
        if step_h > (self._max_gap_h or _GAP_PERIODS * usual_h):
            return usual_h, Finding("gap", file, f"{gap}, taken as a stop and {counted}")
        if step_h > 1.5 * usual_h:
            return step_h, Finding("gap", file, f"{gap}, counted in full as running time")
        return step_h, None
