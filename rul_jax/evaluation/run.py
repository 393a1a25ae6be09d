"""A run: forecast each unit with models that never saw it, then fit on all units."""

import dataclasses
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from absl import logging
from ml_collections import ConfigDict
from tqdm import tqdm

from rul_jax.config import apply_overrides
from rul_jax.data.unit import Unit
from rul_jax.errors import InputError
from rul_jax.evaluation import scoring
from rul_jax.models import AGE_ONLY
from rul_jax.pipeline import results, settings
from rul_jax.pipeline.apply import Forecaster, unit_table
from rul_jax.pipeline.fit import fit_model
from rul_jax.pipeline.model import Model, save_model
from rul_jax.pipeline.subjects import Subject, split
from rul_jax.system import processes
from rul_jax.training.stages import Stages

NOTHING_HELD_OUT = (
    "All units share one rig run, so nothing can be held out and no forecast is scored. "
    "The indicator was fitted on the units that it is shown for."
)


class Fold(NamedTuple):
    name: str
    training: list[Subject]
    held_out: list[Subject]


def plan(config: ConfigDict, subjects: Sequence[Subject]) -> list[Fold]:
    if config.eval.protocol == "none":
        return []
    if config.eval.protocol == "challenge":
        tested = [subject for subject in subjects if subject.unit.true_life_h]
        if len(tested) == len(subjects):
            raise InputError("The challenge needs the bearings of Learning_set to train on.")
        parts = [tested]
    else:
        parts = split(subjects, config.eval.max_folds, config.seed)
    folds = [
        Fold(f"fold-{i + 1:02}", [s for s in subjects if s not in part], part)
        for i, part in enumerate(parts)
    ]
    return [fold for fold in folds if fold.training]


def evaluate(
    config: ConfigDict, units: Sequence[Unit], folder: Path, shared: Path | None = None
) -> dict[str, Any]:
    """Write a run's checkpoints and result files, and return its metrics. Finished stages are reused."""
    subjects = [Subject(unit, config) for unit in units]
    folds = plan(config, subjects)
    baseline = settings.resolve(
        apply_overrides(config, {"model.name": AGE_ONLY, "health.name": "rms"})
    )
    tables: list[pl.DataFrame] = []
    notes: list[str] = []

    def fit(name: str, training: Sequence[Subject]) -> Model:
        model = fit_model(
            config, training, Stages(folder / results.CHECKPOINTS / name, shared), f"{name}: "
        )
        notes.extend(note if name == "all" else f"In evaluation: {note}" for note in model.notes)
        return model

    started = time.monotonic()
    for done, fold in enumerate(folds, 1):
        model = fit(fold.name, fold.training)
        tables += [_rows(model, subject) for subject in fold.held_out]
        if config.model.name != AGE_ONLY:
            age_only = fit_model(baseline, fold.training)
            tables += [_without(_rows(age_only, subject), "health") for subject in fold.held_out]
        left_s = (time.monotonic() - started) / done * (len(folds) + config.eval.final_fit - done)
        logging.info(
            "Fold %d of %d is done; about %s to go.", done, len(folds), tqdm.format_interval(left_s)
        )
    if config.eval.final_fit or not folds:
        model = fit("all", subjects)
        if processes.is_leader():
            save_model(model, folder / results.MODEL)
            results.write_json(folder / results.TRAINING, _training_record(model))
    if not folds:
        # A forecast for a unit that the model has learned from would mislead.
        indicator = {name: part for name, part in model.state.items() if name != "forecast"}
        model = dataclasses.replace(model, state=indicator)
        tables = [_without(_rows(model, subject), "state") for subject in subjects]
        notes += [NOTHING_HELD_OUT] * (config.eval.protocol != "none")
    order = {unit.name: position for position, unit in enumerate(units)}
    tables.sort(key=lambda table: (table["model"][0] != config.model.name, order[table["unit"][0]]))
    table = pl.concat(tables)
    metrics = _metrics(config, units, table, list(dict.fromkeys(notes)))
    if processes.is_leader():
        results.write_run(folder, table, metrics)
    return metrics


def _without(table: pl.DataFrame, *columns: str) -> pl.DataFrame:
    return table.with_columns(pl.lit(None, table.schema[name]).alias(name) for name in columns)


def _rows(model: Model, subject: Subject) -> pl.DataFrame:
    """Forecast from the observations alone, and only then add the truth."""
    unit = subject.unit
    assert unit.usable is not None
    table = unit_table(model, unit, Forecaster(model, unit.condition)(subject.seen, unit.usable))
    label = np.full(len(table), np.nan)
    known = subject.label(table["rise"].to_numpy()[unit.usable], float(model.state["span"]))
    label[unit.usable] = np.nan if known is None else known
    truth = {
        "true_rul_h": (np.nan if unit.life_h is None else unit.life_h) - unit.age_h,
        "label": label,
        "true_wear": np.full(len(table), np.nan) if unit.true_wear is None else unit.true_wear,
    }
    return table.with_columns(
        pl.Series(name, values, nan_to_null=True) for name, values in truth.items()
    )


def _training_record(model: Model) -> dict[str, Any]:
    """Collect what the report shows of the saved model."""
    indicator, members = model.state["indicator"], model.state.get("members", {})
    stages = {model.config.health.name: indicator} | {
        f"member {int(k) + 1}": m for k, m in members.items()
    }
    return {
        "curves": {name: state["curve"] for name, state in stages.items() if "curve" in state},
        "map": indicator.get("map"),
        "attention": members.get("0", {}).get("attention"),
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
    if config.eval.protocol == "challenge":
        summary["challenge"] = scoring.score_challenge(table)
    return results.jsonable(summary)
