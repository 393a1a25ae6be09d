"""Hours left as a stage: a prior, a model's members, the meaning of their output, and its spread."""

import functools
import pkgutil
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from ml_collections import ConfigDict

from rul_jax.data.unit import Unit
from rul_jax.forecast import calibration, decision, distribution
from rul_jax.forecast.prior import PRIORS, typical_life_h
from rul_jax.method import Task, resolve
from rul_jax.models import MODELS, bins
from rul_jax.models.link import HeldBack, Link
from rul_jax.observations import Observations
from rul_jax.pipeline.indicator import Reading
from rul_jax.pipeline.measured import MeasuredUnit, has_failure, split
from rul_jax.system import files
from rul_jax.system.trees import Tree

if TYPE_CHECKING:
    from rul_jax.training.stages import Progress, Stages

Column = Any  # An array with an entry per snapshot; its default is the value before any.


class Hours(NamedTuple):
    """All that was fitted."""

    prior: bins.Prior
    members: dict[str, Tree]
    link: Tree
    spread: float


class State(NamedTuple):
    inputs: Any
    outputs: Any


class Outlook(NamedTuple):
    """Each field becomes a column of the forecasts."""

    life_left: Column = np.nan
    rul_h_q05: Column = np.nan
    rul_h_q25: Column = np.nan
    rul_h: Column = np.nan
    rul_h_q75: Column = np.nan
    rul_h_q95: Column = np.nan
    output: Column = np.nan  # The mean of a label.
    lead_h: Column = np.nan
    due: Column = False  # Replace it, given a sign of wear,
    overdue: Column = False  # or even with none.
    dated: Column = False  # Whether the hours are firm enough to plan by.
    caveat: Column = ""


def _link(config: ConfigDict) -> Link:
    return pkgutil.resolve_name(MODELS[config.model.name].link)


def fit(
    config: ConfigDict, fleet: Sequence[MeasuredUnit], readings: Sequence[Reading],
    targets: Sequence[np.ndarray | None], stages: "Stages", key: str, title: str,
) -> Hours | None:  # fmt: skip
    """Train a member per inner fold, and fit the rest on what each says of the units that it lacked."""
    from rul_jax.training.loop import Job

    if not has_failure(fleet):
        return None
    name, entry = config.model.name, MODELS[config.model.name]
    method, link, endings = resolve(MODELS, name), _link(config), [m.ending for m in fleet]
    fit_prior = functools.partial(PRIORS[entry.prior], scale_h=typical_life_h(endings))
    prior = fit_prior(endings)
    lives = {
        measured: measured.life(method, label, reading)
        for measured, label, reading in zip(fleet, targets, readings, strict=True)
        if label is not None or not entry.label
    }
    folds = split(list(lives), config.model.inner_folds, config.seed)
    if sum(map(has_failure, folds)) < 2:
        folds = [list(lives)]
    section = config.model[entry.section].to_dict() if entry.section else {}
    key = files.digest(
        key, name, section, config.model.label, config.model.inner_folds, config.health.smoothing
    )

    def fit_member(number: int, progress: "Progress") -> Tree:
        held_back = [lives[measured] for measured in folds[number]]
        others = [life for measured, life in lives.items() if measured not in folds[number]]
        job = Job(f"{title}{name} {number + 1}/{len(folds)}", (config.seed, number + 1), progress)
        fitted = method.fit(
            Task(config, job, others or held_back, held_back if others else (), prior)
        )
        outputs = {
            str(i): method.predict(config, fitted, life.inputs) for i, life in enumerate(held_back)
        }
        return {"state": fitted, "outputs": outputs}

    members, held_back = {}, []
    for number, fold in enumerate(folds):
        member = stages.run(
            f"member-{number + 1}", files.digest(key, number), functools.partial(fit_member, number)
        )
        members[str(number)] = member["state"]
        for i, measured in enumerate(fold):
            output = link.over_past(config)(member["outputs"][str(i)][:, None])
            held_back.append(HeldBack(measured.seen.age_h, output, *measured.ending, number))
    last = stages.run(
        "forecast",
        key,
        lambda _: {
            "link": link.fit(held_back),
            "spread": calibration.fit_spread(fit_prior, link, held_back),
        },
    )
    return Hours(prior, members, last["link"], float(last["spread"]))


def init(config: ConfigDict) -> State:
    method = resolve(MODELS, config.model.name)
    return State(method.inputs(config).init(), _link(config).over_past(config).init())


def update(
    config: ConfigDict, fitted: Hours | None, state: State, seen: Observations, unit: Unit
) -> tuple[State, Outlook]:
    """Only the unit's condition and its machine may be read, and never how it ends."""
    if fitted is None:
        return state, Outlook()
    method, link, entry = (
        resolve(MODELS, config.model.name),
        _link(config),
        MODELS[config.model.name],
    )
    memory, inputs = method.inputs(config).update(state.inputs, seen)
    members = (fitted.members[name] for name in sorted(fitted.members))
    outputs = np.stack([method.predict(config, member, inputs) for member in members], axis=1)
    past, filtered = link.over_past(config).update(state.outputs, outputs)
    prior, age_h = fitted.prior, seen.age_h
    evidence = link.evidence(fitted.link, filtered, age_h, bins.bin_edges_h(prior, age_h))
    left = distribution.weigh(prior, evidence, age_h, unit.condition, fitted.spread)
    lead_h = config.forecast.lead_time_h or decision.DEFAULT_LEAD * prior.scale_h
    due, overdue = decision.DECISIONS[entry.decision](
        left, prior, unit.condition, age_h, lead_h, config.forecast.cost_ratio
    )
    quantiles = {name: left.quantile_h(level) for name, level in distribution.QUANTILES.items()}
    return State(memory, past), Outlook(
        life_left=left.life_left(age_h), **quantiles, output=outputs.mean(1) if entry.label else np.nan,
        lead_h=lead_h, due=due, overdue=overdue, dated=True,
    )  # fmt: skip
