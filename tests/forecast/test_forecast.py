"""The prior, the forecast step, labels and states."""

import numpy as np
import pytest
import scipy.stats
from hypothesis import given, settings
from hypothesis import strategies as st

from rul_jax.forecast import distribution, lifetime
from rul_jax.forecast.lifetime import Ending


def failures(*lives_h, condition=""):
    return [Ending(life_h, True, condition) for life_h in lives_h]


def prior_only(state, *ages_h):
    return distribution.predict(state, np.zeros((len(ages_h), 1, 5)), np.array(ages_h, float), "")


def test_age_only_agrees_with_scipys_censored_log_normal():
    failed, censored = [40.0, 70, 90, 150, 260], [100.0, 200]
    state = distribution.fit_age_only(failures(*failed) + [Ending(h, False, "") for h in censored])
    life = scipy.stats.lognorm(
        *scipy.stats.lognorm.fit(scipy.stats.CensoredData(failed, right=censored), floc=0)
    )
    for level in (0.05, 0.5, 0.95):
        expected = [life.isf(life.sf(age_h) * (1 - level)) - age_h for age_h in (0, 120)]
        np.testing.assert_allclose(prior_only(state, 0, 120).quantile_h(level), expected, rtol=0.03)


def test_the_weibull_prior_recovers_a_censored_fleet():
    rng = np.random.default_rng(0)
    lives, stops = 100 * rng.weibull(3, 600), rng.uniform(40, 160, 600)
    prior = lifetime.fit_weibull(
        [Ending(min(a, b), a < b, "") for a, b in zip(lives, stops, strict=True)], 80
    )
    for level in (0.25, 0.5, 0.75):
        expected = scipy.stats.weibull_min(3, scale=100).ppf(level)
        assert lifetime.life_quantile_h(prior, "", level) == pytest.approx(expected, rel=0.06)


def test_conditions_have_their_own_lives_and_an_unseen_one_lies_between():
    prior = lifetime.fit_weibull(
        failures(40, 50, 60, condition="hard") + failures(160, 200, 240, condition="mild"), 100
    )
    hard, unseen, mild = (
        lifetime.life_quantile_h(prior, name, 0.5) for name in ("HARD", "other", "mild")
    )
    assert 1.2 * hard < unseen < mild / 1.2


def test_past_the_longest_life_the_answer_is_wide():
    left = prior_only(
        {"prior": lifetime.fit_weibull(failures(90, 100, 110), 100), "spread": 1.0}, 300
    )
    assert 0 < left.quantile_h(0.05) < 30 < 100 < left.quantile_h(0.95) < 3000


@settings(max_examples=40, derandomize=True, deadline=None)
@given(
    lives=st.lists(st.floats(1e-2, 1e5), min_size=1, max_size=5),
    age_h=st.floats(0, 1e7),
    tilt=st.lists(st.floats(-50, 50), min_size=5, max_size=5),
    spread=st.floats(0.7, 3),
)
def test_quantiles_are_ordered_and_never_negative(lives, age_h, tilt, spread):
    prior = lifetime.fit_weibull(failures(*lives), lifetime.typical_life_h(failures(*lives)))
    left = distribution.predict(
        {"prior": prior, "spread": spread}, np.array([[tilt]]), np.array([age_h]), ""
    )
    hours = np.concatenate(
        [[0], *(left.quantile_h(level) for level in distribution.QUANTILES.values())]
    )
    assert np.isfinite(hours).all()
    assert (np.diff(hours) >= 0).all()
    assert 0 <= left.life_left(np.array([age_h])) <= 1 + 1e-9
    assert left.chance_within(hours[3]) == pytest.approx(0.5)


def fitted(output):
    endings, ages = failures(60, 80, 100, 130, 170, 220), np.linspace(0, 1, 200)
    traces = [
        distribution.Trace(ages * e.end_h, output(ages, i), e, i) for i, e in enumerate(endings)
    ]
    return distribution.fit(lifetime.fit_weibull(endings, 115), traces)


def test_an_exact_label_gives_the_true_hours():
    left = distribution.predict(
        fitted(lambda used, i: 1 - used), np.array([[0.25]]), np.array([150.0]), ""
    )
    assert left.quantile_h(0.5) == pytest.approx(50, rel=0.1)


def test_a_label_that_says_nothing_leaves_the_prior():
    state = fitted(lambda used, i: np.full(len(used), 0.9))
    with_label = distribution.predict(state, np.array([[0.9]]), np.array([50.0]), "")
    del state["label"]
    np.testing.assert_allclose(with_label.cdf, prior_only(state, 50).cdf, atol=1e-9)


def test_calibration_widens_a_model_that_is_confident_and_wrong():
    assert fitted(lambda used, i: np.full((len(used), 5), 3.0 if i % 2 else -3.0))["spread"] > 1.5
    assert fitted(lambda used, i: np.zeros((len(used), 5)))["spread"] < 1.2
