"""Placing a unit's events among its snapshots."""

from typing import NamedTuple

import numpy as np

from rul_jax.data.unit import Change, Unit

_CHANGES = {
    "failed": Change.NEW_LIFE,
    "replaced": Change.NEW_LIFE,
    "sensor_changed": Change.NEW_SENSOR,
    "inspected": Change.INSPECTED,
}


class Applied(NamedTuple):
    events: str = ""  # Those that have taken effect, a line each.
    last_s: float = np.nan  # The clock at the latest snapshot.
    origin_h: float = 0.0  # The running hours at which the present life began.


def place(state: Applied, unit: Unit) -> tuple[Applied, np.ndarray, np.ndarray]:
    """Return the `Change` before each snapshot, and the hours of a new life that preceded it.

    An event takes effect at the first snapshot after it or, if it is reported late, at the next.
    """
    clock_s = np.fmax.accumulate(np.nan_to_num(unit.clock_s, nan=-np.inf))
    change, missed_h = np.zeros(len(clock_s), np.int64), np.zeros(len(clock_s))
    applied = state.events.splitlines()
    for event in unit.events:
        row, key = (
            int(np.searchsorted(clock_s, event.clock_s, "right")),
            f"{event.clock_s:.3f} {event.kind}",
        )
        if key in applied or row == len(clock_s):
            continue
        applied.append(key)
        if row or not np.isnan(state.last_s):  # What came before the record changes nothing in it.
            change[row] |= _CHANGES[event.kind]
        if event.clock_s < state.last_s and _CHANGES[event.kind] == Change.NEW_LIFE:
            missed_h[row] = (clock_s[row] - event.clock_s) / 3600
    return state._replace(events="\n".join(applied), last_s=float(clock_s[-1])), change, missed_h


def ages_h(
    state: Applied, change: np.ndarray, missed_h: np.ndarray, running_h: np.ndarray
) -> tuple[Applied, np.ndarray]:
    """Count hours from the start of each life."""
    is_new = change & Change.NEW_LIFE > 0
    origins_h = np.append(state.origin_h, (running_h - missed_h)[is_new])
    age_h = np.maximum(running_h - origins_h[np.cumsum(is_new)], 0)
    return state._replace(origin_h=float(origins_h[-1])), age_h


def cuts(change: np.ndarray) -> list[int]:
    """Return the bounds of the stretches within which nothing changes."""
    return [0, *(np.flatnonzero(change[1:]) + 1).tolist(), len(change)]
