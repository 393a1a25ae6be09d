"""Forecasts for units that a model has not seen, with the truth added only afterwards."""

import dataclasses
from collections.abc import Sequence

import numpy as np
import polars as pl
from ml_collections import ConfigDict

from rul_jax.config import apply_overrides
from rul_jax.data.unit import UNSTATED, Unit
from rul_jax.forecast import alarms
from rul_jax.models import BASELINES, LIMIT, MODELS
from rul_jax.pipeline import hours, labels, matching, settings
from rul_jax.pipeline.apply import Forecaster
from rul_jax.pipeline.fit_hours import fit_hours
from rul_jax.pipeline.measured import MeasuredUnit
from rul_jax.pipeline.model import Model
from rul_jax.training.stages import Stages


def forecasts_of_other_data(model: Model, unit: Unit) -> pl.DataFrame:
    forecaster = Forecaster(model)
    blind = dataclasses.replace(unit, outcome=UNSTATED, true_life_h=None, true_wear=None)
    _, table = forecaster.assess(forecaster.init(unit), matching.matched(blind, model.layout))
    return _with_truth(table, unit).with_columns(label=pl.lit(None, pl.Float64))


def forecasts(model: Model, measured: MeasuredUnit) -> pl.DataFrame:
    unit, config = measured.unit, model.config
    table = forecasts_of_other_data(model, unit)
    if not MODELS[config.model.name].label:
        return table
    label, rows = np.full(len(table), np.nan), measured.seen.rows
    known = labels.label(
        config, measured.seen, table["rise"].to_numpy()[rows], model.fitted.span, unit.life_h
    )
    label[rows] = np.nan if known is None else known
    return table.with_columns(pl.Series("label", label, nan_to_null=True))


def baseline_forecasts(
    config: ConfigDict, training: Sequence[MeasuredUnit], tested: Sequence[MeasuredUnit]
) -> list[pl.DataFrame]:
    """Fit each baseline on the same units. Its state is its own rule's alone, with no help from the alarms."""
    tables = []
    names = [*BASELINES, *[LIMIT] * bool(config.data.failure_when)]
    for name in (name for name in names if name != config.model.name):
        own = settings.resolve(
            apply_overrides(config, {"model.name": name, "model.inner_folds": 0})
        )
        nothing: list = [None] * len(training)
        fitted = fit_hours(own, training, nothing, nothing, Stages(), "", "")
        if fitted.name != name:  # It needs a failure, and there is none.
            continue
        for measured in tested:
            unit, seen = measured.unit, measured.seen
            outlook = hours.update(own, fitted, hours.init(own, fitted), seen, unit)[1]
            columns = {
                key: np.broadcast_to(v, len(seen.rows))
                for key, v in outlook._asdict().items()
                if key != "caveat"
            }
            latest = np.searchsorted(seen.rows, np.arange(len(unit.age_h)), "right") - 1
            table = pl.DataFrame(columns, nan_to_null=True)[latest.clip(0)]
            is_called = pl.col("overdue").cum_max()
            table = table.with_columns(
                model=pl.lit(name),
                unit=pl.lit(unit.name),
                age_h=unit.age_h,
                state=pl.when(is_called)
                .then(pl.lit(alarms.REPLACE))
                .otherwise(pl.lit(alarms.UNKNOWN)),
            )
            tables.append(_with_truth(table, unit))
    return tables


def _with_truth(table: pl.DataFrame, unit: Unit) -> pl.DataFrame:
    truth = {
        "true_rul_h": (np.nan if unit.life_h is None else unit.life_h) - unit.age_h,
        "true_wear": np.full(len(table), np.nan) if unit.true_wear is None else unit.true_wear,
    }
    return table.with_columns(
        pl.Series(name, values, nan_to_null=True) for name, values in truth.items()
    )
