"""Features against SciPy, and windows."""

import numpy as np
import pytest
import scipy.signal
import scipy.stats
from helpers import noise

from rul_jax.data.unit import Layout
from rul_jax.signals import classic, levels
from rul_jax.signals.windows import Rows, Windows, draw_evenly


def test_classic_features_agree_with_scipy():
    x = noise(3, 501) ** 3 + 0.3
    for row, ours in zip(x.astype(float), classic.classic(x, 501), strict=True):
        frequency, power = (a[1:] for a in scipy.signal.periodogram(row, scaling="spectrum"))
        amplitude, size = np.sqrt(power / 2), np.abs(row)
        rms, root = scipy.stats.pmean(size, 2), scipy.stats.pmean(size, 0.5)
        centroid, square = (np.average(frequency**k, weights=amplitude) for k in (1, 2))
        expected = [
            row.mean(), size.mean(), rms, row.std(), row.var(), size.max(), np.ptp(row), root,
            scipy.stats.skew(row), scipy.stats.kurtosis(row, fisher=False), size.max() / rms,
            rms / size.mean(), size.max() / size.mean(), size.max() / root, amplitude.mean(),
            centroid, square, square**0.5, (square - centroid**2) ** 0.5,
        ]  # fmt: skip
        np.testing.assert_allclose(ours, expected, rtol=1e-4)


def test_levels_of_a_sine():
    tone = 5 + 3 * np.sin(2 * np.pi * 100 * np.arange(1024) / 1024)
    names = [feature.name for feature in levels.LEVELS.describe(Layout(("X",), 1024, 1024))]
    values = np.exp(levels.levels(tone[None, None], 1, 1024)[0, 0])
    loud = {name: value for name, value in zip(names, values, strict=True) if value > 0.01}
    assert loud == pytest.approx(
        {"X kurtosis": 1.5**0.5, "X RMS": 3 / 2**0.5, "X peak": 3, "X 90-128 Hz": 3 / 2**0.5},
        rel=1e-3,
    )


@pytest.mark.parametrize(("rate_hz", "missing"), [(512, 2), (2048, 0)])
def test_bands_keep_their_hertz_at_another_sample_rate(rate_hz, missing):
    tone = np.sin(2 * np.pi * 100 * np.arange(rate_hz) / rate_hz)
    bands = levels.levels(tone[None, None], 1, rate_hz, 1024 / rate_hz)[0, 0, 3:]
    assert levels.BAND_EDGES[np.nanargmax(bands)] * 512 == 90
    assert np.isnan(bands).sum() == missing


def test_windows_are_cut_centred_and_scaled():
    signals = noise(4, 25)
    windows = Windows(Rows(signals, np.array([1, 3])), np.array([[2.0], [3.0]]), np.zeros(1), 10, 2)
    assert len(windows) == 4
    np.testing.assert_allclose(
        windows[3:9], [3 * (signals[3, 10:20] - signals[3, 10:20].mean())], atol=1e-6
    )
    assert windows.by_snapshot(np.array([1, 3, 5, 9])).tolist() == [2, 7]


def test_equalised_windows_scale_each_band():
    low, high = (np.sin(2 * np.pi * cycles * np.arange(64) / 64) for cycles in (3, 20))
    windows = Windows(
        Rows((low + high)[None], np.array([0])), np.array([[2.0, 0.5]]), np.array([0, 0.5]), 64, 1
    )
    np.testing.assert_allclose(windows[:1], [2 * low + high / 2], atol=1e-5)


def test_short_and_long_units_are_drawn_equally_often():
    (units,) = draw_evenly(
        np.random.default_rng(0), [5, 5000], 4000, lambda unit, rows: (np.full(len(rows), unit),)
    )
    assert units[:2000].mean() == pytest.approx(0.5, abs=0.04)
