import pytest

from rul_jax.report import scores


def failure(notice_h):
    return {
        "notice_h": notice_h, "lead_h": 48.0, "replaced_in_time": float(notice_h > 48),
        "life_used": 1 - notice_h / 1000,
    }  # fmt: skip


def metrics(**verdicts):
    own = {
        "units": 3, "mae_h": 41.26, "coverage_90": 0.871, "warned": 2 / 3, "notice": 0.01,
        "by_unit": {"a": failure(120.0), "b": failure(12.0), "c": failure(0.0)},
        "against": {"ridge": {name: {"margin": 0.1, "verdict": v} for name, v in verdicts.items()}},
    }  # fmt: skip
    return {
        "simulated": False, "notes": [], "indicator": {"name": "rms", "correlation": 0.5},
        "models": {"survival": own, "ridge": {"units": 3, "mae_h": 99.0, "by_unit": {}}},
    }  # fmt: skip


def test_misses_are_counted_and_named_with_the_notice():
    text = scores.summary(metrics())
    assert "called 1 in time (at least 48 h ahead), 1 (b) too late, and missed 1 (c)" in text
    assert "warned, 1% of life ahead" in text


@pytest.mark.parametrize("verdict", ["unproven", "worse"])
def test_a_lower_mean_alone_beats_nothing(verdict):
    assert "beats" not in scores.summary(metrics(life_rmse=verdict, cost=verdict))


def test_each_figure_gets_its_own_claim():
    assert scores.findings(metrics(life_rmse="unproven", late_error="better", cost="worse"))[
        -1
    ] == (
        "Against ridge: the model beats it in error near the end; the model is worse in cost; "
        "no clear difference in error over the whole life."
    )


def test_the_figures_of_format_1_are_shown_without_a_claim():
    old = metrics()
    old["models"]["survival"] = {
        "units": 1, "mae_h": 3.0, "coverage_90": 0.9, "warned": 1.0, "by_unit": {"a": {"warned": 1.0}},
    }  # fmt: skip
    text = scores.summary(old)
    assert "warned, 6 snapshots ahead" in text
    assert "off by 3 h" in text
    assert "beats" not in text
