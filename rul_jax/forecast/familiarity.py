"""Whether a unit's signal is like those that a model was trained on.

A unit is judged by its baseline, since wear is expected to take it somewhere new.
"""

from collections.abc import Sequence

import numpy as np

from rul_jax.observations import Observations
from rul_jax.signals import features
from rul_jax.training.checkpoints import State

_GAIN_MARGIN = 2.5  # Factor beyond the training units' range of baseline RMS.
_SPECTRUM_SNAPSHOTS = 8
_SEGMENT = 2048
_POINTS_PER_NEPER = 200
_LOG_FREQUENCIES = np.arange(-5.0, -0.7, 1 / _POINTS_PER_NEPER)  # Of cycles per sample.
_SHIFTS = np.arange(-140, 141)  # Up to a factor of two in speed, either way.
_SAME_SPEED = np.abs(_SHIFTS) <= 0.04 * _POINTS_PER_NEPER
_CLEAR_MATCH = 0.85  # Spectra with few tones, such as bearings', reach 0.7 at some shift by chance.


def _power(signals: np.ndarray) -> np.ndarray:
    """Sum the power spectra of [snapshots, samples], resampled at `_LOG_FREQUENCIES`."""
    length = min(_SEGMENT, signals.shape[1])
    segments = signals[:, : signals.shape[1] // length * length].reshape(-1, length).astype(float)
    power = (
        np.abs(np.fft.rfft((segments - segments.mean(1, keepdims=True)) * np.hanning(length))) ** 2
    )
    return np.interp(np.exp(_LOG_FREQUENCIES), np.fft.rfftfreq(length), power.sum(0))


def _lines(power: np.ndarray) -> np.ndarray:
    """Keep the peaks of a spectrum, as a unit vector. A change of speed shifts them along it."""
    level = np.log(power + 1e-12 * power.max() + 1e-300)
    floor = np.median(
        np.lib.stride_tricks.sliding_window_view(np.pad(level, 20, "edge"), 41), axis=1
    )
    peaks = np.maximum(level - floor - 1, 0)
    return peaks / (np.linalg.norm(peaks) + 1e-9)


def fit(fleet: Sequence[Observations]) -> State:
    log_rms = np.array([seen.baseline[-1, :, features.RMS] for seen in fleet])
    lines = [_lines(_power(seen.signal[:_SPECTRUM_SNAPSHOTS])) for seen in fleet]
    return {
        "least_log_rms": log_rms.min(0),
        "most_log_rms": log_rms.max(0),
        "lines": np.array(lines, np.float32),
    }


class Judge:
    """Gives each of one unit's snapshots a reason to distrust the model, or an empty text."""

    def __init__(self, state: State, channels: Sequence[str]) -> None:
        self._state, self._channels = state, channels
        self._first: list[np.ndarray] = []
        self._speed_note = ""

    def __call__(self, seen: Observations) -> list[str]:
        log_rms = seen.baseline[:, :, features.RMS]
        excess = log_rms - np.clip(
            log_rms, self._state["least_log_rms"], self._state["most_log_rms"]
        )
        worst = np.abs(excess).argmax(1)
        notes = []
        factors = np.exp(excess[np.arange(len(worst)), worst])
        for row, (channel, factor) in enumerate(zip(worst, factors, strict=True)):
            if len(self._first) < _SPECTRUM_SNAPSHOTS:
                self._first.append(seen.signal[row : row + 1])
                if len(self._first) == _SPECTRUM_SNAPSHOTS:
                    self._speed_note = self._compare_speed(
                        _lines(_power(np.concatenate(self._first)))
                    )
            notes.append(
                self._speed_note
                if 1 / _GAIN_MARGIN < factor < _GAIN_MARGIN
                else f"unlike the training data: channel {self._channels[channel]} starts at {factor:.2g} times "
                "the nearest training level (another gain or unit of measure?)"
            )
        return notes

    def _compare_speed(self, lines: np.ndarray) -> str:
        shifted = np.lib.stride_tricks.sliding_window_view(np.pad(lines, _SHIFTS[-1]), len(lines))
        match = (shifted @ self._state["lines"].T).max(1)
        if match.max() < _CLEAR_MATCH or match[_SAME_SPEED].max() > 0.6 * match.max():
            return ""
        ratio = np.exp(_SHIFTS[match.argmax()] / _POINTS_PER_NEPER)
        return f"unlike the training data: its tones lie at {ratio:.2f} times the usual frequencies (another speed?)"
