import numpy as np
import pytest
from helpers import noise
from scipy import signal

from rul_jax.signals import spectra
from rul_jax.signals.windows import Rows


def of(x):
    return spectra.log_spectra(Rows(x, np.arange(len(x))))


def test_bands_sum_the_periodogram():
    x = noise(40, 2, 8192) + 3
    frequency, power = signal.periodogram(x.astype(float), scaling="spectrum")
    band = np.searchsorted(spectra.EDGES, 2 * frequency) - 1
    expected = np.stack([power[..., band == b].sum(-1) / 2 for b in range(63)], -1)
    np.testing.assert_allclose(of(x)[..., :63], np.log(expected) / 2, atol=0.01)


@pytest.mark.parametrize("samples", [16, 481])
@pytest.mark.parametrize("gain", [1e-25, 1e25])
def test_phase_does_not_count_and_gain_only_shifts(samples, gain):
    x = noise(2, 1, samples)
    np.testing.assert_allclose(of(gain * np.roll(x, 5, -1)), of(x) + np.log(gain), atol=1e-3)
