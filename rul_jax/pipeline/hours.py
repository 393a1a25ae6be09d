"""Hours left as a stage: the filter from a unit's observations to its outlook."""

import pkgutil
from typing import Any, NamedTuple

import numpy as np
from ml_collections import ConfigDict

from rul_jax.data import geometry
from rul_jax.data.records import columns, lives
from rul_jax.data.unit import Unit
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
    "with no failures to learn from and no machine.expected_life_h, "
    "the hours are rough and scale with the age"
)
_NO_READING = "data.failure_when names no reading of this unit so far"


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


def init(config: ConfigDict, fitted: Hours | None) -> State:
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


class _Grounds(NamedTuple):
    """All that the hours of some snapshots rest on."""

    age_h: np.ndarray
    prior: Prior
    condition: str
    outputs: np.ndarray
    crossing: limit.Crossing | None
    join: Calibration


def update(
    config: ConfigDict, fitted: Hours | None, state: State, seen: Observations, unit: Unit
) -> tuple[State, Outlook]:
    """Of the unit only its condition, its machine and its velocity are read, and never how it ends."""
    if fitted is None:
        return state, Outlook()
    entry, age_h, rule_text = MODELS[fitted.name], seen.age_h, config.data.failure_when
    state, outputs, filtered = _outputs(config, fitted, state, seen)
    expected_h = geometry.merge(config.machine, unit.machine).expected_life_h
    lives_like, condition, caveat = prior.for_unit(fitted.prior, unit.condition, expected_h)
    outlook: dict[str, Any] = {"output": outputs.mean(1)} if entry.label else {}

    crossing, has_trend, is_unread = None, np.zeros(len(age_h), bool), False
    if entry.follows_limit and rule_text:
        outlook["excess"] = excess(config, seen, unit)
        is_unread = np.cumsum(np.isfinite(outlook["excess"])) + state.crossing.readings == 0
        followed, crossing = limit.update(state.crossing, outlook["excess"], age_h)
        state, has_trend = state._replace(crossing=followed), crossing.is_likely
        outlook |= crossing.quantiles_h()

    limit_weight = (fitted if fitted.limit_rule == rule_text else Calibration()).limit_weight
    join = Calibration(fitted.weights, limit_weight, fitted.spread)
    lead_h = decision.lead_h(config.forecast.lead_time_h, lives_like.life_h(condition), age_h)
    outlook |= _hours(
        fitted, _Grounds(age_h, lives_like, condition, filtered, crossing, join), lead_h
    )

    rule, dated = decision.DECISIONS[entry.decision], has_trend | bool(lives_like.scale_h)
    due, overdue = rule.decide(
        decision.Case(
            age_h, outlook.pop("chance"), outputs, lives_like, condition, config.forecast.cost_ratio
        )
    )
    if rule.needs_forecast:
        if crossing is not None:
            due &= ~crossing.is_premature
        due &= has_trend | (age_h >= decision.RUN_IN * lives_like.life_h(condition))
        is_urgent = due & (has_trend | (overdue & bool(lives_like.scale_h)))
        urgent, recent = filters.trailing(_CONFIRM).update(state.urgent, is_urgent)
        state, overdue = state._replace(urgent=urgent), recent.all(1)
    outlook |= {"dated": dated, "caveat": _caveats(caveat, dated, np.asarray(is_unread))}
    return state, Outlook(
        **(outlook if rule.gives_hours else {}), lead_h=lead_h, due=due, overdue=overdue
    )


def _caveats(of_prior: str, dated: np.ndarray, is_unread: np.ndarray) -> np.ndarray:
    texts = [
        "; ".join(filter(None, [reading, ground]))
        for reading in ("", _NO_READING)
        for ground in (_NO_GROUND, of_prior)
    ]
    return np.array(texts, object)[2 * is_unread + dated]


def _outputs(
    config: ConfigDict, fitted: Hours, state: State, seen: Observations
) -> tuple[State, np.ndarray, np.ndarray]:
    """Return each inner fold's output, as it is and as its link filters it."""
    method = resolve(MODELS, fitted.name)
    memory, inputs = method.inputs(config).update(state.inputs, seen)
    members = (fitted.members[number] for number in sorted(fitted.members))
    outputs = np.stack([method.predict(config, member, inputs) for member in members], axis=1)
    past, filtered = link_of(fitted.name).over_past(config).update(state.outputs, outputs)
    return state._replace(inputs=memory, outputs=past), outputs, filtered


def _hours(fitted: Hours, grounds: _Grounds, lead_h: np.ndarray) -> dict[str, np.ndarray]:
    """Return the quantiles, `life_left` and the `chance` of failing before a replacement."""
    age_h, lives_like, condition, outputs, crossing, join = grounds
    link, typical_h, blocks = link_of(fitted.name), lives_like.life_h(condition), []
    for rows in (slice(start, start + _BLOCK) for start in range(0, len(age_h), _BLOCK)):
        bins = bins_at(lives_like, condition, age_h[rows])
        evidence = link.evidence(fitted.link, outputs[rows], bins.age_h, bins.edges_h)
        left = join(bins, distribution.members(bins, evidence), crossing and crossing.rows(rows))
        chance = left.chance_within(decision.horizon_h(lead_h[rows], bins.age_h))
        shown = left.per_life(typical_h) if fitted.leans and typical_h else left
        blocks.append(shown.quantiles_h() | {"life_left": shown.life_left(), "chance": chance})
    return {name: np.concatenate([block[name] for block in blocks]) for name in blocks[0]}
