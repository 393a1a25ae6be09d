"""Whether the machine ran and which channels worked, judged by the unit's own early levels."""

from typing import NamedTuple

import numpy as np

from rul_jax.data.unit import Audit, Change

REFERENCE_SNAPSHOTS = 20
STARTED_SNAPSHOTS = 4  # Loud ones in a row. A shock has fewer.
_VOTES = (
    6  # Snapshots before the early level is trusted, so that a knock in the first few is outvoted.
)
_STOPPED, _QUIET, _DEAD = 0.15, 0.3, 0.05  # Of the early level.
_UNEXPLAINED_START = 12.0  # The least jump that is taken for a start when no fleet says so.
_RAMP_SNAPSHOTS = 2


class Reference(NamedTuple):
    """A unit's levels in its first running snapshots."""

    early: np.ndarray  # [snapshots, channels]
    loud: int = 0  # Snapshots in a row that are far above them,
    between: int = 0  # and all that lay on the way there. Wear passes through; a start jumps.
    unexplained: bool = False  # The last start might also have been a sudden failure.


class Expected(NamedTuple):
    """What else is known of the unit."""

    floor: float  # A level under it may be a standstill. With no fleet it is 0.
    leeway: float  # How much further levels may move, as they do with duty.


class Operation(NamedTuple):
    """An entry per snapshot."""

    stopped: np.ndarray
    dead: np.ndarray  # [snapshots, channels]
    started: np.ndarray  # All that came before turns out to have been standstill.
    unexplained: np.ndarray


def init(channels: int) -> Reference:
    return Reference(np.empty((0, channels)))


def early_level(state: Reference) -> np.ndarray:
    """The lower median of each channel, or NaN."""
    ordered = np.sort(np.vstack([state.early, np.full(state.early.shape[1], np.nan)]), axis=0)
    middle = np.maximum(np.isfinite(ordered).sum(0) - 1, 0) // 2
    return ordered[middle, np.arange(ordered.shape[1])]


def update(
    state: Reference, level: np.ndarray, idle: np.ndarray, expected: Expected
) -> tuple[Reference, Operation]:
    """Judge levels [snapshots, channels], which are NaN where unknown.

    `idle` marks the snapshots at which the shaft is known to stand.
    """
    parts, start = [], 0
    while start < len(level):
        is_learning = len(state.early) < REFERENCE_SNAPSHOTS
        if is_learning:  # Up to the next snapshot that may join the early ones.
            rows = slice(start, start + 1024)
            runs = ~(_judge(state, level[rows], idle[rows], expected.leeway)[0])
            stop = start + (int(runs.argmax()) + 1 if runs.any() else len(runs))
        else:
            stop = len(level)
        state, part = _advance(state, level[start:stop], idle[start:stop], expected)
        start += len(part.stopped)
        is_undecided = 0 < state.loud < STARTED_SNAPSHOTS  # A shock, or a start.
        if (is_learning or part.started[-1]) and not (part.stopped[-1] or is_undecided):
            latest = np.where(part.dead[-1], np.nan, level[start - 1])
            state = state._replace(early=np.vstack([state.early, latest]))
        parts.append(part)
    return state, Operation(*map(np.concatenate, zip(*parts, strict=True)))


def _judge(
    state: Reference, level: np.ndarray, idle: np.ndarray, leeway: float
) -> tuple[np.ndarray, ...]:
    """Return which snapshots are stopped, which channels dead, and the least rise of the others."""
    ratio = np.where(level > 0, level / early_level(state), np.nan)
    least, most = np.fmin.reduce(ratio, axis=1), np.fmax.reduce(ratio, axis=1)
    is_trusted = len(state.early) >= _VOTES
    is_flat = np.fmax.reduce(level, axis=1) <= 0
    stopped = idle | is_flat | (is_trusted & (least * leeway < _STOPPED) & (most < _QUIET))
    dead = ((level <= 0) | (is_trusted & (ratio * leeway <= _DEAD))) & ~stopped[:, None]
    return stopped, dead, least


def _advance(
    state: Reference, level: np.ndarray, idle: np.ndarray, expected: Expected
) -> tuple[Reference, Operation]:
    """Judge snapshots by one reference, up to the first that shows the machine to have started."""
    stopped, dead, rise = _judge(state, level, idle, expected.leeway)
    floor = expected.floor
    is_plain = len(state.early) < REFERENCE_SNAPSHOTS or np.fmax.reduce(early_level(state)) < floor
    jump = 1 / _STOPPED if is_plain else np.inf if floor else _UNEXPLAINED_START
    jump *= expected.leeway
    numbers = np.arange(len(level))
    loud = numbers - np.maximum.accumulate(np.where(rise > jump, -1 - state.loud, numbers))
    between = state.between + np.cumsum((rise > 2) & (rise <= jump))
    started = (loud >= STARTED_SNAPSHOTS) & (between <= _RAMP_SNAPSHOTS)
    # A machine that falls silent again had indeed been standing.
    unexplained = state.unexplained & ~np.logical_or.accumulate(stopped)
    if not started.any():
        state = Reference(state.early, int(loud[-1]), int(between[-1]), bool(unexplained[-1]))
        return state, Operation(stopped, dead, started, unexplained)
    count = int(started.argmax()) + 1
    unexplained[count - 1] = not is_plain
    part = Operation(*(column[:count] for column in (stopped, dead, started, unexplained)))
    return Reference(state.early[:0], unexplained=not is_plain), part


def leading_standstill(audit: Audit, leeway: float) -> int:
    """Count the snapshots of a whole record that came before the machine first ran."""
    level = np.fmax.reduce(audit.level, axis=1)
    starts = np.flatnonzero((audit.change & Change.STARTED > 0) & ~audit.unexplained)
    later = level[starts[0] if len(starts) else 0 :]
    running = later[later > 0][:REFERENCE_SNAPSHOTS]
    count = int((level * leeway >= _STOPPED * np.median(running)).argmax()) if len(running) else 0
    return count if (level[:count] > 0).any() else 0
