"""From a wall clock to running hours."""

from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from rul_jax.data.audit.remarks import Remark

_GAP_PERIODS = 5
_REMEMBERED = 9  # Intervals that tell the usual period.
_LEAST_GAPS = 3
_MOSTLY_GAPS, _HALF_GAPS, _SHORT_RUN_H = 0.8, 0.5, 2.0


class Clock(NamedTuple):
    """One unit's count of hours."""

    steps_h: np.ndarray  # The latest intervals; NaN until there are enough.
    clock_h: float = np.nan
    age_h: float = 0.0
    stops: int = 0  # Gaps that were taken as stops,
    stops_h: float = 0.0  # their length,
    elapsed_h: float = 0.0  # and that of the whole record.


def init(period_h: float = 0.0) -> Clock:
    """`period_h` is what to expect until the unit has intervals of its own."""
    return Clock(np.append(np.full(_REMEMBERED - 1, np.nan), period_h or np.nan))


def update(
    state: Clock, clock_h: np.ndarray, stopped: np.ndarray, max_gap_h: float
) -> tuple[Clock, np.ndarray, list[Remark]]:
    """Return the age at each of the next snapshots, whose clock is NaN if unknown.

    An interval above `max_gap_h`, or with 0 above five usual periods, is a stop.
    """
    timed = np.flatnonzero(np.isfinite(clock_h))
    if not len(timed):
        return state, np.full(len(clock_h), state.age_h), []
    first_h = clock_h[timed[0]]
    start = state._replace(clock_h=first_h, age_h=first_h) if np.isnan(state.clock_h) else state
    step_h = np.diff(clock_h[timed], prepend=start.clock_h)
    history_h = np.append(state.steps_h, step_h[step_h > 0])
    usual_h, long_h = _usual(history_h, step_h)
    is_stop = step_h > (max_gap_h or _GAP_PERIODS * long_h)
    counted_h = np.where(is_stop | (step_h < 0), usual_h, step_h) * ~stopped[timed]
    ages_h = np.append(state.age_h, np.cumsum(np.append(start.age_h, counted_h))[1:])

    def remark(i: int) -> Remark:
        counted = f"counted as one usual period, {usual_h[i]:.4g} h"
        if step_h[i] <= 0:
            effect = counted if step_h[i] else "it adds no age"
            return Remark(timed[i], "clock", f"the clock moves by {step_h[i]:.4g} h; {effect}")
        gap = f"follows a gap of {step_h[i]:.4g} h"
        if is_stop[i]:
            return Remark(timed[i], "gap", f"{gap}, taken as a stop and {counted}", on_row=True)
        return Remark(timed[i], "gap", f"{gap}, counted in full as running time")

    odd = is_stop | (step_h <= 0) | (step_h > 1.5 * long_h)
    odd[0] &= not np.isnan(state.clock_h)
    guessed = is_stop & (not max_gap_h)
    state = Clock(
        history_h[-_REMEMBERED:], float(clock_h[timed[-1]]), float(ages_h[-1]),
        state.stops + int(guessed.sum()), state.stops_h + float(step_h[guessed].sum()),
        state.elapsed_h + float(step_h.clip(0).sum()),
    )  # fmt: skip
    remarks = [remark(i) for i in np.flatnonzero(odd).tolist()]
    return state, ages_h[np.cumsum(np.isfinite(clock_h))], remarks


def _usual(history_h: np.ndarray, step_h: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the usual period before each step, and a long one, which is the same for an even logger."""
    recent = np.sort(sliding_window_view(history_h, _REMEMBERED))
    recent = recent[np.cumsum(step_h > 0) - (step_h > 0)]
    last = np.isfinite(recent).sum(1) - 1
    low, middle, high = (
        np.where(last < 0, step_h.clip(0), recent[np.arange(len(last)), (last * share).astype(int)])
        for share in (0.25, 0.5, 0.75)
    )
    return middle, high * np.minimum(high / np.maximum(low, 1e-12), 2)


def ambiguity(state: Clock) -> str:
    """Say why the age cannot be told, if the record is mostly gaps: it may be one of bursts."""
    if state.stops < _LEAST_GAPS:
        return ""
    share = state.stops_h / state.elapsed_h
    run_h = (state.elapsed_h - state.stops_h) / (state.stops + 1)
    if share < (_HALF_GAPS if run_h < _SHORT_RUN_H else _MOSTLY_GAPS):
        return ""
    gap_h = state.stops_h / state.stops
    return (
        f"gaps of about {gap_h:.3g} h make up {share:.0%} of the record, so its age is ambiguous. "
        "Set --config.data.max_gap_h to the longest interval through which the machine runs: "
        f"above {gap_h:.3g} if it is recorded in bursts, and below if it stops"
    )
