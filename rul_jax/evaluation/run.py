"""A run: forecast each unit with models that never saw it, then fit on all units."""

import dataclasses
import itertools
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import polars as pl
from absl import logging
from ml_collections import ConfigDict
from tqdm import tqdm

from rul_jax.data.unit import Unit
from rul_jax.evaluation import held_out, scoring
from rul_jax.evaluation.folds import Fold, plan
from rul_jax.pipeline import networks, results
from rul_jax.pipeline.fit import allow_for_duty, fit_model
from rul_jax.pipeline.measured import measure_fleet
from rul_jax.pipeline.model import Model
from rul_jax.pipeline.saved import save_model
from rul_jax.system import processes
from rul_jax.training import side_by_side
from rul_jax.training.stages import Stages

NOTHING_HELD_OUT = (
    "All units share one rig run, so nothing can be held out and no forecast is scored. "
    "The indicator was fitted on the units that it is shown for."
)


def _fit_and_test(
    config: ConfigDict, fold: Fold, folder: Path, shared: Path | None, is_only: bool
) -> dict[str, Any]:
    """Return a fit's forecasts and notes as they can pass between processes, and save the last model."""
    training = allow_for_duty(config, fold.training)
    checkpoints, losses = folder / results.CHECKPOINTS, folder / results.TENSORBOARD
    stages = Stages(checkpoints / fold.name, shared, losses / fold.name)
    model = fit_model(config, training, stages, f"{fold.name}: ")
    tables, notes = [], list(model.notes)
    if fold.held_out:
        tested = [measured.with_duty(model.fitted.duty) for measured in fold.held_out]
        tables = [held_out.forecasts(model, measured) for measured in tested]
        tables += held_out.baseline_forecasts(config, training, tested)
        notes = [f"In evaluation: {note}" for note in notes]
    elif processes.is_leader():
        save_model(model, folder / results.MODEL)
        results.write_json(folder / results.TRAINING, networks.training_record(model))
    if is_only:
        # A forecast for a unit that the model has learned from would mislead.
        model = dataclasses.replace(model, fitted=model.fitted._replace(hours=None))
        tables = [held_out.forecasts(model, measured) for measured in training]
        notes += [NOTHING_HELD_OUT] * (config.eval.protocol != "none")
    return {"tables": [table.write_ipc(None).getvalue() for table in tables], "notes": notes}


def evaluate(
    config: ConfigDict, units: Sequence[Unit], folder: Path, shared: Path | None = None
) -> dict[str, Any]:
    """Write a run's checkpoints and result files, and return its metrics. Finished stages are reused."""
    fleet = measure_fleet(config, units)
    folds = plan(config, fleet)
    fits = folds + [Fold("all", fleet, [])] * (config.eval.final_fit or not folds)
    started, counter = time.monotonic(), itertools.count(processes.count(), processes.count())

    def fit(fold: Fold) -> dict[str, Any]:
        outcome, done = _fit_and_test(config, fold, folder, shared, not folds), next(counter)
        if done < len(fits):
            left = tqdm.format_interval((time.monotonic() - started) / done * (len(fits) - done))
            logging.info("Fit %d of %d is done; at most about %s to go.", done, len(fits), left)
        return outcome

    outcomes = side_by_side.each(fit, fits, has_parts=True)
    tables = [pl.read_ipc(table) for outcome in outcomes for table in outcome["tables"]]
    notes = [note for outcome in outcomes for note in outcome["notes"]]
    order = {unit.name: position for position, unit in enumerate(units)}
    models = list(dict.fromkeys(table["model"][0] for table in tables))
    tables.sort(key=lambda table: (models.index(table["model"][0]), order[table["unit"][0]]))
    table = pl.concat(tables, how="diagonal")
    metrics = _metrics(config, units, table, list(dict.fromkeys(notes)))
    if processes.is_leader():
        results.write_run(folder, table, metrics)
    return metrics


def score_saved(model: Model, units: Sequence[Unit]) -> tuple[pl.DataFrame, dict[str, Any]]:
    """Return a fitted model's forecasts for audited units of any data set, and their metrics."""
    table = pl.concat(held_out.forecasts_of_other_data(model, unit) for unit in units)
    metrics = _metrics(model.config, units, table, list(model.notes))
    return table, metrics | {
        "protocol": "saved_model",
        "simulated": metrics["simulated"] or model.simulated,
    }


def _metrics(
    config: ConfigDict, units: Sequence[Unit], table: pl.DataFrame, notes: list[str]
) -> dict[str, Any]:
    own = table.filter(model=config.model.name)
    summary = {
        "data": config.data.name,
        "simulated": any(unit.simulated for unit in units),
        "protocol": config.eval.protocol,
        "notes": notes,
        "models": scoring.score_models(table, units, config.forecast.cost_ratio),
        "indicator": {"name": config.health.name} | scoring.score_indicator(own, units),
    }
    if config.eval.protocol == "challenge" and config.data.name == "phm2012":
        summary["challenge"] = scoring.score_challenge(table)
    return results.jsonable(summary)
