import numpy as np
import pytest
import scipy.signal
from helpers import noise

from rul_jax.data.unit import Unit
from rul_jax.signals import velocity

RATE_HZ = 8192
TIME_S = np.arange(8000) / RATE_HZ


def _velocity(signals, *measures):
    unit = Unit("a", signals[None], [0], RATE_HZ, "running", measures=measures)
    return velocity.overall_mm_s(unit, np.array([0]))[0]


@pytest.mark.parametrize(
    ("measure", "amplitude"),
    [("mm/s", 1), ("in/s", 1 / 25.4), ("m/s²", 0.1 * np.pi), ("g", 0.1 * np.pi / 9.80665), ("µm", 10 / np.pi)],
)  # fmt: skip
def test_one_motion_gives_one_velocity_in_any_unit_of_measure(measure, amplitude):
    inside, slow, fast = (np.sin(2 * np.pi * hz * TIME_S) for hz in (50, 3, 1500))
    signal = amplitude * (inside + slow + 5 * fast + 20)
    assert _velocity(signal[None], measure) == pytest.approx(0.5**0.5, rel=0.005)


def test_noise_agrees_with_scipys_periodogram():
    signal = noise(8000)
    hz, density = scipy.signal.periodogram(signal, RATE_HZ, "hann")
    band = (hz >= 10) & (hz <= 1000)
    expected = 1000 * np.sqrt((density[band] / (2 * np.pi * hz[band]) ** 2).sum() * hz[1])
    assert _velocity(signal[None], "m/s²") == pytest.approx(expected, rel=1e-4)


def test_the_strongest_channel_of_known_measure_counts():
    tone = np.sin(2 * np.pi * 50 * TIME_S) * 2**0.5
    signals = np.outer([1, 3, 100, np.nan], tone)
    assert _velocity(signals, "mm/s", "mm/s", "V", "mm/s") == pytest.approx(3, rel=1e-3)
    assert np.isnan(_velocity(signals))


def test_only_a_trend_tables_overall_velocities_count():
    readings = {"de": [0.1, np.nan], "velocity peak": [9, 9], "rms": [9, 9], "nde": [2, 2]}
    unit = Unit(
        "a", None, [0, 1], 0, "running", readings=readings, measures=("in/s", "mm/s", "g", "mm/s")
    )
    assert velocity.overall_mm_s(unit, np.arange(2)) == pytest.approx([2.54, 2])
