"""Fitting every stage on a set of units, and saving and loading the result."""

import dataclasses
import functools
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from ml_collections import ConfigDict

from rul_jax import checkpoints, familiarity, files, forecast, history, labels, lifetime, states
from rul_jax.checkpoints import Progress, Stages, State
from rul_jax.config import apply_overrides, default_config, flatten
from rul_jax.data import audit
from rul_jax.data.unit import Layout, Unit
from rul_jax.errors import InputError, unknown_name
from rul_jax.health import INDICATORS
from rul_jax.method import Life, Method, Task, resolve
from rul_jax.models import MODELS
from rul_jax.observations import Observations, Observer
from rul_jax.train import Job

AGE_ONLY = "age_only"
_ENOUGH_FAILURES = 3


@dataclasses.dataclass(frozen=True)
class Model:
    """All that prediction needs.

    `state` holds `norms` for the audit, the `indicator` and its `span`, what is `familiar`, and,
    if any training unit failed, the network's `members` and the `forecast` step.
    """

    config: ConfigDict
    layout: Layout
    state: State
    notes: tuple[str, ...]  # What the training data could not tell it.
    simulated: bool

    @property
    def norms(self) -> audit.Norms:
        fitted = {name: float(value) for name, value in self.state["norms"].items()}
        return audit.Norms(**fitted)._replace(max_gap_h=self.config.data.max_gap_h)

    @property
    def typical_life_h(self) -> float:
        return (
            float(self.state["forecast"]["prior"]["scale_h"]) if "forecast" in self.state else 0.0
        )

    @property
    def lead_h(self) -> float:
        return self.config.forecast.lead_time_h or states.DEFAULT_LEAD * self.typical_life_h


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
    shuffled.sort(key=lambda group: not _has_failure(group))
    return [
        [subject for group in shuffled[fold::most] for subject in group] for fold in range(most)
    ]


def _has_failure(subjects: Sequence[Subject]) -> bool:
    return any(subject.unit.failed for subject in subjects)


def fit(
    config: ConfigDict, subjects: Sequence[Subject], stages: Stages | None = None, title: str = ""
) -> Model:
    """Fit a model on these units and nothing else. The config must be resolved."""
    stages = stages or Stages()
    units = [subject.unit for subject in subjects]
    windowing = [
        config.data[name] for name in ("main_channel", "baseline", "window", "max_windows")
    ]
    health = [
        config.health.name,
        *(config.health[s].to_dict() for s in INDICATORS[config.health.name].sections),
    ]
    key = files.digest(config.seed, [unit.fingerprint for unit in units], windowing, health)

    indicator = stages.run(
        "health", key, lambda progress: _fit_indicator(config, subjects, progress, title)
    )
    rises = [
        labels.IndicatorFilter(config)(indicator["values"][str(i)])[1] for i in range(len(units))
    ]
    span = labels.fit_span(rises, [unit.failed for unit in units])
    state = {
        "norms": audit.fleet_norms(units)._asdict(),
        "indicator": indicator["state"],
        "span": span,
        "familiar": familiarity.fit([subject.seen for subject in subjects]),
    }
    if _has_failure(subjects):
        targets = [subject.label(rise, span) for subject, rise in zip(subjects, rises, strict=True)]
        state |= _fit_forecaster(config, subjects, targets, stages, key, title)
    return Model(
        config, units[0].layout, state, _notes(subjects), any(unit.simulated for unit in units)
    )


def _fit_indicator(
    config: ConfigDict, subjects: Sequence[Subject], progress: Progress, title: str
) -> State:
    method = resolve(INDICATORS, config.health.name)
    lives = [subject.life(method) for subject in subjects]
    state = method.fit(
        Task(config, Job(f"{title}{config.health.name}", (config.seed, 0), progress), lives)
    )
    return {
        "state": state,
        "values": {
            str(i): method.predict(config, state, life.inputs) for i, life in enumerate(lives)
        },
    }


def _fit_forecaster(
    config: ConfigDict,
    subjects: Sequence[Subject],
    targets: Sequence[np.ndarray | None],
    stages: Stages,
    key: str,
    title: str,
) -> State:
    """Train a member per inner fold, and fit the forecast step on what each says of the units it lacked."""
    name, entry = config.model.name, MODELS[config.model.name]
    method, endings = resolve(MODELS, name), [subject.ending for subject in subjects]
    if name == AGE_ONLY:
        return {"members": {"0": {}}, "forecast": forecast.fit_age_only(endings)}
    prior = lifetime.fit_weibull(endings, lifetime.typical_life_h(endings))
    lives = {
        subject: subject.life(method, label)
        for subject, label in zip(subjects, targets, strict=True)
        if label is not None or not entry.label
    }
    folds = split(list(lives), config.model.inner_folds, config.seed)
    if sum(map(_has_failure, folds)) < 2:
        folds = [list(lives)]
    section = config.model[entry.section].to_dict() if entry.section else {}
    key = files.digest(
        key, name, section, config.model.label, config.model.inner_folds, config.health.smoothing
    )

    def fit_member(number: int, progress: Progress) -> State:
        held_back = [lives[subject] for subject in folds[number]]
        others = [life for subject, life in lives.items() if subject not in folds[number]]
        job = Job(f"{title}{name} {number + 1}/{len(folds)}", (config.seed, number + 1), progress)
        state = method.fit(
            Task(config, job, others or held_back, held_back if others else (), prior)
        )
        outputs = {
            str(i): method.predict(config, state, life.inputs) for i, life in enumerate(held_back)
        }
        return {"state": state, "outputs": outputs}

    members, traces = {}, []
    for number, fold in enumerate(folds):
        member = stages.run(
            f"member-{number + 1}", files.digest(key, number), functools.partial(fit_member, number)
        )
        members[str(number)] = member["state"]
        for i, subject in enumerate(fold):
            output = output_filter(config)(member["outputs"][str(i)])
            traces.append(forecast.Trace(subject.seen.age_h, output, subject.ending, number))
    return {
        "members": members,
        "forecast": stages.run("forecast", key, lambda _: forecast.fit(prior, traces)),
    }


def output_filter(config: ConfigDict) -> history.Smoother:
    """A predicted label is smoothed like the indicator. Other outputs already carry the unit's past."""
    return history.Smoother(config.health.smoothing if MODELS[config.model.name].label else 1)


def _notes(subjects: Sequence[Subject]) -> tuple[str, ...]:
    failures = sum(map(_has_failure, groups(subjects)))
    if not failures:
        return (
            "No training unit has failed, so hours left cannot be known. Only health and its onset are given.",
        )
    if failures < _ENOUGH_FAILURES:
        return (
            f"The model has seen only {failures} independent failure{'s' * (failures > 1)}. How much lives differ "
            f"cannot be known from fewer than {_ENOUGH_FAILURES}, so the intervals rest on an assumed spread.",
        )
    return ()


def save(model: Model, path: Path) -> None:
    facts = {
        "config": model.config.to_dict(),
        "layout": model.layout._asdict(),
        "notes": model.notes,
        "simulated": model.simulated,
    }
    checkpoints.save(path, model.state, facts)


def load(path: Path) -> Model:
    state, facts = checkpoints.load(path)
    if "config" not in facts:
        raise InputError(f"{path} holds one stage of a fit, not a whole model.")
    config = apply_overrides(default_config(), flatten(facts["config"]))
    for section, registry in (("health", INDICATORS), ("model", MODELS)):
        if config[section].name not in registry:
            raise unknown_name(
                f"{section}.name in the saved model:", config[section].name, registry
            )
    layout = Layout(**facts["layout"] | {"channels": tuple(facts["layout"]["channels"])})
    return Model(config, layout, state, tuple(facts["notes"]), facts["simulated"])
