import numpy as np
import pytest
from scipy import stats

from rul_jax.forecast import prior
from rul_jax.models.bins import Ending, Prior, bins_at


def fit(endings, law=prior.pooled, starts_h=None):
    starts_h = np.zeros(len(endings)) if starts_h is None else starts_h
    return law(endings, starts_h, prior.typical_life_h(endings))


@pytest.mark.parametrize("law", [stats.weibull_min(2, scale=700), stats.lognorm(0.3, scale=200)])
def test_many_censored_lives_give_their_own_law(law):
    rng = np.random.default_rng(0)
    lives = law.ppf((np.arange(600) + 0.5) / 600)
    stops = rng.uniform(0.5, 3, 600) * law.median()
    found = fit([Ending(min(a, b), a < b, "") for a, b in zip(lives, stops, strict=True)])
    for level in (0.1, 0.5, 0.9):
        assert found.life_h("", level) == pytest.approx(law.ppf(level), rel=0.07)


@pytest.mark.parametrize(
    ("fitter", "law"),
    [
        (prior.pooled, stats.weibull_min(2, scale=700)),
        (prior.log_normal, stats.lognorm(0.7, scale=550)),
    ],
)
def test_units_first_seen_in_mid_life_do_not_hide_early_failures(fitter, law):
    rng = np.random.default_rng(1)
    lives, starts = law.rvs(1500, random_state=rng), rng.uniform(200, 800, 1500)
    seen = [Ending(life, True, "") for life in lives[lives > starts]]
    assert fit(seen, fitter, starts[lives > starts]).life_h("", 0.1) == pytest.approx(
        law.ppf(0.1), rel=0.2
    )
    assert fit(seen, fitter).life_h("", 0.1) > 1.5 * law.ppf(0.1)


def lives_of(condition, life_h, shares=(0.8, 1, 1.25)):
    return [Ending(life_h * share, True, condition) for share in shares]


@pytest.mark.parametrize("ratio", [10, 1000])
def test_conditions_far_apart_keep_their_own_lives(ratio):
    found = fit(lives_of("hard", 10) + lives_of("mild", 10 * ratio))
    assert found.life_h("HARD") == pytest.approx(10, rel=0.15)
    assert found.life_h("mild") == pytest.approx(10 * ratio, rel=0.15)
    assert found.life_h("other", 0.95) > 10 * found.life_h("other", 0.05)


def test_a_condition_borrows_from_others_that_prove_alike():
    alike = [e for name in "abcdef" for e in lives_of(name, 100, (0.6, 1, 1.5))]
    apart = [e for i in range(6) for e in lives_of(str(i), 3.0**i * 6, (0.6, 1, 1.5))]
    one = [Ending(200, True, "new")]
    assert fit(alike + one).life_h("new") < 140 < 170 < fit(apart + one).life_h("new")


def test_fewer_lives_give_a_wider_answer():
    few, many = (fit(lives_of("", 100) * copies) for copies in (1, 10))
    assert few.life_h("", 0.1) < many.life_h("", 0.1) < many.life_h("", 0.9) < few.life_h("", 0.9)


def test_log_normal_matches_scipy():
    lives = np.array([80.0, 120, 150, 210, 340, 90, 400])
    failed = np.array([1, 1, 1, 1, 1, 0, 0], bool)
    data = stats.CensoredData(lives[failed], right=lives[~failed])
    law = stats.lognorm(*stats.lognorm.fit(data, floc=0))
    found = fit([Ending(a, b, "") for a, b in zip(lives, failed, strict=True)], prior.log_normal)
    for level in (0.1, 0.5, 0.9):
        assert found.life_h("", level) == pytest.approx(law.ppf(level), rel=0.01)


def test_an_expected_life_is_the_median():
    assert prior.expected(20_000).life_h("any") == pytest.approx(20_000)


@pytest.mark.parametrize(
    "endings",
    [
        [Ending(5, True, "")],
        [Ending(100, True, ""), Ending(1e-9, True, "b"), Ending(1e9, False, "c")],
        lives_of("", 100, (1, 1, 1, 1)),
    ],
)
def test_odd_fleets_give_finite_bins(endings):
    for found in (
        fit(endings),
        fit(endings, prior.log_normal),
        fit(endings, starts_h=[e[0] for e in endings]),
    ):
        assert np.isfinite(bins_at(found, "", np.array([0, 1, 100, 1e7])).log_prior).all()


def test_with_no_scale_every_fraction_is_as_likely():
    bins = bins_at(Prior(), "", np.array([3.0]))
    fractions = bins.edges_h[0] / (bins.edges_h[0] + 3)
    np.testing.assert_allclose(np.exp(bins.log_prior[0]), np.diff(fractions))
