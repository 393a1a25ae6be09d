"""Fitting the hours: a prior, a member per inner fold, the meaning of their output, and how far to trust it."""

import functools
from collections.abc import Sequence

import numpy as np
from ml_collections import ConfigDict

from rul_jax.config import apply_overrides
from rul_jax.forecast import calibration, distribution, limit
from rul_jax.forecast.decision import DECISIONS
from rul_jax.forecast.prior import PRIORS, typical_life_h
from rul_jax.method import Task, resolve
from rul_jax.models import GENERIC, MODELS, generic
from rul_jax.models.bins import Prior, bins_at, landmarks
from rul_jax.models.link import HeldBack
from rul_jax.pipeline import hours, recipes
from rul_jax.pipeline.hours import Hours
from rul_jax.pipeline.indicator import Reading
from rul_jax.pipeline.measured import MeasuredUnit, groups, has_failure, split
from rul_jax.system import files
from rul_jax.system.trees import Tree
from rul_jax.training import side_by_side
from rul_jax.training.loop import Job
from rul_jax.training.stages import Progress, Stages

_STOPPING_SHARE = (
    4  # One in this many of a member's failures stops its training, if it has so many.
)
_CALIBRATION_ROWS = 64


def fit_hours(
    config: ConfigDict, fleet: Sequence[MeasuredUnit], readings: Sequence[Reading],
    targets: Sequence[np.ndarray | None], stages: Stages, key: str, title: str,
) -> Hours:  # fmt: skip
    """With no failure to learn from, a model that needs one is `generic`."""
    name, entry = config.model.name, MODELS[config.model.name]
    if config.model.generic.without == "auto":
        rig = generic.rig_of({m.unit.name: m.ending.end_h for m in fleet})
        config = apply_overrides(config, {"model.generic.without": rig})
    if name == GENERIC or not (has_failure(fleet) or entry.prior == "none"):
        return hours.built_in(config)
    method, link = resolve(MODELS, name), hours.link_of(name)
    scale_h = typical_life_h([m.ending for m in fleet]) if has_failure(fleet) else 0.0
    prior = _prior(entry.prior, fleet, scale_h)
    lives = {
        measured: measured.life(method, label, reading)
        for measured, label, reading in zip(fleet, targets, readings, strict=True)
        if label is not None or not entry.label
    }
    folds = split(list(lives), config.model.inner_folds, config.seed)
    if sum(map(has_failure, folds)) < 2:
        folds = [list(lives)]
    settings = config.model.label, config.model.inner_folds, config.model.generic.without
    key = files.digest(key, recipes.digest(config, "model"), *settings, config.health.smoothing)

    def fit_member(number: int, progress: Progress) -> Tree:
        others = [measured for measured in lives if measured not in folds[number]] or folds[number]
        stopping = _stopping_units(others, config.seed) if entry.label else []
        training = [lives[measured] for measured in others if measured not in stopping]
        job = Job(f"{title}{name} {number + 1}/{len(folds)}", (config.seed, number + 1), progress)
        fitted = method.fit(Task(config, job, training, [lives[m] for m in stopping], prior))
        outputs = (method.predict(config, fitted, lives[m].inputs) for m in folds[number])
        return {"state": fitted, "outputs": {str(i): rows for i, rows in enumerate(outputs)}}

    def member_stage(number: int) -> Tree:
        stage = f"member-{number + 1}", files.digest(key, number)
        return stages.run(*stage, functools.partial(fit_member, number))

    members, held_back = {}, {}
    trained = side_by_side.each(member_stage, range(len(folds)))
    for number, (fold, member) in enumerate(zip(folds, trained, strict=True)):
        members[str(number)] = member["state"]
        for i, measured in enumerate(fold):
            output = link.over_past(config)(member["outputs"][str(i)][:, None])
            held_back[measured] = HeldBack(measured.seen.age_h, output, *measured.ending, number)

    def calibrate(_: Progress) -> Tree:
        cases = [case for n in range(len(folds)) for case in _cases(config, held_back, n, scale_h)]
        return {"link": link.fit(list(held_back.values()))} | calibration.fit(cases)._asdict()

    rule = config.data.failure_when
    last = stages.run("forecast", files.digest(key, rule), calibrate)
    spread, limit_weight = float(last["spread"]), float(last["limit_weight"])
    leans = DECISIONS[entry.decision].needs_forecast
    return Hours(
        name, prior, members, last["link"], spread, last["weights"], limit_weight, rule, leans
    )


def _prior(kind: str, fleet: Sequence[MeasuredUnit], scale_h: float) -> Prior:
    starts_h = [float(measured.unit.age_h[0]) for measured in fleet]
    return PRIORS[kind]([measured.ending for measured in fleet], starts_h, scale_h)


def _stopping_units(fleet: Sequence[MeasuredUnit], seed: int) -> list[MeasuredUnit]:
    """Never the held-back units, on which a member stopped at its best would look too sure."""
    is_enough = sum(map(has_failure, groups(fleet))) >= _STOPPING_SHARE
    return split(fleet, _STOPPING_SHARE, seed)[0] if is_enough else []


def _cases(
    config: ConfigDict, held_back: dict[MeasuredUnit, HeldBack], fold: int, scale_h: float
) -> list[calibration.Case]:
    """Forecast one inner fold with a prior and a link that were fitted on the others alone."""
    others = [measured for measured, held in held_back.items() if held.inner_fold != fold]
    entry, link = MODELS[config.model.name], hours.link_of(config.model.name)
    if entry.prior == "none" or not has_failure(others):
        return []
    prior, meaning = _prior(entry.prior, others, scale_h), link.fit([held_back[m] for m in others])
    cases = []
    for measured in (measured for measured in held_back if measured not in others):
        held, crossing = held_back[measured], None
        rows, weights = landmarks(held.age_h, prior.life_h(held.condition), _CALIBRATION_ROWS)
        bins = bins_at(prior, held.condition, held.age_h[rows])
        evidence = link.evidence(meaning, held.output[rows], bins.age_h, bins.edges_h)
        if entry.follows_limit and config.data.failure_when:
            excess = hours.excess(config, measured.seen, measured.unit)
            crossing = limit.update(limit.State(), excess, held.age_h)[1].rows(rows)
        masses = distribution.members(bins, evidence)
        cases.append(calibration.Case(bins, masses, crossing, measured.ending, weights))
    return cases
