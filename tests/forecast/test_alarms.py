"""States and labels."""

import numpy as np
from helpers import noise

from rul_jax.forecast import alarms
from rul_jax.observations import Observations
from rul_jax.pipeline import labels
from rul_jax.signals import filters


def trend_of(level):
    return filters.Trend()(level[:, None] + 0.03 * noise(len(level), 12))


def watch(level, chance, cost_ratio=3):
    follow, risen = (
        alarms.Watch(lead_h=10, cost_ratio=cost_ratio, run_in_h=50),
        alarms.has_risen(trend_of(level)),
    )
    return [follow(float(age_h), up, chance) for age_h, up in enumerate(risen)]


WEARING = np.maximum(np.arange(200) - 150, 0) * 0.03


def test_spikes_and_run_in_raise_no_state():
    level = 1.1 * np.exp(-np.arange(200) / 15)
    level[[3, 60, 120, 121]] += 3.4
    assert set(watch(level, chance=0.4)) == {"healthy"}


def test_degradation_is_seen_soon_and_replace_follows_the_costs():
    assert 150 < watch(WEARING, chance=0.1).index("degrading") < 165
    assert "replace" not in watch(WEARING, chance=0.1)
    assert 150 < watch(WEARING, chance=0.1, cost_ratio=10).index("replace") < 165


def test_a_likely_failure_needs_no_sign():
    assert watch(np.zeros(100), chance=0.6).index("replace") == 50


def test_the_three_labels():
    age_h = np.arange(200.0)
    seen = Observations(age_h, None, None, None, trend_of(WEARING), 0)
    np.testing.assert_allclose(labels.label("linear", seen, WEARING, 9, 199), 1 - age_h / 199)
    piecewise = labels.label("piecewise", seen, WEARING, 9, 199)
    assert piecewise[:150].min() == 1 > piecewise[165] > piecewise[-1] == 0
    np.testing.assert_allclose(
        labels.label("indicator", seen, WEARING, 9, 199), 1 - WEARING / WEARING[-1]
    )
    np.testing.assert_allclose(labels.label("indicator", seen, WEARING, 9, None), 1 - WEARING / 9)
    assert labels.label("linear", seen, WEARING, 9, None) is None
