import numpy as np
import pytest
from scipy import signal

from rul_jax.forecast import limit

SHAPES = {
    "straight": lambda f: f,
    "exponential": lambda f: np.expm1(5 * f) / np.expm1(5),
    "knee": lambda f: np.clip((f - 0.7) / 0.3, 0, None) ** 2,
}


def crossing(excess, age_h):
    return limit.update(limit.State(), excess, age_h)[1]


def record(shape, rng, rows=300):
    age_h = np.sort(rng.uniform(0, 1000, rows))
    return SHAPES[shape](age_h / 1000) - 1 + rng.normal(0, 0.02, rows), age_h


def test_a_straight_line_crosses_where_arithmetic_says():
    age_h = np.arange(200.0)
    found = crossing(0.01 * age_h - 5, age_h)
    np.testing.assert_allclose(np.exp(found.log_hours[50:]), 500 - age_h[50:], rtol=0.05)
    assert found.chance[50:].min() > 0.99


@pytest.mark.parametrize("shape", SHAPES)
def test_the_interval_covers_the_crossing_late_in_life(shape):
    rng, inside = np.random.default_rng(0), []
    for _ in range(10):
        excess, age_h = record(shape, rng)
        found, late = crossing(excess, age_h), age_h > 830
        assert found.chance[late].min() > 0.9
        assert np.median(found.deviation[late]) < 0.8
        z = (np.log(1000 - age_h) - found.log_hours) / found.deviation
        inside.append(np.mean(abs(z[late]) < 1.62))
    assert np.mean(inside) > 0.85


@pytest.mark.parametrize("drift", [0, -0.002])
@pytest.mark.parametrize("noise", [0, 0.05])
def test_a_steady_or_receding_reading_shows_no_trend(drift, noise):
    age_h = np.arange(400.0)
    excess = drift * age_h - 1 + np.random.default_rng(0).normal(0, noise, 400)
    assert np.mean(crossing(excess, age_h).chance > 0.5) < 0.03


def test_slow_wander_far_from_the_limit_is_no_trend():
    steps = np.random.default_rng(0).normal(0, 0.02, 5000)
    excess = signal.lfilter([1], [1, -0.98], steps) - 1
    assert crossing(excess, np.arange(5000.0)).is_likely[300:].mean() < 0.01


def test_one_reading_past_the_limit_is_no_crossing_but_two_are():
    excess = np.full(100, -1.0) + np.random.default_rng(0).normal(0, 0.02, 100)
    excess[[50, 98, 99]] = 1
    found = crossing(excess, np.arange(100.0))
    soon = found.chance * (np.exp(found.log_hours) < 0.1)
    assert soon[:98].max() < 0.1
    assert soon[99] == 1


def test_cutting_gaps_and_units_of_measure_change_nothing():
    rng = np.random.default_rng(2)
    excess, age_h = record("exponential", rng, 120)
    excess[rng.random(120) < 0.4] = excess[:3] = np.nan
    whole, state, parts = crossing(excess, age_h), limit.State(), []
    for rows in np.split(np.arange(120), [1, 2, 7, 8, 9, 60]):
        state, part = limit.update(state, excess[rows], age_h[rows])
        parts.append(part)
    np.testing.assert_allclose(np.concatenate(parts, axis=1), whole, atol=1e-9)
    scaled = crossing(1e4 * excess, 50 * age_h)
    np.testing.assert_allclose(scaled.log_hours[30:], whole.log_hours[30:] + np.log(50), atol=1e-6)
