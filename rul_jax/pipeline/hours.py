"""Hours left as a stage: the filter from a unit's observations to its outlook."""

import pkgutil
from typing import Any, NamedTuple

import numpy as np
from ml_collections import ConfigDict

from rul_jax.data import geometry
from rul_jax.data.records import columns, lives
from rul_jax.data.unit import Unit
from rul_jax.errors import listing
from rul_jax.forecast import decision, distribution, limit, prior
from rul_jax.forecast.calibration import Calibration
from rul_jax.method import resolve
from rul_jax.models import GENERIC, MODELS, generic
from rul_jax.models.bins import Prior, bins_at
from rul_jax.models.link import Link
from rul_jax.observations import Observations
from rul_jax.signals import filters, velocity
from rul_jax.system.trees import Tree

Column = Any  # An array with an entry per snapshot; its default is the value before any.

_BLOCK = 512  # Rows whose bins stay in cache.
_CONFIRM = 5  # Rows in a row before a forecast alone calls for replacement.
_NO_GROUND = (
    "no failure or machine.expected_life_h to go by, so the hours are only a multiple of the age"
)


class Hours(NamedTuple):
    """All that was fitted. The defaults are those of format 1."""

    name: str  # Of the model that gives the hours, which need not be the configured one.
    prior: Prior
    members: dict[str, Tree]
    link: Tree
    spread: float = 1.0
    weights: np.ndarray = Calibration().weights
    limit_weight: float = Calibration().limit_weight
    limit_rule: str = ""  # The `data.failure_when` for which that weight was fitted.
    leans: bool = False  # Whether the hours that are shown are `Distribution.per_life`.


class State(NamedTuple):
    inputs: Any
    outputs: Any
    crossing: limit.State = limit.State()
    urgent: np.ndarray = np.zeros(_CONFIRM - 1)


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
    dated: Column = False  # Whether a fleet, an expected life or a limit gives the hours a scale.
    caveat: Column = ""
    excess: Column = np.nan  # How far the reading of `data.failure_when` is past its limit,
    limit_h_q05: Column = np.nan  # and the hours until it crosses, if it is heading there.
    limit_h: Column = np.nan
    limit_h_q95: Column = np.nan


def built_in(config: ConfigDict) -> Hours:
    return Hours(GENERIC, Prior(), {"0": generic.weights(config)}, {}, generic.SPREAD, leans=True)


def link_of(name: str) -> Link:
    return pkgutil.resolve_name(MODELS[name].link)


def init(config: ConfigDict, fitted: Hours | None = None) -> State:
    name = fitted.name if fitted else config.model.name
    return State(
        resolve(MODELS, name).inputs(config).init(), link_of(name).over_past(config).init()
    )


def excess(config: ConfigDict, seen: Observations, unit: Unit) -> np.ndarray:
    """Return how far the reading of `data.failure_when` is past its limit, or NaN where there is none."""
    column, sign, threshold = lives.parse_rule(config.data.failure_when)
    if key := columns.matching(column, seen.readings):
        values = seen.readings[key]
    elif column == "velocity_mm_s":
        values = velocity.overall_mm_s(unit, seen.rows)
    else:
        values = np.full(len(seen.rows), np.nan)
    return values - threshold if sign == ">" else threshold - values


def _lives_like(config: ConfigDict, fleet: Prior, unit: Unit) -> tuple[Prior, str, str]:
    """Choose the prior and its row. Also say so, if the fleet holds no lives like this unit's."""
    is_unstated = len(fleet.names) == 1 and not (unit.condition and fleet.names[0])
    condition = fleet.names[0] if is_unstated else unit.condition
    # A prior with one row was fitted with no regard to conditions.
    if fleet.has(condition) or len(fleet.log_survival) == 1:
        return fleet, condition, ""
    expected_h = geometry.merge(config.machine, unit.machine).expected_life_h
    if not fleet.scale_h:
        return prior.expected(expected_h) if expected_h else fleet, "", ""
    if not (condition or fleet.names):
        return fleet, condition, ""
    own = f"condition {condition!r}" if condition else "a unit with no condition"
    known = f" (it knows {listing(map(repr, fleet.names))})" if fleet.names else ""
    ground = "machine.expected_life_h" if expected_h else "the lives of all conditions"
    caveat = f"the model has no lives for {own}{known}, so the hours rest on {ground}"
    return prior.expected(expected_h) if expected_h else fleet, condition, caveat


def update(
    config: ConfigDict, fitted: Hours | None, state: State, seen: Observations, unit: Unit
) -> tuple[State, Outlook]:
    """Of the unit only its condition, its machine and its velocity are read, and never how it ends."""
    if fitted is None:
        return state, Outlook()
    name = fitted.name
    method, link, entry = resolve(MODELS, name), link_of(name), MODELS[name]
    memory, inputs = method.inputs(config).update(state.inputs, seen)
    members = (fitted.members[number] for number in sorted(fitted.members))
    outputs = np.stack([method.predict(config, member, inputs) for member in members], axis=1)
    past, filtered = link.over_past(config).update(state.outputs, outputs)
    state = state._replace(inputs=memory, outputs=past)

    age_h, (lives_like, condition, caveat) = seen.age_h, _lives_like(config, fitted.prior, unit)
    crossing, has_trend = None, np.zeros(len(age_h), bool)
    of_limit: dict[str, np.ndarray] = {}
    if entry.follows_limit and config.data.failure_when:
        past_limit = excess(config, seen, unit)
        followed, crossing = limit.update(state.crossing, past_limit, age_h)
        of_limit = {"excess": past_limit} | crossing.quantiles_h()
        state, has_trend = state._replace(crossing=followed), crossing.is_likely
    if fitted.limit_rule != config.data.failure_when:
        fitted = fitted._replace(limit_weight=Calibration().limit_weight)
    lead_h = decision.lead_h(config.forecast.lead_time_h, lives_like.life_h(condition), age_h)
    rule = decision.DECISIONS[entry.decision]
    hours = _hours(
        fitted._replace(prior=lives_like), link, condition, filtered, crossing, age_h, lead_h
    )

    case = decision.Case(
        age_h, hours.pop("chance"), outputs, lives_like, condition, config.forecast.cost_ratio
    )
    due, overdue = rule.decide(case)
    dated = has_trend | bool(lives_like.scale_h)
    if rule.needs_forecast:
        urgent, recent = filters.trailing(_CONFIRM).update(
            state.urgent, (overdue & dated) | (due & has_trend)
        )
        state, overdue = state._replace(urgent=urgent), recent.all(1)
    if not rule.gives_hours:
        return state, Outlook(lead_h=lead_h, due=due, overdue=overdue)
    return state, Outlook(
        **hours, **of_limit,
        output=outputs.reshape(*outputs.shape[:2], -1)[..., 0].mean(1) if entry.label else np.nan,
        lead_h=lead_h, due=due, overdue=overdue, dated=dated,
        caveat=np.array([_NO_GROUND, caveat], object)[dated.astype(int)],
    )  # fmt: skip


def _hours(
    fitted: Hours, link: Link, condition: str, outputs: np.ndarray, crossing: limit.Crossing | None,
    age_h: np.ndarray, lead_h: np.ndarray,
) -> dict[str, np.ndarray]:  # fmt: skip
    """Return the quantiles, `life_left` and the `chance` of failing before a replacement."""
    join = Calibration(fitted.weights, fitted.limit_weight, fitted.spread)
    typical_h, blocks = fitted.prior.life_h(condition), []
    for rows in (slice(start, start + _BLOCK) for start in range(0, len(age_h), _BLOCK)):
        bins = bins_at(fitted.prior, condition, age_h[rows])
        evidence = link.evidence(fitted.link, outputs[rows], bins.age_h, bins.edges_h)
        left = join(bins, distribution.members(bins, evidence), crossing and crossing.rows(rows))
        chance = left.chance_within(decision.horizon_h(lead_h[rows], bins.age_h))
        shown = left.per_life(typical_h) if fitted.leans and typical_h else left
        blocks.append(shown.quantiles_h() | {"life_left": shown.life_left(), "chance": chance})
    return {name: np.concatenate([block[name] for block in blocks]) for name in blocks[0]}
