"""Scores against values worked by hand, and verdicts against SciPy's paired test."""

import numpy as np
import polars as pl
import pytest
from scipy import stats

from rul_jax.data.unit import Unit
from rul_jax.evaluation import scoring
from rul_jax.forecast.distribution import QUANTILES


def scored(age_h, life_h, hours, called_from, outcome="failed"):
    age_h = np.array(age_h, float)
    unit = Unit("a", None, age_h, 0, outcome, readings={"rms": age_h}, true_life_h=life_h)
    table = pl.DataFrame(
        {"age_h": age_h, "true_rul_h": life_h - age_h, "life_left": np.full(len(age_h), 0.5)}
        | dict.fromkeys(QUANTILES, np.array(hours, float))
        | {"state": np.where(age_h >= called_from, "replace", "healthy")}
    ).with_columns(model=pl.lit("m"), unit=pl.lit("a"), lead_h=5.0, label=None, output=None)
    return scoring.score_models(table, [unit], 3.0)["m"]


def test_a_whole_life():
    found = scored([50, 96, 100], 100, [50, 24, 25], called_from=96)
    # The forecast fractions are 0.5, 0.2 and 0.2, where the truth is 0.5, 0.04 and 0.
    assert found["late_error"] == pytest.approx(0.18)
    assert found["life_pinball"] == pytest.approx(0.12)
    assert found["life_rmse"] == pytest.approx(np.sqrt((0.46**2 + 0.25) / 3))
    assert (found["warned"], found["replaced_in_time"], found["notice_h"]) == (1, 0, 4)
    assert found["cost"] == pytest.approx(1 / 0.96)


def test_a_cut_record_is_judged_by_its_last_answer():
    found = scored([1, 2], 202, [0, 100], called_from=9, outcome="running")
    assert (found["last_rmse_h"], found["last_rmse_capped_h"]) == (100, 25)
    assert "warned" not in found


@pytest.mark.parametrize("shift", [-1.0, -0.3, 0.0, 0.4, 1.0])
def test_a_model_is_better_only_if_the_paired_test_says_so(shift):
    rng = np.random.default_rng(0)
    theirs = rng.uniform(0, 100, 8)
    ours = theirs + shift + rng.normal(0, 0.5, 8)
    found = scoring.compare(
        *({i: {"mae_h": v} for i, v in enumerate(a)} for a in (ours, theirs)), 3
    )
    low, high = stats.ttest_rel(ours, theirs).confidence_interval()
    assert found["mae_h"]["margin"] == pytest.approx((high - low) / 2)
    assert found["mae_h"]["verdict"] == (
        "better" if high < 0 else "worse" if low > 0 else "unproven"
    )


def test_one_unit_proves_nothing():
    found = scoring.compare({"a": {"mae_h": 0.0}}, {"a": {"mae_h": 9.0}}, 3)
    assert found["mae_h"]["verdict"] == "unproven"
