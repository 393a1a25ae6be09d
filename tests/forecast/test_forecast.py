"""The prior, and the step from a model's output to hours."""

import numpy as np
import pytest
import scipy.stats

from rul_jax.forecast import distribution
from rul_jax.forecast import prior as priors
from rul_jax.forecast.prior import Ending
from rul_jax.models import bins


def failures(*lives_h, condition=""):
    return [Ending(life_h, True, condition) for life_h in lives_h]


def prior_only(prior, *ages_h):
    return distribution.weigh(prior, np.zeros((len(ages_h), 1, 64)), np.array(ages_h, float), "")


def test_age_only_agrees_with_scipys_censored_log_normal():
    failed, censored = [40.0, 70, 90, 150, 260], [100.0, 200]
    state = priors.fit_log_normal(failures(*failed) + [Ending(h, False, "") for h in censored], 100)
    life = scipy.stats.lognorm(
        *scipy.stats.lognorm.fit(scipy.stats.CensoredData(failed, right=censored), floc=0)
    )
    for level in (0.05, 0.5, 0.95):
        expected = [life.isf(life.sf(age_h) * (1 - level)) - age_h for age_h in (0, 120)]
        np.testing.assert_allclose(prior_only(state, 0, 120).quantile_h(level), expected, rtol=0.03)


def test_the_weibull_prior_recovers_a_censored_fleet():
    rng = np.random.default_rng(0)
    lives, stops = 100 * rng.weibull(3, 600), rng.uniform(40, 160, 600)
    prior = priors.fit_weibull(
        [Ending(min(a, b), a < b, "") for a, b in zip(lives, stops, strict=True)], 80
    )
    for level in (0.25, 0.5, 0.75):
        expected = scipy.stats.weibull_min(3, scale=100).ppf(level)
        assert bins.life_quantile_h(prior, "", level) == pytest.approx(expected, rel=0.06)


def test_conditions_have_their_own_lives_and_an_unseen_one_lies_between():
    prior = priors.fit_weibull(
        failures(40, 50, 60, condition="hard") + failures(160, 200, 240, condition="mild"), 100
    )
    hard, unseen, mild = (
        bins.life_quantile_h(prior, name, 0.5) for name in ("HARD", "other", "mild")
    )
    assert 1.2 * hard < unseen < mild / 1.2
