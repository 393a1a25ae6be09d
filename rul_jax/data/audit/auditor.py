"""The audit: which snapshots and channels can be trusted, and how old the unit was at each.

It is a filter over the unit's past, so training, prediction and monitoring agree.
"""

import dataclasses
import itertools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import xxhash

from rul_jax.data.audit import changes, operation, remarks, running_time, signal_check, steps
from rul_jax.data.audit.remarks import Remark
from rul_jax.data.unit import SPEED, Audit, Change, Unit
from rul_jax.errors import InputError
from rul_jax.system import files

_FLEET_FLOOR = 0.05  # Of the fleet's early level.
_DUTY_LEEWAY = 5.0


class Norms(NamedTuple):
    """What the training units lead the audit to expect before a unit has a past of its own."""

    floor_rms: float = 0.0
    period_h: float = 0.0


class AuditState(NamedTuple):
    clock: running_time.Clock
    memory: signal_check.Memory
    events: changes.Applied
    reference: operation.Reference
    steps: np.ndarray


def fleet_norms(units: Sequence[Unit]) -> Norms:
    """Take the medians over the first snapshots of audited units."""
    first = (
        unit.audited.level[unit.usable_rows[: operation.REFERENCE_SNAPSHOTS]] for unit in units
    )
    levels = np.concatenate([np.fmax.reduce(level, axis=1) for level in first])
    return Norms(_FLEET_FLOOR * _median(levels), _period_h(units))


def _period_h(units: Sequence[Unit]) -> float:
    return _median(
        np.concatenate([np.diff(u.age_h[: operation.REFERENCE_SNAPSHOTS]) for u in units])
    )


def _median(sizes: np.ndarray) -> float:
    return float(np.median(sizes[sizes > 0])) if (sizes > 0).any() else 0.0


def _leeway(unit: Unit) -> float:
    return _DUTY_LEEWAY if unit.covariates else 1.0


def init(channels: int, norms: Norms) -> AuditState:
    return AuditState(
        running_time.init(norms.period_h), signal_check.Memory(), changes.Applied(),
        operation.init(channels), steps.init(channels),
    )  # fmt: skip


def audit_record(unit: Unit, max_gap_h: float) -> Unit:
    """Audit a whole recording by itself, with nothing taken from other units.

    Its usual period, and any standstill that it begins with, are known from the start.
    """
    start = init(len(unit.channels), Norms(period_h=_period_h([unit])))
    audited = update(start, unit, Norms(), max_gap_h)[1]
    standstill = operation.leading_standstill(audited.audited, _leeway(unit))
    return update(start, unit, Norms(), max_gap_h, standstill)[1] if standstill else audited


def update(
    state: AuditState, unit: Unit, norms: Norms, max_gap_h: float, standstill: int = 0
) -> tuple[AuditState, Unit]:
    """Audit a unit's next snapshots, of which the first `standstill` are known to be stopped."""
    faults = {finding.file: finding.message for finding in unit.findings if finding.left_out}
    readable = np.array([file not in faults for file in unit.files])
    memory, content, identity = signal_check.check(state.memory, unit, readable)
    events, change, missed_h = changes.place(state.events, unit)
    speed_rpm = {**unit.readings, **unit.covariates}.get(SPEED, np.ones(len(change)))
    idle = (np.abs(speed_rpm) < 1) | (np.arange(len(change)) < standstill)
    state, found, noticed = _follow(state, unit, content, change, idle, norms.floor_rms)
    noticed += content.remarks
    clock, age_h = state.clock, unit.age_h
    if unit.wall_clock:
        clock, age_h, of_clock = running_time.update(clock, unit.age_h, found.stopped, max_gap_h)
        noticed += of_clock
    if reason := running_time.ambiguity(clock):
        raise InputError(f"{unit.name}: {reason}.")
    events, age_h = changes.ages_h(events, change, missed_h, age_h)
    unread = [
        Remark(row, "", faults[unit.files[row]], True) for row in np.flatnonzero(~readable).tolist()
    ]
    usable = content.valid & ~found.stopped
    working = content.working & ~found.dead
    audit = Audit(
        level=np.where(working & usable[:, None], content.level, np.nan),
        working=working,
        change=change | Change.STARTED * found.started,
        unexplained=found.unexplained,
        note=remarks.notes(len(usable), noticed + unread),
    )
    facts = [unit.name, unit.outcome, unit.condition, unit.rig_run, unit.layout[:3], unit.machine]
    numbers = b"".join(a.tobytes() for a in (age_h, change, *unit.covariates.values()))
    audited = dataclasses.replace(
        unit,
        age_h=age_h,
        wall_clock=False,
        usable=usable,
        audit=audit,
        findings=tuple(dict.fromkeys([*unit.findings, *remarks.findings(unit, noticed)])),
        fingerprint=files.digest(facts, xxhash.xxh3_64_hexdigest(identity + numbers)),
    )
    return state._replace(clock=clock, memory=memory, events=events), audited


def _follow(
    state: AuditState, unit: Unit, content: signal_check.Content, change: np.ndarray,
    idle: np.ndarray, floor: float,
) -> tuple[AuditState, operation.Operation, list[Remark]]:  # fmt: skip
    """Judge the levels by the unit's own, which are learned anew after a change of part or sensor."""
    reference, past, (count, channels) = state.reference, state.steps, content.level.shape
    stopped, started, unexplained = np.zeros((3, count), bool)
    found = operation.Operation(stopped, np.zeros((count, channels), bool), started, unexplained)
    sizes = np.zeros((count, channels))
    expected = operation.Expected(floor, _leeway(unit))
    for start, stop in itertools.pairwise(changes.cuts(change)):
        if change[start] & (Change.NEW_LIFE | Change.NEW_SENSOR):
            reference, past = operation.init(channels), steps.init(channels)
        if change[start] & Change.INSPECTED:
            reference = reference._replace(unexplained=False)
        rows = start + np.flatnonzero(content.valid[start:stop])
        if len(rows):
            reference, part = operation.update(reference, content.level[rows], idle[rows], expected)
            for whole, piece in zip(found, part, strict=True):
                whole[rows] = piece
        rows = rows[~stopped[rows]]
        if len(rows) and not unit.covariates:  # With them, a step is a change of duty.
            level = np.where(found.dead[rows], np.nan, content.level[rows])
            past, sizes[rows] = steps.update(past, np.log(level))
    began = "the level jumps, as when a stopped machine starts; its baseline begins here"
    noticed = [
        Remark(np.flatnonzero(stopped), "stopped", "the rig is stopped", left_out=True),
        Remark(np.flatnonzero(started), "step", began, on_row=True),
    ]
    for name, dead in zip(unit.channels, found.dead.T, strict=True):
        noticed.append(
            Remark(np.flatnonzero(dead), "dead_channel", f"channel {name} is dead", on_row=True)
        )
    for row in np.flatnonzero(sizes.any(1)).tolist():
        worst = np.abs(sizes[row]).argmax()
        noticed.append(Remark(row, "step", steps.describe(unit.channels[worst], sizes[row, worst])))
    return state._replace(reference=reference, steps=past), found, noticed
