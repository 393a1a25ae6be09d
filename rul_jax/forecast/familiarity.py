"""How a unit compares with those that a model was trained on.

A unit is judged by its baseline, since wear is expected to take it somewhere new. An unfamiliar
unit gets a note, and keeps all the evidence of its own past.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from rul_jax.forecast import symptoms
from rul_jax.observations import Observations

_GAIN_MARGIN = np.log(2.5)  # Beyond the training units' range of baseline levels.
_WORN_MARGIN = np.log(1.5)
_MID_LIFE = 0.2  # Of a typical life.
_SPECTRUM_SNAPSHOTS = 8
_SEGMENT = 2048
_POINTS_PER_NEPER = 200
_LOG_FREQUENCIES = np.arange(-5.0, -0.7, 1 / _POINTS_PER_NEPER)  # Of cycles per sample.
_SHIFTS = np.arange(-140, 141)  # Up to a factor of two in speed, either way.
_SAME_SPEED = np.abs(_SHIFTS) <= 0.04 * _POINTS_PER_NEPER
_CLEAR_MATCH = 0.85  # Spectra with few tones, such as bearings', reach 0.7 at some shift by chance.
_LEAST_TONES = 3  # Any single tone matches any other at some shift.


class Familiar(NamedTuple):
    """The range of the training units' baseline levels, by channel, and each unit's tones."""

    least_log_rms: np.ndarray
    most_log_rms: np.ndarray
    lines: np.ndarray | None = None


class State(NamedTuple):
    first_age_h: float = np.nan
    snapshots: int = 0
    power: np.ndarray = np.zeros(len(_LOG_FREQUENCIES))
    speed_note: str = ""


def _power(signals: np.ndarray) -> np.ndarray:
    """Return the power spectra of [snapshots, samples], resampled at `_LOG_FREQUENCIES`."""
    # SciPy's `welch` would do, but importing its package takes longer than a whole forecast.
    length = min(_SEGMENT, signals.shape[1])
    segments = signals[:, : signals.shape[1] // length * length].reshape(len(signals), -1, length)
    centred = segments - segments.mean(-1, keepdims=True, dtype=float)
    power = (np.abs(np.fft.rfft(centred * np.hanning(length))) ** 2).sum(1)
    return np.array(
        [np.interp(np.exp(_LOG_FREQUENCIES), np.fft.rfftfreq(length), p) for p in power]
    )


def _lines(power: np.ndarray) -> np.ndarray:
    """Keep the peaks of a spectrum, as a unit vector. A change of speed shifts them along it."""
    from scipy.ndimage import median_filter

    level = np.log(power + 1e-12 * power.max() + 1e-300)
    peaks = np.maximum(level - median_filter(level, 41, mode="nearest") - 1, 0)
    return peaks / (np.linalg.norm(peaks) + 1e-9)


def _baseline(seen: Observations) -> np.ndarray:
    return symptoms.channels_of(seen.features).overall(
        np.where(seen.count > 0, seen.baseline, np.nan)
    )


def fit(fleet: Sequence[Observations], has_steady_speed: bool) -> Familiar:
    levels = np.array([_baseline(seen)[-1] for seen in fleet])
    familiar = Familiar(np.fmin.reduce(levels), np.fmax.reduce(levels))
    if not (has_steady_speed and fleet[0].waveforms):
        return familiar
    lines = [_lines(_power(seen.signal[:_SPECTRUM_SNAPSHOTS]).sum(0)) for seen in fleet]
    return familiar._replace(lines=np.array(lines, np.float32))


def update(
    familiar: Familiar | None, state: State, seen: Observations, typical_life_h: float
) -> tuple[State, np.ndarray, np.ndarray]:
    """Return a note per snapshot, and `alarms.Evidence.above_fleet`."""
    level, notes = _baseline(seen), np.full(len(seen.age_h), "", object)
    above = np.zeros(level.shape)
    if familiar is None or not level.size:
        return state, notes, above
    if np.isnan(state.first_age_h):
        state = state._replace(first_age_h=float(seen.age_h[0]))
    least, most = familiar.least_log_rms[None], familiar.most_log_rms[None]
    if state.first_age_h > _MID_LIFE * typical_life_h:
        above = np.where(level > most + _WORN_MARGIN, level - (least + most) / 2, 0)
    wanted = _SPECTRUM_SNAPSHOTS - state.snapshots
    if familiar.lines is not None and wanted > 0:
        state = _with_spectra(familiar.lines, state, seen.signal[:wanted])
    notes[max(wanted - 1, 0) :] = state.speed_note
    excess = np.nan_to_num(level - np.clip(level, least, most))
    worst, names = np.abs(excess).argmax(1), symptoms.channels_of(seen.features).names
    excess = excess[np.arange(len(worst)), worst]
    for channel, size in set(zip(worst.tolist(), excess.tolist(), strict=True)):
        if abs(size) >= _GAIN_MARGIN:
            notes[(worst == channel) & (excess == size)] = (
                f"unlike the training data: channel {names[channel]} starts at {np.exp(size):.2g} "
                "times the nearest training level (another gain or unit of measure?)"
            )
    return state, notes, above


def _with_spectra(known: np.ndarray, state: State, signals: np.ndarray) -> State:
    power = sum(_power(signals), state.power)
    state = state._replace(snapshots=state.snapshots + len(signals), power=power)
    if state.snapshots < _SPECTRUM_SNAPSHOTS:
        return state
    lines = _lines(power)
    shifted = np.lib.stride_tricks.sliding_window_view(np.pad(lines, _SHIFTS[-1]), len(lines))
    match = (shifted @ known.T).max(1)
    tones = (np.diff((lines > 0.25 * lines.max()).astype(int), prepend=0) == 1).sum()
    is_shifted = match.max() >= _CLEAR_MATCH and match[_SAME_SPEED].max() <= 0.6 * match.max()
    if tones < _LEAST_TONES or not is_shifted:
        return state
    ratio = np.exp(_SHIFTS[match.argmax()] / _POINTS_PER_NEPER)
    tones_lie = f"its tones lie at {ratio:.2f} times the usual frequencies (another speed?)"
    return state._replace(speed_note=f"unlike the training data: {tones_lie}")
