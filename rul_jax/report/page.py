"""report.html: one file that works offline."""

import base64
import collections
import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import jinja2
import numpy as np
import polars as pl

from rul_jax.config import flatten
from rul_jax.pipeline import results
from rul_jax.report import old_words as words
from rul_jax.report import plots, unit_plot
from rul_jax.system import files

_URGENCY = {"replace": 0, "degrading": 1, None: 2, "healthy": 3}
_FINDINGS_SHOWN = 200  # Per unit.


def write_run_report(folder: Path) -> None:
    """Write a run's page, and each plot as a file of its own."""
    table = pl.read_parquet((folder / results.DETAILS).read_bytes())
    audit, config = (results.read_json(folder / name) for name in (results.AUDIT, results.CONFIG))
    images = write_report(folder / results.REPORT, table, audit, config, run=folder)
    for name, image in images.items():
        files.write_bytes(folder / results.PLOTS / f"{name}.png", image)


def write_report(
    path: Path, table: pl.DataFrame, audit: Mapping[str, Any], config: Mapping[str, Any], run: Path,
    notes: tuple[str, ...] = (),
) -> dict[str, bytes]:  # fmt: skip
    """Write the page for a table of forecasts, and return its plots by name.

    The folder `run` supplies the model's test results and training record, where it has them.
    """
    metrics, training = _optional(run / results.METRICS), _optional(run / results.TRAINING)
    simulated = audit["simulated"] or metrics.get("simulated", False)
    model = config["model"]["name"]
    parts, images, units = table.partition_by("model", "unit", as_dict=True), {}, []
    for unit in (unit for unit in audit["units"] if (model, unit["unit"]) in parts):
        rows, name = parts[model, unit["unit"]], f"unit-{files.file_name(unit['unit'])}"
        baseline = parts.get(("age_only", unit["unit"])) if model != "age_only" else None
        # The font may lack a name's letters; the page has them.
        with warnings.catch_warnings(action="ignore"):
            images[name] = unit_plot.draw(rows, baseline, audit["sample_rate_hz"], simulated)
        last, ended = rows.row(-1, named=True), unit["outcome"] in ("failed", "removed")
        state = last["state"] if last["usable"] else None
        units.append({
            "name": unit["unit"], "image": name, "verdict": words.verdict(rows, unit["outcome"]),
            "state": unit["outcome"] if ended else state or "unknown", "rank": (ended, 0 if ended else _URGENCY[state]),
        })  # fmt: skip
    units.sort(key=lambda unit: unit["rank"])
    diagnostics = _diagnostics(table, training, simulated)
    images |= diagnostics
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("rul_jax.report", ""),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
    )
    all_notes = [*notes, *metrics.get("notes", ())]
    figures = words.figure_rows(metrics) if metrics else []
    page = environment.get_template("page.html").render(
        model=model,
        notes=list(dict.fromkeys([results.SIMULATED] * simulated + all_notes)),
        comparison=metrics and f"{words.comparison(metrics)} {words.challenge(metrics)}",
        counts=collections.Counter(unit["state"] for unit in units),
        units=units,
        models=list(metrics.get("models", ())),
        figures=[(words.FIGURES[name], values) for name, values in figures],
        diagnostics=list(diagnostics),
        images={name: base64.b64encode(image).decode() for name, image in images.items()},
        audit=audit,
        findings_shown=_FINDINGS_SHOWN,
        settings=flatten(config),
    )
    files.write_bytes(path, page.encode(errors="backslashreplace"))
    return images


def _optional(path: Path) -> Any:
    return results.read_json(path) if path.exists() else {}


def _diagnostics(
    table: pl.DataFrame, training: Mapping[str, Any], simulated: bool
) -> dict[str, bytes]:
    images, tested = {}, table.drop_nulls(["rul_h", "true_rul_h"])
    if len(tested):
        images["calibration"] = plots.calibration_plot(tested, simulated)
    if training.get("curves"):
        images["training"] = plots.training_plot(training["curves"], simulated)
    for name, draw in (("map", plots.map_plot), ("attention", plots.attention_plot)):
        if training.get(name):
            images[name] = draw(np.array(training[name], float), simulated)
    return images
