"""A filter that names the damaged part, and holds the overall velocity to its limits.

Each part's evidence is a cumulative sum (Page's test) of how far its lines exceed `lines.ENOUGH`.
The evidence needed grows with the log of the snapshots seen, since each is a chance of a fluke, and
one snapshot gives at most half of it.
"""

from typing import NamedTuple

import numpy as np
from ml_collections import ConfigDict

from rul_jax.data import geometry
from rul_jax.data.geometry import PARTS, Geometry
from rul_jax.data.unit import SPEED, Layout, Unit
from rul_jax.signals import lines, parts, shaft, velocity

_LEAST_EVIDENCE = 2.0
_LEAD = 2.0  # By how much another part's lines must be stronger to take the name over.
_RECENT_ROWS = 8
_CLEAR_REPEAT = 3.5  # A line may lie anywhere, so it needs more than one at a known order.


class State(NamedTuple):
    spectra: parts.State
    geometry: Geometry
    measured: int  # How many snapshots have been.
    evidence: np.ndarray  # [parts]
    recent: np.ndarray  # [parts]: a fading mean of each one's strength over its threshold.
    votes: np.ndarray  # [parts, channels]: a fading sum of where each was strongest.
    fault: str
    line_hz: float  # Of the fault or, without geometry, the strongest repeating line; or NaN.
    velocities_mm_s: np.ndarray  # The last three that were known.


class Diagnosis(NamedTuple):
    """An entry per row."""

    fault: np.ndarray  # One of `PARTS`, or empty. Once given, it is never empty again.
    channel: np.ndarray  # The name of the one where the fault is strongest, or empty.
    strengths: dict[str, np.ndarray]  # By each part that has an order; NaN with no speed.
    repeat_hz: np.ndarray  # The strongest repeating line if no part can be sought, or NaN.
    velocity_mm_s: np.ndarray  # NaN where the unit of measure is not known.
    over_degrading: np.ndarray  # Whether two of the last three velocities reach each limit.
    over_replace: np.ndarray


class Spectrum(NamedTuple):
    """An envelope spectrum, in standard deviations above its noise."""

    frequency_hz: np.ndarray
    strength: np.ndarray
    marks_hz: dict[str, np.ndarray]  # The harmonics of each part, or of the `repeating` line.


class Spectra(NamedTuple):
    channel: int  # Its position.
    early: Spectrum
    now: Spectrum


def init(layout: Layout) -> State:
    evidence, recent = np.zeros((2, len(PARTS)))
    votes = np.zeros((len(PARTS), len(layout.channels)))
    return State(parts.State(), Geometry(), 0, evidence, recent, votes, "", np.nan, np.zeros(3))


def update(
    config: ConfigDict, state: State, part: Unit, rows: np.ndarray
) -> tuple[State, Diagnosis]:
    """Diagnose `rows`, the positions of the usable snapshots of `part`."""
    machine = geometry.merge(config.machine, part.machine)
    build = geometry.parse(machine, f"{part.name}: ")
    shaft_hz = _speed_rpm(part, machine.speed_rpm)[rows] / 60
    spectra, reading = parts.update(state.spectra, part.layout, build, part.signals, rows, shaft_hz)
    state = state._replace(spectra=spectra, geometry=build)
    repeat_hz = np.where(reading.repeat_strength > _CLEAR_REPEAT, reading.repeat_hz, np.nan)
    if len(rows) and not state.fault:
        state = state._replace(line_hz=float(repeat_hz[-1]))
    state, faults, channels = _name(state, reading, part.channels)
    velocity_mm_s = velocity.overall_mm_s(part, rows)
    state, steady_mm_s = _median_of_three(state, velocity_mm_s)
    strengths = {
        name: strength
        for name, strength, is_sought in zip(PARTS, reading.strength.T, build, strict=True)
        if is_sought and part.signals is not None
    }
    over_replace = steady_mm_s >= (config.machine.replace_mm_s or np.inf)
    over_degrading = over_replace | (steady_mm_s >= (config.machine.degrading_mm_s or np.inf))
    return state, Diagnosis(
        faults, channels, strengths, repeat_hz, velocity_mm_s, over_degrading, over_replace
    )


def _speed_rpm(part: Unit, stated_rpm: float) -> np.ndarray:
    speed_rpm = np.full(len(part.age_h), float(stated_rpm))
    for columns in (part.readings, part.covariates):
        if SPEED in columns:
            speed_rpm = np.where(np.isnan(columns[SPEED]), speed_rpm, columns[SPEED])
    return np.abs(speed_rpm)


def _name(
    state: State, reading: parts.Reading, channels: tuple[str, ...]
) -> tuple[State, np.ndarray, np.ndarray]:
    """Return the fault and its channel after each row."""
    excess = np.nan_to_num(reading.strength) - lines.ENOUGH
    # One part's sidebands and harmonics can fall on another's orders. Only the best gains.
    best = np.where(excess > 0, reading.total, -np.inf).argmax(1)
    excess = np.where(np.arange(len(PARTS)) == best[:, None], excess, np.minimum(excess, 0))
    # Averaged spectra repeat their noise, so each row tells less.
    steps = np.maximum(excess / np.sqrt(reading.memory[:, None]), -1)
    is_measured = ~np.isnan(reading.strength).all(1)

    counts = state.measured + np.cumsum(is_measured)
    needed = np.maximum(_LEAST_EVIDENCE, np.log2(np.maximum(counts, 1)) / 2)

    evidence, recent, votes = state.evidence, state.recent, state.votes
    fault, line_hz = state.fault, state.line_hz
    faults, places = [], []
    for row, winner in enumerate(best):
        if is_measured[row]:
            evidence = evidence + np.minimum(steps[row], needed[row] / 2)
            evidence = np.minimum(np.maximum(evidence, 0), 2 * needed[row])
            recent = recent + (excess[row] - recent) / _RECENT_ROWS
        if excess[row, winner] > 0:
            votes = votes * (1 - 1 / _RECENT_ROWS)
            votes[winner, int(reading.channel[row, winner])] += excess[row, winner]
            leads = not fault or recent[winner] > max(recent[PARTS.index(fault)] + _LEAD, 0)
            if evidence[winner] >= needed[row] and leads:
                fault = PARTS[winner]
            if fault == PARTS[winner]:
                line_hz = float(reading.line_hz[row, winner])
        faults.append(fault)
        places.append(channels[votes[PARTS.index(fault)].argmax()] if fault else "")
    state = state._replace(
        measured=state.measured + int(is_measured.sum()),
        evidence=evidence,
        recent=recent,
        votes=votes,
        fault=fault,
        line_hz=line_hz,
    )
    return state, np.array(faults, str), np.array(places, str)


def _median_of_three(state: State, velocity_mm_s: np.ndarray) -> tuple[State, np.ndarray]:
    """Ignore a single shock. A row without a velocity repeats the last median."""
    is_known = ~np.isnan(velocity_mm_s)
    known = np.concatenate([state.velocities_mm_s, velocity_mm_s[is_known]])
    medians = np.median(np.lib.stride_tricks.sliding_window_view(known, 3), 1)
    return state._replace(velocities_mm_s=known[-3:]), medians[np.cumsum(is_known)]


def spectra(state: State) -> Spectra | None:
    """Return the first envelope spectrum and the latest, on the telling channel; None for trends."""
    early, now = state.spectra.early, state.spectra.now
    if not now.scores.size:
        return None
    heights = state.votes[PARTS.index(state.fault)] if state.fault else now.scores[:, 8:].max(1)
    channel = int(heights.argmax())

    def spectrum(picture: parts.Picture) -> Spectrum:
        orders = (*state.geometry.orders, float(state.geometry.teeth > 0))
        first_hz = {
            name: order * picture.shaft_hz for name, order in zip(PARTS, orders, strict=True)
        }
        if picture is now or not picture.shaft_hz:
            first_hz[state.fault or "repeating"] = state.line_hz
        marks_hz = {name: hz * shaft.HARMONICS for name, hz in first_hz.items() if hz > 0}
        strength = picture.scores[channel].astype(float)
        return Spectrum(np.arange(len(strength)) * picture.step_hz, strength, marks_hz)

    return Spectra(channel, spectrum(early), spectrum(now))
