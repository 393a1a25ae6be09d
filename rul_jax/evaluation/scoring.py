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
from rul_jax.models import BASELINES, LIMIT

Figures = dict[str, Any]

COMPARED = (
    "life_rmse",
    "life_pinball",
    "late_error",
    "mae_h",
    "mae_last_tenth_h",
    "pinball_h",
    "cost",
)
_CAP_H = 125  # As is usual on C-MAPSS, where a cycle counts as an hour.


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


def _hours_figures(rows: pl.DataFrame, life_h: float) -> Figures:
    age_h, truth = rows["age_h"].to_numpy(), rows["true_rul_h"].to_numpy()
    hours = {level: rows[name].to_numpy() for name, level in QUANTILES.items()}
    fractions = {level: (h + 1e-12) / (h + age_h + 1e-12) for level, h in hours.items()}
    left, median = truth / life_h, hours[0.5]
    figures = dict(
        zip(("mae_h", "rmse_h", "score"), metrics.errors(truth, median), strict=True)
    ) | {
        "life_rmse": metrics.errors(left, rows["life_left"].to_numpy())[1],
        "life_pinball": metrics.pinball(left, fractions),
        "pinball_h": metrics.pinball(truth, hours),
        "coverage_90": np.mean((hours[0.05] <= truth) & (truth <= hours[0.95])),
        "width_90_h": np.mean(hours[0.95] - hours[0.05]),
        "alpha_lambda": metrics.alpha_lambda(truth, median),
    }
    if (late := left <= 0.1).any():
        figures["late_error"] = np.abs(left - fractions[0.5])[late].mean()
        figures["mae_last_tenth_h"] = np.abs(truth - median)[late].mean()
    if truth[-1] > 0:  # A record that was cut short is also judged by its last answer.
        figures["last_miss_h"] = median[-1] - truth[-1]
        figures["last_miss_capped_h"] = min(median[-1], _CAP_H) - min(truth[-1], _CAP_H)
        figures["last_coverage_90"] = float(hours[0.05][-1] <= truth[-1] <= hours[0.95][-1])
    else:
        figures["prognostic_horizon_h"] = metrics.prognostic_horizon_h(truth, median, life_h)
    labelled = rows.drop_nulls(["label", "output"])
    if len(labelled):
        against_label = metrics.errors(labelled["label"].to_numpy(), labelled["output"].to_numpy())
        figures |= dict(zip(("label_mae", "label_rmse", "label_score"), against_label, strict=True))
    return figures


def _unit_figures(rows: pl.DataFrame, unit: Unit, cost_ratio: float) -> Figures:
    with_hours = rows.drop_nulls("rul_h")
    figures = _hours_figures(with_hours, unit.life_h or 0.0) if len(with_hours) else {}
    if unit.failed and rows["lead_h"].null_count() < len(rows):
        is_called = (rows["state"] == alarms.REPLACE).to_numpy()
        lead_h = rows["lead_h"].fill_null(0).to_numpy()
        figures |= metrics.replacement(rows["age_h"].to_numpy(), is_called, lead_h, cost_ratio)
    return figures


def _column(by_unit: Mapping[str, Figures], name: str, cost_ratio: float) -> dict[str, float]:
    """Return one figure of each unit that has it."""
    if name != "cost":
        return {unit: figures[name] for unit, figures in by_unit.items() if name in figures}
    warned, used = (_column(by_unit, part, cost_ratio) for part in ("warned", "life_used"))
    if not warned:
        return {}
    shares = metrics.cost_shares(
        np.array([*warned.values()]), np.array([*used.values()]), cost_ratio
    )
    return dict(zip(warned, shares, strict=True))


def summarise(by_unit: Mapping[str, Figures], cost_ratio: float) -> Figures:
    """Return the means over units, and the figures that only a whole fleet has."""
    means = _means(by_unit)
    for name in ("h", "capped_h"):
        if misses := [*_column(by_unit, f"last_miss_{name}", cost_ratio).values()]:
            means[f"last_rmse_{name}"] = np.sqrt(np.mean(np.square(misses)))
    if costs := _column(by_unit, "cost", cost_ratio):
        means |= {
            "failures": len(costs),
            "notice": metrics.NOTICE,
            "cost": np.mean([*costs.values()]),
        }
    return means


def compare(
    own: Mapping[str, Figures], baseline: Mapping[str, Figures], cost_ratio: float
) -> Figures:
    """Give each figure's paired difference. It is `better` or `worse` only if its 95% interval says so."""
    found = {}
    for name in COMPARED:
        ours, theirs = (_column(by_unit, name, cost_ratio) for by_unit in (own, baseline))
        if pairs := [ours[unit] - theirs[unit] for unit in ours if unit in theirs]:
            mean, margin = metrics.paired(np.array(pairs))
            verdict = "better" if mean < -margin else "worse" if mean > margin else "unproven"
            found[name] = {"difference": mean, "margin": margin, "verdict": verdict}
    return found


def score_models(table: pl.DataFrame, units: Sequence[Unit], cost_ratio: float) -> dict[str, Any]:
    """Score each model on the held-out units whose life is known, and the first against the baselines."""
    named = {unit.name: unit for unit in units if unit.life_h}
    tested = table.filter(pl.col("unit").is_in(list(named))).drop_nulls("true_rul_h")
    scores = {}
    for (model,), rows in tested.group_by("model", maintain_order=True):
        parts = rows.group_by("unit", maintain_order=True)
        figures = {name: _unit_figures(part, named[name], cost_ratio) for (name,), part in parts}
        if not (by_unit := {name: own for name, own in figures.items() if own}):
            continue
        scores[model] = means = summarise(by_unit, cost_ratio)
        if "cost" in means:
            lives_h = np.array([named[name].life_h for name in by_unit if named[name].failed])
            means["cost_per_h"] = means["outlay"] / max(means["running_h"], 1e-12)
            fixed_age_cost = metrics.best_fixed_age_cost(lives_h, cost_ratio)
            means["cost_against_best_fixed_age"] = means["cost_per_h"] / fixed_age_cost
    for own in list(scores.values())[:1]:
        own["against"] = {
            name: compare(own["by_unit"], other["by_unit"], cost_ratio)
            for name, other in scores.items()
            if other is not own and name in (*BASELINES, LIMIT)
        }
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
    for (model,), rows in table.drop_nulls("rul_h").group_by("model", maintain_order=True):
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
