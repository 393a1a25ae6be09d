"""Fitting every stage on a set of units."""

import functools
from collections.abc import Sequence

import numpy as np
from ml_collections import ConfigDict

from rul_jax.data.audit import auditor
from rul_jax.data.unit import Unit
from rul_jax.forecast import distribution, familiarity, lifetime
from rul_jax.health import INDICATORS
from rul_jax.method import Task, resolve
from rul_jax.models import AGE_ONLY, MODELS
from rul_jax.pipeline import labels
from rul_jax.pipeline.model import Model
from rul_jax.pipeline.subjects import Subject, groups, has_failure, split
from rul_jax.system import files
from rul_jax.training.checkpoints import State
from rul_jax.training.loop import Job
from rul_jax.training.stages import Progress, Stages

_ENOUGH_FAILURES = 3


def fit_model(
    config: ConfigDict, subjects: Sequence[Subject], stages: Stages | None = None, title: str = ""
) -> Model:
    """Fit a model on these units and nothing else. The config must be resolved."""
    stages = stages or Stages()
    units = [subject.unit for subject in subjects]
    key = _indicator_key(config, units)
    indicator = stages.run(
        "health", key, lambda progress: _fit_indicator(config, subjects, progress, title)
    )
    rises = [
        labels.IndicatorFilter(config)(indicator["values"][str(i)])[1] for i in range(len(units))
    ]
    span = labels.fit_span(rises, [unit.failed for unit in units])
    state = {
        "norms": auditor.fleet_norms(units)._asdict(),
        "indicator": indicator["state"],
        "span": span,
        "familiar": familiarity.fit([subject.seen for subject in subjects]),
    }
    if has_failure(subjects):
        targets = [subject.label(rise, span) for subject, rise in zip(subjects, rises, strict=True)]
        state |= _fit_forecaster(config, subjects, targets, stages, key, title)
    return Model(
        config, units[0].layout, state, _notes(subjects), any(unit.simulated for unit in units)
    )


def _indicator_key(config: ConfigDict, units: Sequence[Unit]) -> str:
    """Digest all that the indicator depends on. The later stages' keys build on this one."""
    windowing = [config.data[n] for n in ("main_channel", "baseline", "window", "max_windows")]
    sections = [config.health[name].to_dict() for name in INDICATORS[config.health.name].sections]
    parts = [[unit.fingerprint for unit in units], windowing, [config.health.name, *sections]]
    lowered = [] if config.precision == "float32" else [config.precision]
    return files.digest(config.seed, *parts, *lowered)


def _fit_indicator(
    config: ConfigDict, subjects: Sequence[Subject], progress: Progress, title: str
) -> State:
    method = resolve(INDICATORS, config.health.name)
    lives = [subject.life(method) for subject in subjects]
    job = Job(f"{title}{config.health.name}", (config.seed, 0), progress)
    state = method.fit(Task(config, job, lives))
    values = {str(i): method.predict(config, state, life.inputs) for i, life in enumerate(lives)}
    return {"state": state, "values": values}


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
        return {"members": {"0": {}}, "forecast": distribution.fit_age_only(endings)}
    prior = lifetime.fit_weibull(endings, lifetime.typical_life_h(endings))
    lives = {
        subject: subject.life(method, label)
        for subject, label in zip(subjects, targets, strict=True)
        if label is not None or not entry.label
    }
    folds = split(list(lives), config.model.inner_folds, config.seed)
    if sum(map(has_failure, folds)) < 2:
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
            output = labels.output_filter(config)(member["outputs"][str(i)])
            traces.append(distribution.Trace(subject.seen.age_h, output, subject.ending, number))
    return {
        "members": members,
        "forecast": stages.run("forecast", key, lambda _: distribution.fit(prior, traces)),
    }


def _notes(subjects: Sequence[Subject]) -> tuple[str, ...]:
    failures = sum(map(has_failure, groups(subjects)))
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
