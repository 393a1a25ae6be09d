"""The Python interface: fit, save, load, predict and update, from NumPy arrays."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from absl import logging

from rul_jax.config import apply_overrides, default_config
from rul_jax.data.audit import summary
from rul_jax.data.records import lives
from rul_jax.data.sources.fleet import audit_fleet, require_usable
from rul_jax.data.unit import UNSTATED, Event, Layout, Machine, Unit
from rul_jax.errors import InputError, listing
from rul_jax.evaluation.run import score_saved
from rul_jax.models import GENERIC
from rul_jax.pipeline import matching, results, settings
from rul_jax.pipeline.apply import Forecaster, UnitState
from rul_jax.pipeline.fit import allow_for_duty, fit_model
from rul_jax.pipeline.measured import measure_fleet
from rul_jax.pipeline.model import Model, built_in
from rul_jax.pipeline.networks import encode, network
from rul_jax.pipeline.saved import open_model, save_model
from rul_jax.system import devices

__all__ = [
    "Event", "InputError", "LiveUnit", "Machine", "Model", "Unit", "encode", "evaluate", "fit",
    "generic", "load", "network", "predict", "save",
]  # fmt: skip

_COLUMNS = [name for name in results.PREDICT_COLUMNS if name not in ("true_rul_h", "file")]


def fit(units: Sequence[Unit], overrides: Mapping[str, Any] | None = None) -> Model:
    """Audit the units and fit a model on all of them. `overrides` are settings such as `model.name`."""
    config = settings.resolve(apply_overrides(default_config(), overrides or {}))
    if not units:
        raise InputError("There are no units to fit on.")
    if unstated := [unit.name for unit in units if unit.outcome == UNSTATED]:
        raise InputError(f"The outcome of {listing(unstated)} is not known.")
    fleet = audit_fleet(_lives(units, units[0].layout), config)
    require_usable(fleet)
    devices.set_up()
    model = fit_model(config, allow_for_duty(config, measure_fleet(config, fleet)))
    for line in [*summary.left_out_lines(fleet), *model.notes]:
        logging.warning("%s", line)
    return model


def _lives(units: Sequence[Unit], layout: Layout) -> list[Unit]:
    return [life for unit in units for life in lives.split(matching.matched(unit, layout))]


def generic(like: Unit, overrides: Mapping[str, Any] | None = None) -> Model:
    """Return the built-in model, which needs no training, for units that are recorded like this one."""
    devices.set_up()
    config = apply_overrides(default_config(), {"model.name": GENERIC, **(overrides or {})})
    return built_in(settings.resolve(config), like)


def evaluate(model: Model, units: Sequence[Unit]) -> dict[str, Any]:
    """Return the metrics of a model on units that it was not fitted on."""
    fleet = audit_fleet(_lives(units, model.layout), model.config)
    return score_saved(model, fleet)[1]


def save(model: Model, folder: str | os.PathLike[str]) -> None:
    """Save a model where `load`, `predict` and `monitor` find it. An existing one is never replaced."""
    devices.set_up()
    path = Path(folder) / results.MODEL
    if path.exists():
        raise InputError(f"{folder} already holds a model.")
    save_model(model, path)


def load(folder: str | os.PathLike[str], overrides: Mapping[str, Any] | None = None) -> Model:
    """Load the model of a run folder, or one that `save` wrote."""
    devices.set_up()
    return open_model(Path(folder), overrides or {})


def predict(model: Model, unit: Unit) -> pl.DataFrame:
    """Return a forecast for each of a unit's snapshots."""
    forecaster = Forecaster(model)
    return forecaster.update(forecaster.init(unit), unit)[2].select(_COLUMNS)


class LiveUnit:
    """A running unit, updated one snapshot at a time. Its forecasts equal `predict`'s."""

    def __init__(
        self, model: Model, name: str = "unit", condition: str = "", machine: Machine | None = None
    ) -> None:
        self._forecaster, self._layout = Forecaster(model), model.layout
        self._facts: Any = {"name": name, "condition": condition, "machine": machine or Machine()}
        self._state: UnitState | None = None
        self._age_h, self._count = 0.0, 0

    def update(
        self, snapshot: np.ndarray | Mapping[str, float], age_h: float,
        covariates: Mapping[str, float] | None = None,
    ) -> dict[str, Any]:  # fmt: skip
        """Take [channels, samples] at the model's sample rate, or a row of trends. Return its forecast."""
        if age_h < self._age_h:
            raise InputError(
                f"{self._facts['name']}: the age {age_h:g} h is below the last one, {self._age_h:g} h."
            )
        is_trend = isinstance(snapshot, Mapping)
        part = Unit(
            signals=None if is_trend else np.atleast_2d(np.asarray(snapshot))[None],
            age_h=np.array([age_h]),
            sample_rate_hz=self._layout.sample_rate_hz,
            outcome=UNSTATED,
            readings=_one_row(snapshot if is_trend else None),
            covariates=_one_row(covariates),
            files=(f"snapshot {self._count + 1}",),
            **self._facts,
        )
        self._state, _, table = self._forecaster.update(
            self._state or self._forecaster.init(part), part
        )
        self._age_h, self._count = age_h, self._count + 1
        row = table.row(0, named=True)
        return {name: row[name] for name in _COLUMNS}


def _one_row(values: Any) -> dict[str, np.ndarray]:
    return {name: np.array([value], float) for name, value in (values or {}).items()}
