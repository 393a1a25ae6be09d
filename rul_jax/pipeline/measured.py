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
_PER_SNAPSHOT = ("rows", "age_h", "levels", "baseline", "trend", "measured", "count")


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
    def seen(self) -> Observations:
        rows, observer, parts = self.unit.usable_rows, self.observer, []
        cuts = np.searchsorted(rows, changes.cuts(self.unit.audited.change & NEW_BASELINE))
        for start, stop in itertools.pairwise(np.unique(cuts)):
            stretch = (array[start:stop] for array in (rows, self.covariates, self.levels))
            parts.append(observer.update(observer.init(), self.unit, *stretch)[1])
        if not (known := [part for part in parts if part]):
            raise InputError(f"{self.unit.name} has no snapshot whose duty is known.")
        return known[0] if len(known) == 1 else self._joined(known)

    def _joined(self, parts: Sequence[Observations]) -> Observations:
        joined: Any = {
            name: np.concatenate([getattr(p, name) for p in parts]) for name in _PER_SNAPSHOT
        }
        rows, effects = joined["rows"], [p.raw.duty_effect for p in parts if p.waveforms]
        return dataclasses.replace(
            parts[0],
            **joined,
            readings={name: column[rows] for name, column in self.unit.readings.items()},
            waveforms=self.observer.waveforms(
                self.unit, rows, np.concatenate(effects or [np.empty(0)])
            ),
        )

    def life(self, method: Method, label: np.ndarray | None = None, indicator: Any = None) -> Life:
        seen = dataclasses.replace(self.seen, indicator=indicator)
        return Life(method.inputs(self.observer.config)(seen), seen.age_h, *self.ending, label)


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
