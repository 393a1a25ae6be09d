"""Allowing for duty. The oracle is the wear that each made-up life was given."""

import numpy as np
import pytest
from flax import serialization

from rul_jax.signals import duty
from rul_jax.signals.duty import regression

ROWS, BASELINE, NOISE = 600, 20, 0.04
AGE = np.arange(ROWS)
WEAR = (np.maximum(AGE - 300, 0) / 300) ** 2
SPEEDS = {
    "every row": lambda rng: rng.uniform(1000, 3000, ROWS),
    "warm-up": lambda rng: np.where(AGE < 50, 500, rng.uniform(1500, 3000, ROWS)),
    "shifts": lambda _: np.array([1000.0, 2000, 1500])[AGE // 70 % 3],
    "daily": lambda _: 2000 + 500 * np.sin(AGE / 24 * 2 * np.pi),
    "ramp": lambda _: np.clip(1000.0 + 20 * (AGE - 200), 1000, 2000),
    "faster while wearing": lambda _: np.where(AGE < 480, 1000.0, 2000),
    "slower while wearing": lambda _: np.where(AGE < 480, 2000.0, 1000),
    "drift and scatter": lambda rng: (1500 + 1000 * AGE / ROWS) * rng.normal(1, 0.04, ROWS),
}


def life(speed, seed=0, powers=(1, 2, 1.5)):
    rng = np.random.default_rng(seed)
    speed = SPEEDS[speed](rng) if isinstance(speed, str) else speed
    levels = np.outer(np.log(speed), powers) + rng.normal(0, 0.3, (1, 3))
    return speed[:, None], levels + WEAR[:, None] + rng.normal(0, NOISE, (ROWS, 3))


def fleet_of(speed, lives=4):
    return duty.fit([life(speed, seed) for seed in range(10, 10 + lives)], BASELINE)


def correct(covariates, levels, fleet=None):
    fleet = fleet or duty.no_fleet(covariates.shape[1], levels.shape[1])
    return duty.update(fleet, duty.init(fleet, BASELINE, True), covariates, levels)[1:]


def error(corrected, known):
    """Return the corrected rise less the true wear, as a median of nine known rows."""
    rise = corrected[known] - np.nanmedian(corrected[known][:BASELINE], axis=0, keepdims=True)
    windows = np.lib.stride_tricks.sliding_window_view(rise - WEAR[known, None], 9, axis=0)
    return np.nanmedian(windows, axis=-1)


@pytest.mark.parametrize("lives", [0, 4])
@pytest.mark.parametrize("speed", SPEEDS)
def test_what_is_left_is_the_wear(speed, lives):
    corrected, known = correct(*life(speed), fleet_of(speed, lives))
    assert known.mean() > 0.95
    assert np.abs(error(corrected, known)).max() < 0.16


@pytest.mark.parametrize("lives", [0, 4])
@pytest.mark.parametrize("speed", [1500 + 1000 * AGE / ROWS, 1500 * (1 + 0.3 * WEAR)])
def test_duty_that_creeps_with_age_or_with_wear_does_not_hide_the_wear(speed, lives):
    corrected, known = correct(*life(speed), fleet_of(speed, lives))
    assert known[-100:].all()
    assert error(corrected, known)[-100:].mean(1).min() > -0.2


@pytest.mark.parametrize("lives", [0, 4])
def test_a_new_duty_is_unknown_until_it_is_learned(lives):
    speed = np.where(AGE < 200, np.random.default_rng(1).uniform(1000, 3000, ROWS), 5000)
    corrected, known = correct(*life(speed), fleet_of("every row", lives))
    assert not known[200:203].any()
    assert known[206:].all()
    assert np.abs(error(corrected, known)).max() < 0.16


def test_a_fleet_shows_a_fault_that_comes_with_the_units_first_change_of_duty():
    covariates, levels = life(np.where(AGE < 100, 1200.0, 2800))
    corrected, known = correct(covariates, levels + (AGE >= 100)[:, None], fleet_of("every row"))
    assert known.all()
    assert error(corrected, known)[100:].min() > 0.8


def test_a_failure_that_slows_the_shaft_is_not_taken_for_duty():
    covariates, levels = life(np.where(AGE < 200, 1500.0, 1425))
    corrected, known = correct(covariates, levels + np.log(5) * (AGE >= 200)[:, None])
    assert known[206:].all()
    assert error(corrected, known)[200:].min() > np.log(2)


def test_a_resonance_is_taken_for_duty_once_it_has_come_and_gone():
    is_near = AGE // 50 % 2 == 1
    covariates, levels = life(np.where(is_near, 1425.0, 1500))
    corrected, known = correct(covariates, levels + np.log(5) * is_near[:, None])
    assert np.abs(error(corrected, known)[140:]).max() < 0.16


def test_a_fleet_of_unlike_units_teaches_nothing():
    lives = [life("every row", seed, (seed, seed, seed)) for seed in range(4)]
    assert fleet_of("every row").teaches
    assert not duty.fit(lives, BASELINE).teaches


def test_a_unit_unlike_its_fleet_learns_for_itself():
    corrected, known = correct(*life("every row", powers=(3, 0, 1)), fleet_of("every row"))
    assert (corrected - WEAR[:, None])[50:][known[50:]].std(0).max() < 1.5 * NOISE


@pytest.mark.parametrize("factor", [1e-9, 1 / 60, 1e9])
def test_units_of_measure_change_nothing(factor):
    covariates, levels = life("warm-up")
    covariates = np.hstack([covariates, np.random.default_rng(1).normal(size=(ROWS, 1))])
    expected, expected_known = correct(covariates, levels)
    corrected, known = correct(factor * covariates, levels)
    np.testing.assert_array_equal(known, expected_known)
    np.testing.assert_allclose(corrected, expected, atol=1e-6)


@pytest.mark.parametrize("lives", [0, 4])
def test_constant_collinear_and_empty_covariates_are_harmless(lives):
    def padded(seed):
        speed, levels = life("warm-up", seed)
        return np.hstack([speed, speed / 60, 0 * speed, 0 * speed + 7, np.nan * speed]), levels

    fleet = duty.fit([padded(seed) for seed in range(1, 1 + lives)], BASELINE)
    corrected, known = correct(*padded(0), fleet)
    assert known.mean() > 0.95
    assert np.abs(error(corrected, known)).max() < 0.16


@pytest.mark.parametrize("covariates", [np.zeros((ROWS, 0)), np.full((ROWS, 2), [1500, np.nan])])
def test_steady_duty_leaves_the_levels_as_they_are(covariates):
    _, levels = life(np.full(ROWS, 1500))
    corrected, known = correct(covariates, levels)
    assert known.all()
    np.testing.assert_array_equal(corrected, levels)


@pytest.mark.parametrize("lives", [0, 4])
def test_gaps_glitches_and_spikes_cost_only_their_own_rows(lives):
    covariates, levels = life("every row")
    covariates[25::10], covariates[41], covariates[52] = np.nan, 1e12, np.inf
    levels[np.random.default_rng(1).random(levels.shape) < 0.1] = np.nan
    levels[:100, 2], levels[33::50] = np.nan, 30
    corrected, known = correct(covariates, levels, fleet_of("every row", lives))
    assert not known[[41, 52, *range(25, ROWS, 10)]].any()
    assert known.mean() > 0.85
    assert np.isnan(corrected[np.isnan(levels)]).all()
    left = (corrected - WEAR[:, None])[known & (AGE > 130) & (AGE % 50 != 33)]
    assert np.nanstd(left, axis=0).max() < 1.5 * NOISE


def test_a_covariate_that_does_not_matter_may_be_missing():
    speed, levels = life("every row")
    other = np.where(AGE < 100, np.random.default_rng(1).uniform(1, 2, ROWS), np.nan)
    assert correct(np.c_[speed, other], levels)[1][100:].mean() > 0.98


@pytest.mark.parametrize("lives", [0, 4])
def test_any_cut_and_a_saved_state_give_the_same_rows(lives):
    covariates, levels = life("warm-up")
    covariates[70::17], levels[5::13, 1] = np.nan, np.nan
    fleet = fleet_of("shifts", lives)
    expected, expected_known = correct(covariates, levels, fleet)
    fleet = serialization.from_bytes(duty.no_fleet(1, 3), serialization.to_bytes(fleet))
    state = first = duty.init(fleet, BASELINE, True)
    for rows in np.split(AGE, np.sort(np.random.default_rng(0).integers(0, ROWS, 200))):
        state, corrected, known = duty.update(fleet, state, covariates[rows], levels[rows])
        state = serialization.from_bytes(first, serialization.to_bytes(state))
        np.testing.assert_array_equal(known, expected_known[rows])
        np.testing.assert_allclose(corrected, expected[rows], atol=1e-8)
    assert len(state.past.age) == 344


@pytest.mark.parametrize("seed", range(30))
def test_any_small_table_gives_finite_levels(seed):
    rng = np.random.default_rng(seed)

    def table(rows, columns):
        values = rng.choice([0, 1, -1, 1e-30, 1e30, 5, np.nan], (rows, columns))
        return np.where(rng.random((rows, columns)) < rng.random((1, columns)), values[:1], values)

    lives = [(table(rows, 2), table(rows, 3)) for rows in rng.integers(1, 120, 4)]
    corrected, known = correct(*lives[0], duty.fit(lives[1:], int(rng.integers(1, 30))))
    assert not np.isinf(corrected).any()
    assert known.shape == (len(corrected),)


def test_the_weights_are_those_of_a_dense_gaussian_process():
    rng = np.random.default_rng(0)
    terms, time = rng.normal(size=(60, 3)), np.arange(60.0)
    levels = terms @ [1.0, -2, 0.5] + 0.1 * rng.uniform(-1, 1, 60) + 0.02 * time
    (weights,), (ratio,) = (part.T for part in regression.fit(terms, levels[:, None], time))
    posteriors = []
    for walk in (1e-4, 1e-2, 0.2, 4.0):
        level = 1e8 + walk * np.minimum.outer(time, time)
        covariance = ratio * terms @ terms.T + level + np.eye(60)
        solved = np.linalg.solve(covariance, levels)
        deviance = 59 * np.log(levels @ solved) + np.linalg.slogdet(covariance)[1]
        posteriors.append((deviance, (ratio * terms.T @ solved).tolist()))
    np.testing.assert_allclose(weights, min(posteriors)[1], atol=1e-5)


@pytest.mark.real_data
@pytest.mark.parametrize(("lives", "share"), [(100, 0.97), (0, 0.9)])
def test_six_regimes_show_wear_as_clearly_as_standardising_each(real_data, lives, share):
    table = np.loadtxt(real_data / "cmapss" / "train_FD004.txt")
    sensors = 4 + np.array([2, 3, 4, 7, 8, 9, 11, 12, 13, 14, 15, 17, 20, 21])
    settings, levels = table[:, 2:5], np.log(table[:, sensors])
    regime, standard = np.searchsorted([5, 15, 22, 30, 38], settings[:, 0]), levels.copy()
    for rows in (regime == number for number in range(6)):
        standard[rows] = (levels[rows] - levels[rows].mean(0)[None]) / levels[rows].std(0)[None]
    engines = np.split(np.arange(len(table)), np.flatnonzero(np.diff(table[:, 0])) + 1)
    fleet = duty.fit([(settings[rows], levels[rows]) for rows in engines[:lives]], BASELINE)

    def clarity(x):
        return np.abs(x[-10:].mean(0) - np.median(x[:BASELINE], 0)) / x[: len(x) // 2].std(0)

    results = [correct(settings[rows], levels[rows], fleet) for rows in engines[-30:]]
    ours = np.mean([clarity(corrected[known]) for corrected, known in results])
    assert ours > share * np.mean([clarity(standard[rows]) for rows in engines[-30:]])
