"""Applying a fitted model to one unit, as its snapshots come."""

from typing import Any

import numpy as np
import polars as pl

from rul_jax.data.unit import Unit
from rul_jax.forecast import alarms, distribution, familiarity, lifetime
from rul_jax.health import INDICATORS
from rul_jax.method import resolve
from rul_jax.models import AGE_ONLY, MODELS
from rul_jax.observations import Observations
from rul_jax.pipeline import labels
from rul_jax.pipeline.model import Model
from rul_jax.signals import features, filters

_AGE_ONLY_RISK = 0.1  # The baseline replaces a unit at the age by which this share has failed.
_MOVED_FACTOR = 1.25

SCHEMA: dict[str, Any] = {
    **dict.fromkeys(
        ("health", "life_left", *distribution.QUANTILES, "indicator", "rise", "output"), pl.Float64
    ),
    **dict.fromkeys(("state", "moved", "warning"), pl.String),
    "bands": pl.Array(pl.Float32, len(features.BAND_EDGES)),
}


class Forecaster:
    """Gives a row of `SCHEMA` for each of a unit's snapshots. It keeps a bounded memory of the past."""

    def __init__(self, model: Model, condition: str) -> None:
        config = model.config
        self._model, self._condition = model, condition
        self._indicator = resolve(INDICATORS, config.health.name)
        self._network = resolve(MODELS, config.model.name)
        self._indicator_inputs = self._indicator.prepare(config)
        self._network_inputs = self._network.prepare(config)
        self._indicator_filter = labels.IndicatorFilter(config)
        self._output_filter = labels.output_filter(config)
        self._judge = familiarity.Judge(model.state["familiar"], model.layout.channels)
        self._watch = alarms.Watch(
            model.lead_h, config.forecast.cost_ratio, alarms.RUN_IN * model.typical_life_h
        )
        names = features.level_names(model.layout.sample_rate_hz)
        self._feature_names = [
            f"{channel} {name}" for channel in model.layout.channels for name in names
        ]
        self._last = pl.DataFrame(schema=SCHEMA).clear(1)

    def __call__(self, seen: Observations | None, usable: np.ndarray) -> pl.DataFrame:
        """Take the next snapshots. `seen` holds the usable ones; the others repeat the last row."""
        fresh = [pl.DataFrame(self._columns(seen), SCHEMA, nan_to_null=True)] if seen else []
        rows = pl.concat([self._last, *fresh])[np.cumsum(usable)]
        self._last = rows[-1]
        return rows

    def _columns(self, seen: Observations) -> dict[str, Any]:
        config, state, count = self._model.config, self._model.state, len(seen.age_h)
        values = self._indicator.predict(config, state["indicator"], self._indicator_inputs(seen))
        indicator, rise = self._indicator_filter(values)
        warnings, change = self._judge(seen), seen.levels - seen.baseline
        columns: dict[str, Any] = dict.fromkeys(SCHEMA, np.full(count, np.nan))
        columns |= {
            "health": labels.health(rise, float(state["span"])),
            "indicator": indicator,
            "rise": rise,
            "moved": self._moved(seen),
            "warning": [warning or None for warning in warnings],
            "bands": change[:, seen.main, features.FIRST_BAND :].astype(np.float32),
        }
        chances = np.zeros(count)
        if "forecast" in state:
            inputs = self._network_inputs(seen)
            members = (state["members"][name] for name in sorted(state["members"]))
            outputs = np.stack(
                [self._network.predict(config, member, inputs) for member in members], axis=1
            )
            trusted = np.array([not warning for warning in warnings])
            smooth = self._output_filter(outputs)
            left = distribution.predict(
                state["forecast"], smooth, seen.age_h, self._condition, trusted
            )
            columns |= {
                name: left.quantile_h(level) for name, level in distribution.QUANTILES.items()
            }
            columns["life_left"] = left.life_left(seen.age_h)
            if outputs.ndim == 2:
                columns["output"] = outputs.mean(1)
            chances = left.chance_within(self._model.lead_h)
        return columns | {"state": self._states(seen, chances)}

    def _states(self, seen: Observations, chances: np.ndarray) -> list[str]:
        state = self._model.state
        if self._model.config.model.name == AGE_ONLY and "forecast" in state:
            due_h = lifetime.life_quantile_h(
                state["forecast"]["prior"], self._condition, _AGE_ONLY_RISK
            )
            return [alarms.REPLACE if age_h >= due_h else alarms.HEALTHY for age_h in seen.age_h]
        return list(map(self._watch, seen.age_h, alarms.has_risen(seen.trend), chances))

    def _moved(self, seen: Observations) -> list[str | None]:
        """Name up to three features that lie furthest from the unit's baseline, with their factors."""
        change = seen.trend[:, filters.LEVEL] - seen.baseline.reshape(len(seen.age_h), -1)
        order = np.argsort(-np.abs(change), axis=1, kind="stable")[:, :3]
        factors = np.exp(np.take_along_axis(change, order, axis=1))
        return [
            "; ".join(
                f"{self._feature_names[i]} x{factor:.2f}"
                for i, factor in zip(indices, row, strict=True)
                if max(factor, 1 / factor) >= _MOVED_FACTOR
            )
            or None
            for indices, row in zip(order.tolist(), factors.tolist(), strict=True)
        ]


def unit_table(model: Model, unit: Unit, forecasts: pl.DataFrame) -> pl.DataFrame:
    """Add who and when to a unit's forecasts, and a note wherever one needs care."""
    reasons = {
        f.file: f"left out, last forecast kept: {f.message}" for f in unit.findings if f.left_out
    }
    return forecasts.with_columns(
        model=pl.lit(model.config.model.name),
        unit=pl.lit(unit.name),
        age_h=unit.age_h,
        file=pl.Series(unit.files),
        usable=pl.Series(unit.usable),
        note=pl.coalesce(
            pl.Series([reasons.get(file) for file in unit.files], dtype=pl.String), "warning"
        ),
        lead_h=pl.lit(model.lead_h),
        true_rul_h=pl.lit(None, pl.Float64),
    )
