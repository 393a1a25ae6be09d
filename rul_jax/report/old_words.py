"""Results in plain words and short tables."""

from collections.abc import Mapping
from typing import Any

import polars as pl
from tabulate import tabulate

from rul_jax.pipeline import results

FIGURES = {
    "mae_h": "Mean error, h",
    "rmse_h": "RMS error, h",
    "score": "PHM2012 score",
    "mae_last_tenth_h": "Mean error in the last tenth of life, h",
    "life_rmse": "RMS error in the fraction of life left",
    "pinball_h": "Pinball loss, h",
    "coverage_90": "Share of time inside the 90% interval",
    "width_90_h": "Width of the 90% interval, h",
    "warned": "Share of failures warned of",
    "life_used": "Share of life used before the warning",
    "cost_against_best_fixed_age": "Cost against the best fixed-age replacement",
    "label_mae": "Mean error against its own label",
    "label_rmse": "RMS error against its own label",
    "label_score": "PHM2012 score against its own label",
}
_STATES = {"healthy": "Healthy", "degrading": "Degrading", "replace": "Replace now"}


def hours(value: float) -> str:
    return f"{value:,.0f}" if value >= 20 else f"{value:.2g}" if value < 1 else f"{value:.1f}"


def latest(row: Mapping[str, Any]) -> str:
    """Put one row of forecasts in a sentence or two."""
    age, state = f"{hours(row['age_h'])} h", _STATES.get(row["state"], "No forecast")
    if row["note"] and row["note"].startswith("left out"):
        state = f"Not measured; last state {row['state'] or 'unknown'}"
    parts = [f"{state} (age {age})."]
    if row["rul_h"] is not None:
        low, high = hours(row["rul_h_q05"]), hours(row["rul_h_q95"])
        parts.append(f"Between {low} and {high} h left, most likely {hours(row['rul_h'])}.")
    elif row["health"] is not None:
        parts.append(f"Health {row['health']:.2f}; hours left are not known.")
    if row["moved"] and row["state"] != "healthy":
        parts.append(f"Moved most: {row['moved']}.")
    if row["note"]:
        parts.append(f"Note: {row['note']}.")
    return " ".join(parts)


def verdict(rows: pl.DataFrame, outcome: str) -> str:
    """Say how a unit stands now, or for a failed one how early the model warned."""
    last = rows.row(-1, named=True)
    if outcome != "failed":
        return "Removed before failure. " * (outcome == "removed") + latest(last)
    failure, alarms = f"Failed at {hours(last['age_h'])} h.", rows.filter(state="replace")["age_h"]
    if last["rul_h"] is None:
        return f"{failure} No forecast was tested on it."
    if alarms.is_empty():
        return f"{failure} The model never called for its replacement."
    return f"{failure} The model first called for its replacement {hours(last['age_h'] - alarms[0])} h before."


def comparison(metrics: Mapping[str, Any]) -> str:
    """Say how the run's model compares with age alone."""
    scores = metrics["models"]
    name = next(iter(scores), "age_only")
    if name == "age_only" or "age_only" not in scores:
        return "" if scores else "No forecast could be tested on a held-out failure."
    own, baseline = scores[name], scores["age_only"]
    return (
        f"Tested on {own['units']} unit{'s' * (own['units'] > 1)} that it had not seen, "
        f"{name} was off by {hours(own['mae_h'])} h on "
        f"average, and age alone by {hours(baseline['mae_h'])} h: the model did "
        f"{'better' if own['mae_h'] < baseline['mae_h'] else 'no better'}. "
        f"Its 90% interval held {own['coverage_90']:.0%} of the time."
    )


def figure_rows(metrics: Mapping[str, Any]) -> list[tuple[str, list[str]]]:
    """Return each figure that some model has, with a value per model."""
    scores = metrics["models"].values()
    return [
        (name, [f"{s[name]:.3f}" if s.get(name) is not None else "" for s in scores])
        for name in FIGURES
        if any(name in s for s in scores)
    ]


def summary(metrics: Mapping[str, Any]) -> str:
    """Return the table and notes that end a run on the terminal."""
    lines = [results.SIMULATED] * metrics["simulated"]
    if metrics["models"]:
        rows = [[name, *values] for name, values in figure_rows(metrics)]
        align = ["left", *["right"] * len(metrics["models"])]
        lines.append(
            tabulate(
                rows, ["held-out mean", *metrics["models"]], disable_numparse=True, colalign=align
            )
        )
    indicator = metrics["indicator"]
    figures = ", ".join(
        f"{name} {value:.2f}" for name, value in indicator.items() if isinstance(value, float)
    )
    lines += [f"Indicator {indicator['name']}: {figures}", comparison(metrics), challenge(metrics)]
    return "\n".join(filter(None, [*lines, *metrics["notes"]]))


def challenge(metrics: Mapping[str, Any]) -> str:
    if "challenge" not in metrics:
        return ""
    result = metrics["challenge"]
    scores = "; ".join(
        f"{name} {s['score']:.3f} ({s['score_by_recordings']:.3f} with Bearing1_4 as recorded)"
        for name, s in result["models"].items()
    )
    return f"Challenge score on {result['scored']} of the {result['of']} test bearings: {scores}."
