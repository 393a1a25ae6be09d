"""Features against SciPy, and the filters over a unit's past."""

import numpy as np
import pytest
import scipy.signal
import scipy.stats
from helpers import noise
from hypothesis import given, settings
from hypothesis import strategies as st

from rul_jax.signals import features, filters
from rul_jax.signals.windows import Rows, Windows, draw_evenly


def test_classic_features_agree_with_scipy():
    x = noise(3, 501) ** 3 + 0.3
    for row, ours in zip(x.astype(float), features.classic(x, 501), strict=True):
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
    levels = dict(
        zip(
            features.level_names(1024),
            np.exp(features.levels(tone[None, None], 1, 1024)[0, 0]),
            strict=True,
        )
    )
    loud = {name: value for name, value in levels.items() if value > 0.01}
    assert loud == pytest.approx(
        {"kurtosis": 1.5**0.5, "RMS": 3 / 2**0.5, "peak": 3, "90-128 Hz": 3 / 2**0.5}, rel=1e-3
    )


def test_filters_give_worked_values():
    rows = np.array([4.0, 8, 0, 100, 2])
    np.testing.assert_allclose(filters.Smoother(3)(rows), [4, 6, 4, 36, 34])
    np.testing.assert_allclose(filters.Baseline(3)(rows), [4, 6, 4, 4, 4])
    assert filters.Trailing(2)(rows).tolist() == [[4, 4], [4, 8], [8, 0], [0, 100], [100, 2]]


@pytest.mark.parametrize(
    "make",
    [
        lambda: filters.Smoother(4),
        lambda: filters.Baseline(6),
        lambda: filters.Trailing(3),
        filters.Trend,
    ],
)
@settings(max_examples=20, derandomize=True, deadline=None)
@given(cuts=st.sets(st.integers(1, 19)))
def test_filters_give_the_same_however_the_rows_arrive(make, cuts):
    rows, in_parts = noise(20, 2).astype(float), make()
    np.testing.assert_array_equal(
        np.concatenate([in_parts(part) for part in np.split(rows, sorted(cuts))]), make()(rows)
    )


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
