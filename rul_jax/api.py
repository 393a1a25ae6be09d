"""The Python interface: fit, save, load, predict and update, from NumPy arrays."""

import dataclasses
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from absl import logging

from rul_jax.config import apply_overrides, default_config
from rul_jax.data.audit import summary
from rul_jax.data.formats.snapshot import BadFileError, Snapshot, conform
from rul_jax.data.sources.fleet import audit_fleet, require_usable
from rul_jax.data.unit import UNSTATED, Layout, Unit, positions
from rul_jax.errors import InputError, listing
from rul_jax.pipeline import results, settings
from rul_jax.pipeline.fit import fit_model
from rul_jax.pipeline.model import Model, save_model
from rul_jax.pipeline.subjects import Subject
from rul_jax.serving.predict import Tracker, open_model
from rul_jax.system import devices

_COLUMNS = [name for name in results.PREDICT_COLUMNS if name not in ("true_rul_h", "file")]


def fit(units: Sequence[Unit], overrides: Mapping[str, Any] | None = None) -> Model:
    """Audit the units and fit a model on all of them. `overrides` are settings such as `model.name`."""
    config = settings.resolve(apply_overrides(default_config(), overrides or {}))
    if not units:
        raise InputError("There are no units to fit on.")
    if unstated := [unit.name for unit in units if unit.outcome == UNSTATED]:
        raise InputError(f"The outcome of {listing(unstated)} is not known.")
    fleet = audit_fleet([_matched(unit, units[0].layout) for unit in units], config)
    require_usable(fleet)
    devices.set_up()
    model = fit_model(config, [Subject(unit, config) for unit in fleet])
    for line in [*summary.left_out_lines(fleet), *model.notes]:
        logging.warning("%s", line)
    return model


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
    tracker = Tracker(model, unit.condition, unit.wall_clock)
    return tracker(_matched(unit, model.layout))[1].select(_COLUMNS)


class LiveUnit:
    """A running unit, updated one snapshot at a time. Its forecasts equal `predict`'s."""

    def __init__(self, model: Model, name: str = "unit", condition: str = "") -> None:
        self._layout, self._name = model.layout, name
        self._tracker = Tracker(model, condition)
        self._age_h, self._count = 0.0, 0

    def update(self, snapshot: np.ndarray, age_h: float) -> dict[str, Any]:
        """Take [channels, samples] at the model's sample rate, and return its row of forecasts."""
        if age_h < self._age_h:
            raise InputError(
                f"{self._name}: the age {age_h:g} h is below the last one, {self._age_h:g} h."
            )
        part = Unit(
            self._name, np.atleast_2d(snapshot)[None], np.array([age_h]), self._layout.sample_rate_hz,
            UNSTATED, files=(f"snapshot {self._count + 1}",),
        )  # fmt: skip
        _, table = self._tracker(_matched(part, self._layout))
        self._age_h, self._count = age_h, self._count + 1
        row = table.row(0, named=True)
        return {name: row[name] for name in _COLUMNS}


def _matched(unit: Unit, layout: Layout) -> Unit:
    """Give a unit the layout's channels and length, by the rules for files."""
    if unit.layout == layout:
        return unit
    is_named = unit.channels != positions(len(unit.channels))
    # Conforming an array of channel numbers shows which channels to take, without a copy per snapshot.
    numbers = np.broadcast_to(np.arange(len(unit.channels))[:, None], unit.signals.shape[1:])
    try:
        probe = Snapshot(numbers, unit.channels * is_named, unit.sample_rate_hz)
        rows = conform(probe, layout)[:, 0]
    except BadFileError as error:
        raise InputError(f"{unit.name} does not match: {error}.") from None
    signals = unit.signals[:, :, : layout.samples]
    signals = signals if list(rows) == list(range(len(unit.channels))) else signals[:, rows]
    return dataclasses.replace(
        unit, signals=signals, channels=layout.channels, sample_rate_hz=layout.sample_rate_hz
    )
