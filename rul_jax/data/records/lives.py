"""Cutting a unit's record into lives to learn from, and finding where each failed."""

import dataclasses
import re
from typing import NamedTuple

import numpy as np

from rul_jax.data.records.slow_log import Series
from rul_jax.data.text import numbers, sheets
from rul_jax.data.unit import UNSTATED, Event, Finding, Unit
from rul_jax.errors import InputError

_ENDINGS = {"failed": "failed", "replaced": "removed"}
_CONFIRMING = 3  # Readings in a row past the limit.
_LATE_PERIODS = 5
_STOPPED = 0.05  # Of the early readings: the machine is off, not failing.


class Rule(NamedTuple):
    """`data.failure_when`, such as `flow_l_min<8`."""

    column: str
    sign: str
    limit: float


def parse_rule(text: str) -> Rule:
    match = re.fullmatch(r"\s*(.+?)\s*([<>])\s*([^<>=]+?)\s*", text)
    if not match:
        raise InputError(f"data.failure_when must look like 'flow<8', not {text!r}.")
    return Rule(
        sheets.column_key(match[1]), match[2], numbers.number(match[3], "data.failure_when")
    )


def split(unit: Unit, series: Series | None = None, rule: Rule | None = None) -> list[Unit]:
    """Return a life for each stretch between `failed` and `replaced` events. They share a fold.

    With a rule, a life also ends where its stretch of the series passes the limit.
    """
    endings = [event for event in unit.events if event.kind in _ENDINGS]
    if not endings:
        return [_end_at_limit(unit, series, rule) if series and rule else unit]
    clock_s = np.fmax.accumulate(unit.clock_s)
    cuts: dict[int, Event] = {}
    for event in endings:
        stop = int(np.sum(~(clock_s > event.clock_s)))
        if stop and (stop not in cuts or event.kind == "failed" != cuts[stop].kind):
            cuts[stop] = event
    stops = sorted({*cuts, len(clock_s)})
    lives: list[Unit] = []
    for start, stop in zip([0, *stops], stops, strict=False):
        life = _life(unit, start, stop, cuts.get(stop))
        if series and rule:
            end_s = cuts[stop].clock_s if stop in cuts else np.inf
            own = (series.clock_s >= (clock_s[start] if start else -np.inf)) & (
                series.clock_s <= end_s
            )
            shift_s = unit.clock_s[start] - life.clock_s[0]
            life = _end_at_limit(
                life, Series(series.clock_s[own] - shift_s, series.values[own]), rule
            )
        if lives and _is_wait(lives[-1], life, cuts.get(stop)):
            wait = f"{stop - start} snapshots just after the failure are not used"
            lives[-1] = _noted(lives[-1], "event", wait)
        else:
            lives.append(life)
    if len(lives) == 1:
        return lives
    rig_run = unit.rig_run or f"folder {unit.name}"
    return [
        dataclasses.replace(life, name=f"{unit.name} life {number}", rig_run=rig_run)
        for number, life in enumerate(lives, 1)
    ]


def is_later_life(name: str) -> bool:
    """Whether `split` gave this name to a life that followed another."""
    return bool(re.search(r" life (?!1$)\d+$", name))


def _life(unit: Unit, start: int, stop: int, ending: Event | None) -> Unit:
    life = unit.part(start, stop)
    ending = None if life.failed and ending and ending.kind == "replaced" else ending
    first_s, last_s = np.nanmin(life.clock_s), np.nanmax(life.clock_s)
    age_h = life.age_h - np.nanmin(life.age_h) * bool(start)
    shift_s = first_s if start and unit.time_s is None else 0.0
    own, anywhere = set(life.files), set(unit.files if unit.findings else ())
    life = dataclasses.replace(
        life,
        age_h=age_h,
        outcome=_ENDINGS[ending.kind] if ending else life.outcome.replace(UNSTATED, "running"),
        events=tuple(
            Event(event.clock_s - shift_s, event.kind)
            for event in unit.events
            if first_s <= event.clock_s < last_s and event.kind not in _ENDINGS
        ),
        findings=tuple(
            f for f in unit.findings if f.file in own or not (start or f.file in anywhere)
        ),
    )
    if ending and life.failed and _is_late(ending.clock_s - shift_s, life):
        late = "it failed only long after this last snapshot, so it is censored"
        return _noted(life, "event", late, outcome="removed")
    return life


def _is_wait(before: Unit, life: Unit, ending: Event | None) -> bool:
    """Whether a short stretch after a failure is only the broken unit: until its repair, or to the
    end of a record whose outcome tells of the same failure."""
    ends_alike = ending.kind == "replaced" if ending else life.failed
    return before.failed and ends_alike and 10 * len(life.age_h) < len(before.age_h)


def _is_late(failed_s: float, life: Unit) -> bool:
    """Whether too much of the life went unrecorded. A failure is often written down a day later."""
    known_s = life.clock_s[np.isfinite(life.clock_s)]
    if len(known_s) < 2:
        return False
    usual_s = max(_LATE_PERIODS * np.median(np.diff(known_s)), 0.1 * np.ptp(known_s))
    return bool(failed_s - known_s[-1] > max(usual_s, 86_400 * (life.time_s is not None)))


def _noted(unit: Unit, kind: str, message: str, outcome: str = "") -> Unit:
    findings = (*unit.findings, Finding(kind, unit.files[-1], message))
    return dataclasses.replace(unit, findings=findings, outcome=outcome or unit.outcome)


def _end_at_limit(life: Unit, series: Series, rule: Rule) -> Unit:
    """End a life as failed where its readings are first past the limit three times in a row."""
    clock_s, values = (column[np.isfinite(series.values)] for column in series)
    if len(values) and rule.sign == "<" and rule.limit > 0:
        is_running = values > min(_STOPPED * np.quantile(values, 0.9), rule.limit / 2)
        clock_s, values = clock_s[is_running], values[is_running]
    beyond = values < rule.limit if rule.sign == "<" else values > rule.limit
    counts = np.cumsum(np.r_[0, beyond])
    confirmed = np.flatnonzero(counts[_CONFIRMING:] - counts[:-_CONFIRMING] == _CONFIRMING)
    text = f"{rule.column}{rule.sign}{rule.limit:g}"
    if not len(confirmed):
        brief = f"{text} at the end, but a failure takes {_CONFIRMING} readings in a row"
        return _noted(life, "log", brief) if beyond[-1:].any() else life
    failed_s = clock_s[confirmed[0]]
    rows = np.flatnonzero(life.clock_s <= failed_s + 1e-3)
    if not len(rows):
        raise InputError(f"{life.name}: {text} holds before the first snapshot.")
    if _is_late(failed_s, life):
        late = f"{text} only long after the last snapshot, so it is censored"
        return _noted(life, "log", late, outcome="removed")
    count = int(rows[-1]) + 1
    note = f"failed here by {text}; {len(life.age_h) - count} later snapshots are not used"
    return _noted(life.first(count), "log", note, outcome="failed")
