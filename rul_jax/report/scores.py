"""A run's test results in words and tables, for the page and the terminal alike."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

from tabulate import tabulate

from rul_jax.errors import listing
from rul_jax.forecast.alarms import DEGRADING, HEALTHY, REPLACE
from rul_jax.models import MODELS
from rul_jax.pipeline import results
from rul_jax.report import digits

Metrics = Mapping[str, Any]  # The content of metrics.json.

MISSED, LATE, IN_TIME = "Missed", "Called too late", "Called in time"
_FIGURES = {
    "mae_h": "Mean error, h",
    "rmse_h": "RMS error, h",
    "mae_last_tenth_h": "Mean error in the last tenth of life, h",
    "life_rmse": "RMS error in the fraction of life left",
    "late_error": "Mean error in that fraction, in the last tenth",
    "life_pinball": "Pinball loss in that fraction",
    "pinball_h": "Pinball loss, h",
    "last_rmse_h": "RMS error of a cut record's last answer, h",
    "last_rmse_capped_h": "The same with both sides capped at 125, h",
    "last_coverage_90": "Share of last answers inside the 90% interval",
    "score": "PHM2012 score (1 is best)",
    "coverage_90": "Share of time inside the 90% interval",
    "width_90_h": "Width of the 90% interval, h",
    "warned": "Share of failures called",
    "lead_h": "Lead time needed to replace a unit, h",
    "replaced_in_time": "Share of failures called",
    "life_used": "Share of life used before the call",
    "cost": "Cost per life used (1 is perfect)",
    "cost_against_best_fixed_age": "Cost against the best fixed age",
    "label_mae": "Mean error against its own label",
    "label_rmse": "RMS error against its own label",
    "label_score": "PHM2012 score against its own label",
}
_COMPARED = {
    "life_rmse": "error over the whole life",
    "late_error": "error near the end",
    "life_pinball": "pinball loss",
    "cost": "cost",
}
_CLAIMS = {
    "better": "the model beats it in",
    "worse": "the model is worse in",
    "unproven": "no clear difference in",
}


class Figure(NamedTuple):
    name: str
    title: str
    notice: str  # How early a call must come to count in it.
    values: list[str]  # A text per model.


class Call(NamedTuple):
    """How a failure was called. `grade` is the state whose colour it takes."""

    grade: str
    name: str
    text: str


def call(figures: Metrics) -> Call:
    """Judge one failed unit by its figures."""
    notice, lead = (digits.measured(figures[name]) for name in ("notice_h", "lead_h"))
    if not figures["notice_h"]:
        return Call(REPLACE, MISSED, "There was no call to replace it before then.")
    text = f"The call to replace it gave {notice} of notice; it needed {lead}."
    if not figures["replaced_in_time"]:
        return Call(DEGRADING, LATE, text)
    return Call(HEALTHY, IN_TIME, f"{text} {1 - figures['life_used']:.0%} of its life was left.")


def _described(name: str) -> str:
    meaning = MODELS[name].description if name in MODELS else ""
    return f"{name} ({meaning})" if meaning else name


def findings(metrics: Metrics) -> list[str]:
    """Say how the run's model did, misses included, and then how it compares with each baseline."""
    if not metrics["models"]:
        return ["No forecast could be tested on a held-out failure."]
    name, own = next(iter(metrics["models"].items()))
    lines = [_accuracy(name, own), _calls(own), _cost(own)]
    lines += [_against(*pair) for pair in own.get("against", {}).items()]
    return list(filter(None, [*lines, _challenge(metrics)]))


def _accuracy(name: str, own: Metrics) -> str:
    if own.get("mae_h") is None:
        return ""
    return (
        f"Tested on {digits.count(own['units'], 'unit')} that it had not seen, {name} was off by "
        f"{digits.about(own['mae_h'])} on average. Its 90% interval held "
        f"{own['coverage_90']:.0%} of the time."
    )


def _calls(own: Metrics) -> str:
    failed = {unit: f for unit, f in own["by_unit"].items() if f.get("notice_h") is not None}
    if not failed:
        return ""
    in_time, late, missed = (
        [unit for unit, figures in failed.items() if call(figures).name == name]
        for name in (IN_TIME, LATE, MISSED)
    )
    leads_h = sorted(figures["lead_h"] for figures in failed.values())
    return (
        f"Of {digits.count(len(failed), 'failure')} it called {len(in_time) or 'none'} in time "
        f"(at least {digits.interval(leads_h[0], leads_h[-1])} ahead), {_named(late)} too late, "
        f"and missed {_named(missed)}."
    )


def _named(units: list[str]) -> str:
    return f"{len(units)} ({listing(units)})" if units else "none"


def _cost(own: Metrics) -> str:
    if own.get("cost_against_best_fixed_age") is None:
        return ""
    return (
        f"Acting on its calls would have cost {own['cost_against_best_fixed_age']:.2f} times as much "
        "as replacing at the best fixed age, chosen in hindsight."
    )


def _against(baseline: str, compared: Metrics) -> str:
    known = {words: compared[name] for name, words in _COMPARED.items() if name in compared}
    if all(pair["margin"] is None for pair in known.values()):
        return f"Against {_described(baseline)}: too few units to tell."
    claims = [
        f"{claim} {', '.join(figures)}"
        for verdict, claim in _CLAIMS.items()
        if (figures := [words for words, pair in known.items() if pair["verdict"] == verdict])
    ]
    return f"Against {_described(baseline)}: {'; '.join(claims)}."


def _challenge(metrics: Metrics) -> str:
    if "challenge" not in metrics:
        return ""
    result = metrics["challenge"]
    scores = "; ".join(
        f"{name} {s['score']:.3f} ({s['score_by_recordings']:.3f} with Bearing1_4 as recorded)"
        for name, s in result["models"].items()
    )
    return f"Challenge score on {result['scored']} of the {result['of']} test bearings: {scores}."


def table(metrics: Metrics) -> list[Figure]:
    """Return each figure that some model has."""
    scores = metrics["models"].values()
    share = max((s.get("notice") or 0 for s in scores), default=0)
    notices = {
        "warned": f", {share:.0%} of life ahead" if share else ", 6 snapshots ahead",  # Format 1.
        "replaced_in_time": ", the lead time ahead",
    }
    return [
        Figure(name, title, notices.get(name, ""), _texts(name, [s.get(name) for s in scores]))
        for name, title in _FIGURES.items()
        if any(s.get(name) is not None for s in scores)
    ]


def _texts(name: str, values: list[float | None]) -> list[str]:
    """Give a row's values the same decimals: hours get three digits of the largest."""
    largest = max(abs(value or 0) for value in values)
    is_hours = name.endswith("_h") and largest
    decimals = max(2 - math.floor(math.log10(largest)), 0) if is_hours else 3
    return ["" if value is None else f"{value:,.{decimals}f}" for value in values]


def indicator(metrics: Metrics) -> str:
    scores = metrics["indicator"]
    figures = ", ".join(f"{name} {v:.2f}" for name, v in scores.items() if isinstance(v, float))
    return f"Indicator {scores['name']}: {figures or 'not scored'}."


def summary(metrics: Metrics) -> str:
    """Return the table and the sentences that end a run on the terminal."""
    lines = [results.SIMULATED] * metrics["simulated"]
    if metrics["models"]:
        rows = [[figure.name + figure.notice, *figure.values] for figure in table(metrics)]
        header = ["held-out mean", *metrics["models"]]
        align = ["left", *["right"] * len(metrics["models"])]
        lines += [tabulate(rows, header, disable_numparse=True, colalign=align), ""]
    sentences = [indicator(metrics), *findings(metrics), *metrics["notes"]]
    return "\n".join(lines + sentences)
