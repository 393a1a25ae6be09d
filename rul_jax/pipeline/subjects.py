"""Audited units as a fit takes them, and dealing them into folds."""

import functools
from collections.abc import Sequence
from typing import Any

import numpy as np
from ml_collections import ConfigDict

from rul_jax.data.unit import Unit
from rul_jax.forecast import lifetime
from rul_jax.method import Life, Method
from rul_jax.models import MODELS
from rul_jax.observations import Observations, Observer
from rul_jax.pipeline import labels


class Subject:
    """An audited unit, with what is measured of it once for all folds."""

    def __init__(self, unit: Unit, config: ConfigDict) -> None:
        self.unit, self._config = unit, config
        self._inputs: dict[Method, Any] = {}
        self.ending = lifetime.Ending(float(unit.age_h[-1]), unit.failed, unit.condition)

    @functools.cached_property
    def seen(self) -> Observations:
        return Observer(self._config, self.unit.layout)(
            self.unit.signals, self.unit.age_h, self.unit.usable_rows
        )

    def life(self, method: Method, label: np.ndarray | None = None) -> Life:
        if method not in self._inputs:
            self._inputs[method] = method.prepare(self._config)(self.seen)
        return Life(self._inputs[method], self.seen.age_h, *self.ending, label)

    def label(self, rise: np.ndarray, span: float) -> np.ndarray | None:
        """Return what the configured model should learn for this unit, if it learns a label."""
        if not MODELS[self._config.model.name].label:
            return None
        return labels.label(self._config.model.label, self.seen, rise, span, self.unit.life_h)


def groups(subjects: Sequence[Subject]) -> list[list[Subject]]:
    """Put units that shared a rig run together."""
    runs: dict[tuple[str, str], list[Subject]] = {}
    for subject in subjects:
        unit = subject.unit
        runs.setdefault((unit.rig_run, "" if unit.rig_run else unit.name), []).append(subject)
    return list(runs.values())


def split(subjects: Sequence[Subject], most: int, seed: int) -> list[list[Subject]]:
    """Deal the groups into at most `most` folds, failed ones first so that folds share them evenly."""
    together = groups(subjects)
    if len(together) <= most:
        return together
    shuffled = [together[i] for i in np.random.default_rng(seed).permutation(len(together))]
    shuffled.sort(key=lambda group: not has_failure(group))
    return [
        [subject for group in shuffled[fold::most] for subject in group] for fold in range(most)
    ]


def has_failure(subjects: Sequence[Subject]) -> bool:
    return any(subject.unit.failed for subject in subjects)
