"""A filter that names the damaged part, and holds the overall velocity to its limits."""

from typing import NamedTuple

import numpy as np
from ml_collections import ConfigDict

from rul_jax.data import geometry
from rul_jax.data.geometry import PARTS, Geometry
from rul_jax.data.unit import SPEED, Layout, Unit
from rul_jax.forecast import naming
from rul_jax.signals import parts, shaft, velocity

_CLEAR_REPEAT = 3.5  # A line may lie anywhere, so it needs more than one at a known order.
_NO_SPEED = "no part can be named without the shaft's speed in rpm; set machine.speed_rpm"
_NO_LINES = "no part can be named: for this speed the snapshots are too short or too coarse"
_NO_VELOCITY = "the velocity limits are not applied, since the unit of measure gives no velocity"


class State(NamedTuple):
    spectra: parts.State
    named: naming.State
    geometry: Geometry
    repeat_hz: float  # The latest.
    velocities_mm_s: np.ndarray  # The last three that were known.


class Diagnosis(NamedTuple):
    """An entry per row."""

    fault: np.ndarray  # One of `PARTS`, or empty. Once given, it is never empty again.
    channel: np.ndarray  # The name of the one where the fault is strongest, or empty.
    strengths: dict[str, np.ndarray]  # By each part that has an order; NaN where it cannot be told.
    repeat_hz: np.ndarray  # The strongest repeating line if no part can be sought, or NaN.
    velocity_mm_s: np.ndarray  # NaN where the unit of measure is not known.
    over_degrading: np.ndarray  # Whether two of the last three velocities reach each limit.
    over_replace: np.ndarray
    note: np.ndarray  # What the settings ask for and the input does not allow, or empty.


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
    return State(parts.State(), naming.init(len(layout.channels)), Geometry(), np.nan, np.zeros(3))


def update(
    config: ConfigDict, state: State, part: Unit, rows: np.ndarray
) -> tuple[State, Diagnosis]:
    """Diagnose `rows`, the positions of the usable snapshots of `part`."""
    settings = config.machine
    machine = geometry.merge(settings, part.machine)
    build = Geometry() if part.signals is None else geometry.parse(machine, f"{part.name}: ")
    shaft_hz = _speed_rpm(part, machine.speed_rpm)[rows] / 60
    spectra, reading = parts.update(state.spectra, part.layout, build, part.signals, rows, shaft_hz)
    named, faults, channels = naming.update(state.named, reading, part.channels)
    strengths = {name: reading.parts.strength[:, i] for i, name in enumerate(PARTS) if build[i]}
    repeat = reading.repeat
    repeat_hz = np.where(repeat.strength > _CLEAR_REPEAT, repeat.order * reading.shaft_hz, np.nan)

    velocity_mm_s = velocity.overall_mm_s(part, rows)
    latest_mm_s, steady_mm_s = _median_of_three(state.velocities_mm_s, velocity_mm_s)
    over_replace = steady_mm_s >= (settings.replace_mm_s or np.inf)
    over_degrading = over_replace | (steady_mm_s >= (settings.degrading_mm_s or np.inf))

    note = np.full(len(rows), "", object)
    note[np.isnan(reading.parts.strength).all(1) & any(build)] = _NO_LINES
    note[~np.isnan(repeat.strength) & any(build)] = _NO_SPEED
    if (settings.replace_mm_s or settings.degrading_mm_s) and not velocity.sources(part):
        note[:] = _NO_VELOCITY
    latest_hz = float(repeat_hz[-1]) if len(rows) else state.repeat_hz
    return State(spectra, named, build, latest_hz, latest_mm_s), Diagnosis(
        faults, channels, strengths, repeat_hz, velocity_mm_s, over_degrading, over_replace, note
    )


def _speed_rpm(part: Unit, stated_rpm: float) -> np.ndarray:
    speed_rpm = np.full(len(part.age_h), float(stated_rpm))
    for columns in (part.readings, part.covariates):
        if SPEED in columns:
            speed_rpm = np.where(np.isnan(columns[SPEED]), speed_rpm, columns[SPEED])
    return np.abs(speed_rpm)


def _median_of_three(before: np.ndarray, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the last three known values, and a median per row, which ignores a single shock."""
    is_known = ~np.isnan(values)
    known = np.concatenate([before, values[is_known]])
    medians = np.median(np.lib.stride_tricks.sliding_window_view(known, 3), 1)
    return known[-3:], medians[np.cumsum(is_known)]


def spectra(state: State) -> Spectra | None:
    """Return the first envelope spectrum and the latest, on the telling channel; None for trends."""
    early, now, named = state.spectra.early, state.spectra.now, state.named
    if not now.scores.size:
        return None
    channel = named.channel if named.fault else int(now.scores.max(1).argmax())
    orders = dict(zip(PARTS, (*state.geometry.orders, state.geometry.teeth > 0), strict=True))

    def spectrum(picture: parts.Picture, found_hz: dict[str, float]) -> Spectrum:
        first_hz = {name: order * picture.shaft_hz for name, order in orders.items()} | found_hz
        marks_hz = {name: hz * shaft.HARMONICS for name, hz in first_hz.items() if hz > 0}
        strength = picture.scores[channel].astype(float)
        return Spectrum(np.arange(len(strength)) * picture.step_hz, strength, marks_hz)

    repeating = {"repeating": state.repeat_hz}
    found_hz = repeating | {named.fault: named.line_hz}
    return Spectra(channel, spectrum(early, repeating), spectrum(now, found_hz))
