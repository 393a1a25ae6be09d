"""A unit's state, and the reason for it. docs/states.md gives the rules."""

from typing import NamedTuple

import numpy as np

from rul_jax.data.audit import steps
from rul_jax.data.quantities import RMS
from rul_jax.forecast import symptoms
from rul_jax.forecast.symptoms import Symptoms
from rul_jax.observations import Observations
from rul_jax.signals import filters
from rul_jax.signals.features import in_words

HEALTHY, UNKNOWN, DEGRADING, REPLACE = STATES = ("healthy", "unknown", "degrading", "replace")

_SEVERE = np.log(5)  # A rise that calls for replacement whatever the model says,
_SIGN = np.log(1.5)  # and one that lets the model call for it.
_WORN_SEVERE, _WORN_SIGN = (
    np.log(3),
    np.log(1.25),
)  # Over the fleet, and over a worn unit's own level.
_HUM_ALLOWANCE = np.log(2)  # A rise at low frequencies alone must be this much more severe.
_SUDDEN, _FAR_BELOW = np.log(2), np.log(1 / 3)
_CALM = 0.75  # Of the strain that raises the state.
_RELEASE = 20  # Calm snapshots in a row before `degrading` ends.

Rule = tuple[np.ndarray, np.ndarray | str]  # Where it holds, and the reason to give.


class Evidence(NamedTuple):
    """What the other stages say of each snapshot. The texts are reasons, or empty."""

    due: np.ndarray  # The model would replace the unit, given a sign of wear,
    overdue: np.ndarray  # or even with none.
    above_fleet: (
        np.ndarray
    )  # The log of each channel's baseline over the fleet's, if it may be worn.
    replace: np.ndarray
    degrading: np.ndarray
    unknown: np.ndarray


class State(NamedTuple):
    symptoms: symptoms.State
    replace: str = ""  # Why it was called for. It then holds.
    degrading: str = ""  # The latest reason,
    calm: int = _RELEASE  # and the calm snapshots since.
    held: bool = (
        False  # It was raised when its sensor was changed, so the new baseline is not sound.
    )
    inspected: bool = False
    jumps: np.ndarray = filters.NOTHING


class Verdict(NamedTuple):
    """A column each, with its value before there is any."""

    state: np.ndarray | str = UNKNOWN
    reason: np.ndarray | str = ""
    level: np.ndarray | float = np.nan  # The worst channel's overall level over its sound level.
    suspicion: np.ndarray | str = ""  # Of a change that was not reported.


def after_sensor_change(state: State, fresh: State) -> State:
    is_raised = state.held or state.calm < _RELEASE
    return fresh._replace(replace=state.replace, degrading=state.degrading, held=is_raised)


def update(
    state: State, seen: Observations, evidence: Evidence, baseline: int
) -> tuple[State, Verdict]:
    memory, found = symptoms.update(state.symptoms, seen, baseline)
    channels = symptoms.channels_of(seen.features)
    is_full = (channels.overall(seen.count) if channels.names else seen.count).max(1) >= baseline
    jumps, recent = filters.trailing(symptoms.CONFIRM).update(state.jumps, found.sudden)
    # A model is not followed during what may be a shock, nor with no sign against an inspection.
    is_calm = ~_is_shock(recent)
    evidence = evidence._replace(
        due=evidence.due & is_calm,
        overdue=evidence.overdue & is_calm & is_full & (not state.inspected),
        above_fleet=evidence.above_fleet * (not state.inspected),
    )

    calls = _first(_replace_rules(found, evidence, channels))
    is_first_call = (calls != "") & (np.cumsum(calls != "") == 1) & (not state.replace)
    replace = filters.latest(is_first_call, calls, np.array(state.replace, object))

    raised = _first(_degrading_rules(found, evidence, seen))
    is_strained = (raised != "") | (found.strain.max(1) > _CALM)
    calm = _calm_counts(raised != "", is_strained, state.calm)
    degrading = filters.latest(raised != "", raised, np.array(state.degrading, object))
    is_degrading = (calm < _RELEASE) | state.held

    doubt = _first(
        [(~is_full, "its baseline is not yet complete"), *_doubts(found, evidence, channels)]
    )
    cases = [replace != "", is_degrading, doubt != ""]
    verdict = Verdict(
        np.array(STATES, object)[np.select(cases, [3, 2, 1], 0)],
        np.select(cases, [replace, degrading, doubt], ""),
        np.exp(found.rise.max(1)) if channels.names else np.full(len(calm), np.nan),
        np.where(cases[0] | cases[1], _first(_steps(found, channels)), ""),
    )
    state = state._replace(
        symptoms=memory,
        jumps=jumps,
        replace=replace[-1],
        degrading=degrading[-1],
        calm=int(calm[-1]),
    )
    return state, verdict


def _is_shock(recent: np.ndarray) -> np.ndarray:
    """Whether a minority of [snapshots, channels, last few] has jumped, and no channel's majority."""
    ordered = np.sort(recent)
    least, middle, most = (ordered[..., i] for i in (0, symptoms.CONFIRM // 2, -1))
    return (most - middle > _SUDDEN).any(1) & ~(middle - least > _SUDDEN).any(1)


def _replace_rules(found: Symptoms, evidence: Evidence, channels: symptoms.Channels) -> list[Rule]:
    broad, allowance = found.rise - found.hum, np.minimum(found.hum, _HUM_ALLOWANCE)
    from_start = found.from_start - allowance
    severe = (found.rise - allowance >= _SEVERE) | ((from_start >= _SEVERE) & (broad >= _SIGN))
    worn = (broad >= _WORN_SIGN) & (evidence.above_fleet > 0)
    worn &= from_start + evidence.above_fleet >= _WORN_SEVERE
    may_fail = ", and it may fail before a replacement can be arranged"
    has_moved = (found.strain.max(1) >= 1) & (not channels.has_vibration)
    return [
        (evidence.replace != "", evidence.replace),
        _on_any(severe, channels, "{} has risen severely"),
        _on_any(worn, channels, "{} is far above the fleet's normal level, and rising"),
        _on_any((broad >= _SIGN) & evidence.due[:, None], channels, "{} is raised" + may_fail),
        (evidence.due & (found.impacts >= 1), "impacts have grown" + may_fail),
        (evidence.due & has_moved, "readings have moved from their baseline" + may_fail),
        (evidence.overdue, "it is likely to fail before a replacement can be arranged"),
    ]


def _degrading_rules(found: Symptoms, evidence: Evidence, seen: Observations) -> list[Rule]:
    channels = symptoms.channels_of(seen.features)
    verb = "is raised" if channels.has_vibration else "has moved from its baseline"
    # An overall level is what people know, so it is named before any band.
    is_level = np.array([feature.kind == RMS for feature in seen.features])[None]
    strain = np.where(is_level & (found.strain >= 1), 1e6, 1) * found.strain
    reasons = np.array([f"{in_words(feature)} {verb}" for feature in seen.features], object)
    worn = (found.rise >= _WORN_SIGN) & (evidence.above_fleet > 0)
    return [
        (evidence.degrading != "", evidence.degrading),
        (strain.max(1) >= 1, reasons[strain.argmax(1)]),
        _on_any(worn, channels, "{} is above the fleet's normal level, and rising"),
    ]


def _doubts(found: Symptoms, evidence: Evidence, channels: symptoms.Channels) -> list[Rule]:
    """What keeps a unit that shows no wear from being called healthy."""
    return [
        (evidence.unknown != "", evidence.unknown),
        _on_any(found.stale, channels, "{} is no longer measured"),
        _steps(found, channels)[0],
        _on_any(found.sudden < _FAR_BELOW, channels, "{} is far below its baseline"),
        _on_any(found.sudden > _SUDDEN, channels, "{} has jumped, which is not yet confirmed"),
        _on_any(
            evidence.above_fleet > 0, channels,
            "recording began in mid-life with {} above the fleet's normal level, so it may be worn",
        ),
    ]  # fmt: skip


def _steps(found: Symptoms, channels: symptoms.Channels) -> list[Rule]:
    drop = "{} dropped suddenly, as after a replacement or a sensor change that events.csv lacks"
    rise = "{} rose in one step, as by damage or a sensor change that events.csv lacks"
    least = steps.LEAST_STEP / 2
    return [
        _on_any(found.stepped < -least, channels, drop),
        _on_any(found.stepped > least, channels, rise),
    ]


def _on_any(holds: np.ndarray, channels: symptoms.Channels, reason: str) -> Rule:
    """Turn [snapshots, channels] into a rule that names the first such channel."""
    rows = np.asarray(holds.any(1))
    if not rows.any():
        return rows, ""
    reasons = np.array([reason.format(label) for label in channels.labels], object)
    return rows, reasons[holds.argmax(1)]


def _first(rules: list[Rule]) -> np.ndarray:
    """Return each snapshot's reason from the first rule that holds, or an empty text."""
    reasons = np.full(len(rules[0][0]), "", object)
    for holds, reason in reversed(rules):
        reasons[holds] = reason if isinstance(reason, str) else reason[holds]
    return reasons


def _calm_counts(is_raised: np.ndarray, is_strained: np.ndarray, before: int) -> np.ndarray:
    """Count calm snapshots in a row while the state is raised. From `_RELEASE` on it is not."""
    numbers = np.arange(len(is_raised))
    calm = numbers - np.maximum.accumulate(np.where(is_strained, numbers, -1 - before))
    is_switch = is_raised | (calm >= _RELEASE)
    return np.where(filters.latest(is_switch, is_raised, before < _RELEASE), calm, _RELEASE)


def onset_h(seen: Observations, baseline: int) -> float:
    """Return when a whole record's last spell of raised levels began, or its first age if it has none."""
    strain = symptoms.update(symptoms.init(seen.features), seen, baseline)[1].strain.max(1)
    is_raised = _calm_counts(strain >= 1, strain > _CALM, _RELEASE) < _RELEASE
    starts = np.flatnonzero(np.diff(is_raised.astype(int), prepend=0) == 1)
    return float(seen.age_h[starts[-1] if len(starts) else 0])
