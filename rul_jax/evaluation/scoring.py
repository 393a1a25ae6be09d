"""Turning a run's forecasts into the content of metrics.json."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import polars as pl

from rul_jax.data.sources import phm2012
from rul_jax.data.unit import Unit
from rul_jax.evaluation import metrics
from rul_jax.forecast import alarms
from rul_jax.forecast.distribution import QUANTILES

Figures = dict[str, Any]


def _means(by_unit: Mapping[str, Figures]) -> dict[str, Any]:
    """Average each figure over the units that have it."""
    names = dict.fromkeys(name for figures in by_unit.values() for name in figures)
    known = {
        name: [f[name] for f in by_unit.values() if np.isfinite(f.get(name, np.nan))]
        for name in names
    }
    return {
        "units": len(by_unit),
        **{name: np.mean(v) for name, v in known.items() if v},
        "by_unit": by_unit,
    }


def _forecast_figures(rows: pl.DataFrame, unit: Unit, cost_ratio: float) -> Figures:
    age_h, truth, hours = (rows[name].to_numpy() for name in ("age_h", "true_rul_h", "rul_h"))
    low, high = rows["rul_h_q05"].to_numpy(), rows["rul_h_q95"].to_numpy()
    life_h = unit.life_h or 0.0
    late_misses_h = np.abs(truth - hours)[truth <= life_h / 10]
    figures = dict(zip(("mae_h", "rmse_h", "score"), metrics.errors(truth, hours), strict=True)) | {
        "life_rmse": metrics.errors(truth / life_h, rows["life_left"].to_numpy())[1],
        "mae_last_tenth_h": late_misses_h.mean() if len(late_misses_h) else np.nan,
        "pinball_h": metrics.pinball(
            truth, {level: rows[name].to_numpy() for name, level in QUANTILES.items()}
        ),
        "coverage_90": np.mean((low <= truth) & (truth <= high)),
        "width_90_h": np.mean(high - low),
        "alpha_lambda": metrics.alpha_lambda(truth, hours),
    }
    labelled = rows.drop_nulls(["label", "output"])
    if len(labelled):
        against_label = metrics.errors(labelled["label"].to_numpy(), labelled["output"].to_numpy())
        figures |= dict(zip(("label_mae", "label_rmse", "label_score"), against_label, strict=True))
    if unit.failed:
        figures["prognostic_horizon_h"] = metrics.prognostic_horizon_h(truth, hours, life_h)
        figures |= metrics.replacement(
            age_h, (rows["state"] == alarms.REPLACE).to_numpy(), rows["lead_h"][-1], cost_ratio
        )
    return figures


def score_models(table: pl.DataFrame, units: Sequence[Unit], cost_ratio: float) -> dict[str, Any]:
    """Score each model on the held-out units whose life is known."""
    named = {unit.name: unit for unit in units if unit.life_h}
    scores = {}
    tested = table.drop_nulls(["rul_h", "true_rul_h"])
    for (model,), rows in tested.group_by("model", maintain_order=True):
        parts = rows.filter(pl.col("unit").is_in(list(named))).group_by("unit", maintain_order=True)
        by_unit = {
            name: _forecast_figures(part, named[name], cost_ratio) for (name,), part in parts
        }
        scores[model] = means = _means(by_unit)
        lives_h = np.array([named[name].life_h for name in by_unit if named[name].failed])
        if len(lives_h):
            means["cost_per_h"] = means["cost"] / means["running_h"]
            fixed_age_cost = metrics.best_fixed_age_cost(lives_h, cost_ratio)
            means["cost_against_best_fixed_age"] = means["cost_per_h"] / fixed_age_cost
    return scores


def score_indicator(table: pl.DataFrame, units: Sequence[Unit]) -> dict[str, Any]:
    """Score the indicator in one model's rows."""
    by_unit, failed = {}, []
    parts = table.filter("usable").partition_by("unit", as_dict=True)
    for unit in (unit for unit in units if (unit.name,) in parts):
        curve, age_h = parts[unit.name,].select("indicator", "age_h").to_numpy().T
        by_unit[unit.name] = {
            "monotonicity": metrics.monotonicity(curve),
            "correlation": metrics.correlation(curve, age_h),
            "robustness": metrics.robustness(curve),
        }
        if unit.true_wear is not None:
            by_unit[unit.name]["wear_correlation"] = metrics.correlation(
                curve, parts[unit.name,]["true_wear"].to_numpy()
            )
        failed += [curve] * unit.failed
    if len(failed) < 2:
        return _means(by_unit)
    return {
        "trendability": metrics.trendability(failed),
        "prognosability": metrics.prognosability(failed),
    } | _means(by_unit)


def score_challenge(table: pl.DataFrame) -> dict[str, Any]:
    """Score each test bearing's last row, by the official answers and by the complete recordings."""
    scores = {}
    for (model,), rows in table.group_by("model", maintain_order=True):
        answers_s = dict(
            rows.group_by("unit", maintain_order=True).agg(pl.col("rul_h").last() * 3600).rows()
        )
        official = phm2012.CHALLENGE_ANSWERS_S
        scores[model] = {"answers_s": answers_s} | {
            name: metrics.phm_score(
                np.array([truth[unit] for unit in answers_s]),
                np.array(list(answers_s.values()), float),
            )
            for name, truth in (
                ("score", official),
                ("score_by_recordings", official | phm2012.RECORDED_ANSWERS_S),
            )
        }
    return {
        "scored": table["unit"].n_unique(),
        "of": len(phm2012.CHALLENGE_ANSWERS_S),
        "models": scores,
    }
