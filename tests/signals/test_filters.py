"""The filters over a unit's past, against worked values and plain loops."""

import numpy as np
import pytest
from flax import serialization
from helpers import noise
from hypothesis import given, settings
from hypothesis import strategies as st

from rul_jax.signals import filters

FILTERS = {
    "smoother": filters.smoother(4),
    "baseline": filters.baseline(6),
    "trailing": filters.trailing(3),
    "median": filters.median(5),
    "lower_quartile": filters.lower_quartile(),
    "trend": filters.trend(),
}


def test_worked_values():
    rows = np.array([4.0, 8, 0, 100, 2])
    np.testing.assert_allclose(filters.smoother(3)(rows), [4, 6, 4, 36, 34])
    np.testing.assert_allclose(filters.baseline(3)(rows), [4, 6, 4, 4, 4])
    np.testing.assert_allclose(filters.median(3)(rows), [4, 4, 4, 8, 2])
    assert filters.trailing(2)(rows).tolist() == [[4, 4], [4, 8], [8, 0], [0, 100], [100, 2]]


def test_a_baseline_counts_each_columns_own_values():
    rows = np.array([[1, np.nan], [3, np.nan], [9, 10], [9, np.nan], [9, 20], [9, 90]])
    np.testing.assert_array_equal(
        filters.baseline(2)(rows).T, [[1, 2, 2, 2, 2, 2], [np.nan, np.nan, 10, 10, 15, 15]]
    )


def test_the_lower_quartile_is_exact_at_first_and_close_later():
    rows = np.linspace(0, 1, 5000)[:, None]
    found = filters.lower_quartile()(rows)[:, 0]
    np.testing.assert_allclose(found[:64], [np.quantile(rows[: n + 1], 0.25) for n in range(64)])
    np.testing.assert_allclose(found[64:], rows[64:, 0] / 4, rtol=0.04)


def test_the_trend_equals_its_recurrence():
    rows = noise(60).astype(float) / 10 + np.linspace(0, 1, 60)
    padded, expected, mean, slow, steps = np.r_[[rows[0]] * 4, rows], [], 0, 0, 0
    for n in range(1, 61):
        level = np.median(padded[n - 1 : n + 4])
        mean += (level - mean) / n
        slow += (level - slow) * min(1, 4 / n)
        steps += min(abs(rows[n - 1] - rows[n - 2]), 0.5) if n > 1 else 0.2
        expected.append([level, level - mean, max(level - slow, 0) / (steps / n + 0.01)])
    np.testing.assert_allclose(filters.trend()(rows[:, None])[..., 0], expected, atol=1e-9)
    late = filters.trend()(np.r_[[np.nan] * 7, rows][:, None])[..., 0]
    np.testing.assert_allclose(late, np.r_[np.zeros((7, 3)), expected], atol=1e-9)


@pytest.mark.parametrize("name", FILTERS)
@settings(max_examples=20)
@given(cuts=st.sets(st.integers(1, 149), max_size=12))
def test_a_record_cut_anywhere_and_saved_in_between_gives_the_same(name, cuts):
    rows, (init, update) = noise(150, 2).astype(float), FILTERS[name]
    rows[:9, 1] = np.nan
    state, results = init(), []
    for part in np.split(rows, sorted(cuts)):
        state, result = update(
            serialization.from_bytes(init(), serialization.to_bytes(state)), part
        )
        results.append(result)
    np.testing.assert_array_equal(np.concatenate(results), FILTERS[name](rows))
