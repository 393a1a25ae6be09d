"""A filter that confirms a damaged part over snapshots.

Each part's evidence is a cumulative sum (Page's test) of how far its lines exceed `lines.ENOUGH`.
The evidence needed grows with the log of the snapshots seen, since each is a chance of a fluke, and
one snapshot gives at most half of it.
"""

from typing import NamedTuple

import numpy as np

from rul_jax.data.geometry import PARTS
from rul_jax.signals import lines
from rul_jax.signals.parts import Reading

_LEAST_EVIDENCE = 2.0
_LEAD = 2.0  # By how much another part's lines must be stronger to take the name over.
_RECENT_ROWS = 8


class State(NamedTuple):
    evidence: np.ndarray  # [parts]
    recent: np.ndarray  # [parts]: a fading mean of each one's strength over the threshold.
    votes: np.ndarray  # [parts, channels]: a fading sum of where each was strongest.
    snapshots: int = 0  # In which any part could be sought.
    fault: str = ""
    line_hz: float = np.nan  # Where the fault's first line was last seen.

    @property
    def channel(self) -> int:
        """The position of the one where the fault is strongest."""
        return int(self.votes[PARTS.index(self.fault)].argmax())


def init(channels: int) -> State:
    return State(np.zeros(len(PARTS)), np.zeros(len(PARTS)), np.zeros((len(PARTS), channels)))


def update(
    state: State, reading: Reading, channels: tuple[str, ...]
) -> tuple[State, np.ndarray, np.ndarray]:
    """Return the fault and its channel after each row. Both are empty until one is confirmed."""
    found = reading.parts
    is_sought = ~np.isnan(found.strength).all(1)
    excess = np.nan_to_num(found.strength) - lines.ENOUGH
    # One part's sidebands and harmonics can fall on another's orders. Only the best gains.
    best = np.where(excess > 0, found.total, -np.inf).argmax(1)
    excess = np.where(np.arange(len(PARTS)) == best[:, None], excess, np.minimum(excess, 0))
    # Averaged spectra repeat their noise, so each row tells less.
    steps = np.maximum(excess / np.sqrt(reading.memory[:, None]), -1)

    def verdict() -> tuple[str, str]:
        return state.fault, channels[state.channel] if state.fault else ""

    verdicts = [verdict()]
    for row in np.flatnonzero(is_sought):
        evidence, recent, votes, snapshots, fault, line_hz = state
        part, needed = best[row], max(_LEAST_EVIDENCE, np.log2(snapshots + 1) / 2)
        evidence = np.maximum(evidence + np.minimum(steps[row], needed / 2), 0)
        evidence = np.minimum(evidence, 2 * needed)
        recent = recent + (excess[row] - recent) / _RECENT_ROWS
        if excess[row, part] > 0:
            votes = votes * (1 - 1 / _RECENT_ROWS)
            votes[part, int(found.channel[row, part])] += excess[row, part]
            leads = not fault or recent[part] > max(recent[PARTS.index(fault)] + _LEAD, 0)
            if evidence[part] >= needed and leads:
                fault = PARTS[part]
            if fault == PARTS[part]:
                line_hz = float(found.order[row, part] * reading.shaft_hz[row])
        state = State(evidence, recent, votes, snapshots + 1, fault, line_hz)
        verdicts.append(verdict())
    faults, places = np.array(verdicts)[np.cumsum(is_sought)].T
    return state, faults, places
