"""A unit's raw signals, as a model's networks expect them."""

import dataclasses
import functools

import numpy as np

from rul_jax.data.unit import Layout, Unit
from rul_jax.signals import classic, spectra
from rul_jax.signals.windows import Rows


@dataclasses.dataclass(frozen=True)
class Waveforms:
    """Some snapshots of an audited unit. Nothing is read until it is asked for."""

    unit: Unit
    rows: np.ndarray
    layout: Layout  # The model's.
    preferred: int  # The position of the main channel.

    @property
    def working(self) -> np.ndarray:
        """[snapshots, channels]"""
        return self.unit.audited.working[self.rows]

    @functools.cached_property
    def main(self) -> np.ndarray:
        """The main channel at each snapshot: the preferred one, or else the first that works."""
        return np.where(self.working[:, self.preferred], self.preferred, self.working.argmax(1))

    @functools.cached_property
    def channels(self) -> Rows:
        """[snapshots, channels, samples] at the model's sample rate."""
        signals = self.unit.signals_like(self.layout)
        ratio = self.layout.rate_ratio(self.unit.sample_rate_hz)
        if ratio == 1:
            return Rows(signals, self.rows)
        from scipy.signal import resample  # Slow to import, and seldom needed.

        samples = round(signals.shape[2] * ratio)
        resampled = [
            resample(signals[row], samples, axis=-1).astype(np.float32) for row in self.rows
        ]
        return Rows(np.array(resampled), np.arange(len(self.rows)))

    @functools.cached_property
    def main_channel(self) -> Rows:
        """[snapshots, samples]"""
        array, index = self.channels.array, self.channels.index
        if (self.main == self.preferred).all():
            return Rows(array[:, self.preferred], index)
        return Rows(array.reshape(-1, array.shape[2]), index * array.shape[1] + self.main)

    @functools.cached_property
    def classic(self) -> np.ndarray:
        """The bearing paper's features of the main channel, [snapshots, 19]."""
        return classic.classic(self.main_channel, self.main_channel.array.shape[1]).astype(float)

    @functools.cached_property
    def spectra(self) -> np.ndarray:
        """[snapshots, channels, bands] of log amplitudes."""
        return spectra.log_spectra(self.channels)
