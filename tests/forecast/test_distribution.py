"""From evidence to hours, and how far calibration trusts it."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from rul_jax.forecast import calibration, distribution, limit, prior
from rul_jax.forecast.distribution import QUANTILES, Distribution
from rul_jax.models import tilts
from rul_jax.models.bins import LOG_LIVES, Ending, Prior, bins_at, landmarks

LAW = stats.lognorm(0.5, scale=100)
KNOWN = Prior(100.0, log_survival=LAW.logsf(100 * np.exp(LOG_LIVES))[None])


def by_age(*ages_h):
    bins = bins_at(KNOWN, "", np.array(ages_h, float))
    return Distribution(bins, distribution.members(bins, np.zeros((1, 1, 1)))[:, 0])


def test_with_no_evidence_the_hours_are_those_of_the_survivors():
    left = by_age(0, 120)
    for name, level in QUANTILES.items():
        wanted = [LAW.isf(LAW.sf(age_h) * (1 - level)) - age_h for age_h in (0, 120)]
        np.testing.assert_allclose(left.quantiles_h()[name], wanted, rtol=0.02)
    assert left.chance_within(10)[1] == pytest.approx(1 - LAW.sf(130) / LAW.sf(120), rel=0.01)


def test_a_spread_of_two_doubles_a_log_normal():
    found = by_age(0).widened(2).quantiles_h()
    assert found["rul_h_q25"] == pytest.approx(stats.lognorm(1, scale=100).ppf(0.25), rel=0.02)


def test_the_lean_matches_a_random_moment_of_a_random_life():
    rng = np.random.default_rng(0)
    lives = LAW.rvs(400_000, random_state=rng)
    there = abs(rng.uniform(0, lives) - 60) < 3
    new, old = by_age(0, 60).per_life(100).quantiles_h()["rul_h"]
    assert new == pytest.approx(100, rel=0.01)
    assert old == pytest.approx(np.median(lives[there]) - 60, rel=0.05)


def test_landmarks_weigh_an_hour_the_same_however_long_the_life():
    for life_h in (20, 80):
        _, weights = landmarks(np.linspace(0, life_h, 500), 100, 64)
        assert weights.sum() / life_h == pytest.approx(0.01)


@settings(max_examples=40)
@given(
    life_h=st.sampled_from([0, 1e-2, 1e5]),
    age_h=st.floats(0, 1e7).filter(lambda age_h: not 0 < age_h < 1e-9),
    weights=st.lists(st.floats(-50, 50), min_size=3, max_size=3),
    spread=st.floats(0.7, 3),
)
def test_quantiles_are_ordered_and_never_negative(life_h, age_h, weights, spread):
    bins = bins_at(prior.expected(life_h) if life_h else Prior(), "", np.array([age_h]))
    evidence = np.array([[weights]]) @ tilts.of_fraction(bins.age_h, bins.edges_h)
    left = calibration.Calibration(spread=spread)(bins, distribution.members(bins, evidence), None)
    hours = np.concatenate([[0], *left.quantiles_h().values()])
    assert np.isfinite(hours).all()
    assert (np.diff(hours) >= 0).all()
    assert 0 <= left.life_left() <= 1 + 1e-9
    assert left.chance_within(hours[3]) == pytest.approx(0.5)


def cases(errors, stated=0.3, limit_error=None):
    """Each member misses the log of the hours left by its own deviation, and claims `stated`."""
    rng, found = np.random.default_rng(0), []
    for life_h in LAW.rvs(150, random_state=rng):
        age_h = np.linspace(0.3, 0.9, 4) * life_h
        bins = bins_at(KNOWN, "", age_h)

        def guess(error, left_h=life_h - age_h):
            return limit.Crossing(
                np.ones(4), np.log(left_h) + rng.normal(0, error, 4), np.full(4, stated), np.ones(4)
            )

        masses = np.stack([guess(error).mass(bins) for error in errors], axis=1)
        crossing = guess(limit_error) if limit_error else None
        found.append(
            calibration.Case(bins, masses, crossing, Ending(life_h, True, ""), np.full(4, 0.25))
        )
    return found


def test_the_better_member_gets_the_weight():
    assert calibration.fit(cases([1.5, 0.3, 1.5])).weights[1] > 0.9


@pytest.mark.parametrize("ratio", [0.75, 1, 1.6])
def test_the_spread_is_the_ratio_of_true_to_claimed_error(ratio):
    assert calibration.fit(cases([0.6 * ratio], 0.6)).spread == pytest.approx(ratio, rel=0.12)


def test_a_limit_keeps_its_weight_only_if_it_forecasts_well():
    assert calibration.fit(cases([1.5], limit_error=0.3)).limit_weight >= 0.9
    assert calibration.fit(cases([0.3], limit_error=1.5)).limit_weight <= 0.1
