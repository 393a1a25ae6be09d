"""Metrics against values worked by hand."""

import numpy as np
import pytest

from rul_jax.evaluation import metrics
from rul_jax.report import study_table

A = np.array


@pytest.mark.parametrize(("forecast", "score"), [(100, 1), (80, 0.5), (110, 0.25), (120, 0.0625)])
def test_phm_score_punishes_late_more_and_skips_a_truth_of_zero(forecast, score):
    assert metrics.phm_score(A([100.0, 0]), A([forecast, 5.0])) == pytest.approx(score)


def test_errors():
    assert metrics.errors(A([10.0, 10]), A([7.0, 14]))[:2] == pytest.approx((3.5, 12.5**0.5))
    assert metrics.pinball(A([10.0]), {0.25: A([6.0]), 0.75: A([12.0])}) == pytest.approx(1.5)
    assert metrics.alpha_lambda(A([10.0, 10, 10, 10]), A([8.5, 12, 7, 13])) == 0.5
    assert metrics.prognostic_horizon_h(A([10.0, 6, 3, 0]), A([10.0, 9, 4, 1]), life_h=10) == 3
    assert metrics.prognostic_horizon_h(A([10.0, 0]), A([10.0, 5]), life_h=10) == 0


def test_indicator_metrics():
    assert metrics.monotonicity(A([1.0, 2, 3, 2, 2, 5])) == pytest.approx(2 / 5)
    assert metrics.correlation(A([3.0, 1, 2]), A([1.0, 2, 3])) == pytest.approx(0.5)
    assert metrics.correlation(np.ones(3), np.arange(3.0)) == 0
    assert metrics.robustness(A([0.0, 2, 0]), width=2) == pytest.approx((1 + 2 * np.exp(-0.5)) / 3)
    assert metrics.prognosability([A([0.0, 3]), A([1.0, 5])]) == pytest.approx(
        np.exp(-(2**0.5) / 3.5)
    )
    assert metrics.trendability([np.arange(5.0), 3 * np.arange(9.0)]) == pytest.approx(1)
    assert metrics.trendability([np.arange(5.0), np.arange(9.0), A([0.0, 1, 0])]) == pytest.approx(
        0, abs=1e-9
    )


def test_replacement():
    age_h = np.arange(11.0)
    lead_h = np.full(11, 2.0)
    assert metrics.replacement(age_h, age_h >= 4, lead_h, cost_ratio=5) == {
        "warned": 1, "notice_h": 6, "life_used": 0.4, "lead_h": 2, "replaced_in_time": 1,
        "outlay": 1, "running_h": 6,
    }  # fmt: skip
    late, never = (metrics.replacement(age_h, age_h >= h, lead_h, 5) for h in (9, 11))
    assert (late["warned"], late["replaced_in_time"], late["outlay"]) == (1, 0, 5)
    assert (never["warned"], never["notice_h"], never["running_h"]) == (0, 0, 10)
    shares = metrics.cost_shares(A([1.0, 1, 0]), A([0.5, 0.9, 1]), cost_ratio=3)
    assert shares.mean() == pytest.approx(5 / 2.4)
    # At age 1 three cheap replacements buy 3 h; at age 10, one failure and two replacements buy 21 h.
    assert metrics.best_fixed_age_cost(A([1.0, 10, 10]), cost_ratio=5) == pytest.approx(7 / 21)


def test_a_study_compares_pairs_of_units():
    def run(*values):
        return {"m": np.mean(values), "by_unit": {str(i): {"m": v} for i, v in enumerate(values)}}

    first = study_table.summarise([run(1, 10, 100), run(3, 12, 102)], "m", None)
    second = study_table.summarise([run(3, 13, 104), run(3, 13, 104)], "m", first)
    assert (first.mean, first.seed_deviation) == pytest.approx((38, 2**0.5))
    assert (second.difference, second.difference_margin) == pytest.approx(
        (2, 4.3027 / 3**0.5), rel=1e-4
    )
