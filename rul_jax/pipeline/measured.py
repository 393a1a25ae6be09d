"""Audited units with what is measured of them, once for all folds, and dealing them into folds."""

import dataclasses
import functools
import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np
from ml_collections import ConfigDict

from rul_jax import observations
from rul_jax.data.audit import changes
from rul_jax.data.unit import Change, Unit
from rul_jax.errors import InputError
from rul_jax.forecast.prior import Ending
from rul_jax.method import Life, Method
from rul_jax.observations import Observations, Observer

NEW_BASELINE = Change.NEW_LIFE | Change.NEW_SENSOR | Change.STARTED
_PER_SNAPSHOT = ("rows", "age_h", "levels", "baseline", "trend", "measured", "count", "duty_effect")


@dataclasses.dataclass(frozen=True, eq=False)
class MeasuredUnit:
    """A whole record. Its observations depend on a fold only through what that learned of duty."""

    unit: Unit
    observer: Observer
    covariates: np.ndarray
    levels: np.ndarray

    @property
    def ending(self) -> Ending:
        return Ending(float(self.unit.age_h[-1]), self.unit.failed, self.unit.condition)

    def with_duty(self, fleet: Any) -> "MeasuredUnit":
        if fleet is self.observer.fleet:
            return self
        return dataclasses.replace(self, observer=self.observer._replace(fleet=fleet))

    @functools.cached_property
    def _stretches(self) -> list[Observations]:
        """The observations between changes of sensor, at each of which all filters start again."""
        rows, observer, parts = self.unit.usable_rows, self.observer, []
        cuts = np.searchsorted(rows, changes.cuts(self.unit.audited.change & NEW_BASELINE))
        for start, stop in itertools.pairwise(np.unique(cuts)):
            stretch = (array[start:stop] for array in (rows, self.covariates, self.levels))
            parts.append(observer.update(observer.init(), self.unit, *stretch)[1])
        if not any(parts):
            raise InputError(f"{self.unit.name} has no snapshot whose duty is known.")
        return [part for part in parts if part]

    @functools.cached_property
    def seen(self) -> Observations:
        return self._stretches[0] if len(self._stretches) == 1 else self._joined(self._stretches)

    def _joined(self, parts: Sequence[Observations]) -> Observations:
        joined: Any = {
            name: np.concatenate([getattr(p, name) for p in parts]) for name in _PER_SNAPSHOT
        }
        rows = joined["rows"]
        return dataclasses.replace(
            parts[0],
            **joined,
            readings={name: column[rows] for name, column in self.unit.readings.items()},
            waveforms=self.observer.waveforms(self.unit, rows),
        )

    def life(self, method: Method, label: np.ndarray | None = None, indicator: Any = None) -> Life:
        prepare, parts = method.inputs(self.observer.config), []
        bounds = np.cumsum([0, *(len(seen.rows) for seen in self._stretches)])
        for seen, rows in zip(self._stretches, map(slice, bounds, bounds[1:]), strict=True):
            reading = indicator and type(indicator)(*(column[rows] for column in indicator))
            parts.append(prepare(dataclasses.replace(seen, indicator=reading)))
        if len(parts) == 1:
            inputs = parts[0]
        elif isinstance(parts[0], np.ndarray):
            inputs = np.concatenate(parts)
        else:  # Raw windows, which have no memory.
            inputs = prepare(dataclasses.replace(self.seen, indicator=indicator))
        return Life(inputs, self.seen.age_h, *self.ending, label)


def measure_fleet(config: ConfigDict, units: Sequence[Unit]) -> list[MeasuredUnit]:
    observer = Observer(config, observations.schema_of(units), None)
    return [MeasuredUnit(u, observer, *observations.measure(observer.schema, u)) for u in units]


def groups(fleet: Sequence[MeasuredUnit]) -> list[list[MeasuredUnit]]:
    """Put units that shared a rig run together."""
    runs: dict[tuple[str, str], list[MeasuredUnit]] = {}
    for measured in fleet:
        unit = measured.unit
        runs.setdefault((unit.rig_run, "" if unit.rig_run else unit.name), []).append(measured)
    return list(runs.values())


def split(fleet: Sequence[MeasuredUnit], most: int, seed: int) -> list[list[MeasuredUnit]]:
    """Deal the groups into at most `most` folds, failed ones first so that folds share them evenly."""
    together = groups(fleet)
    if len(together) <= most:
        return together
    shuffled = [together[i] for i in np.random.default_rng(seed).permutation(len(together))]
    shuffled.sort(key=lambda group: not has_failure(group))
    return [[unit for group in shuffled[fold::most] for unit in group] for fold in range(most)]


def has_failure(fleet: Sequence[MeasuredUnit]) -> bool:
    return any(measured.unit.failed for measured in fleet)
