"""`events.csv`: what was done to each unit, and when."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from rul_jax.data.records import clocks, unit_names
from rul_jax.data.text import sheets
from rul_jax.data.unit import EVENTS, Event
from rul_jax.errors import InputError, unknown_name

NAME = "events.csv"
_END_OF_DAY_S = 86_399


class Diary(NamedTuple):
    """A file's events, on its own clock."""

    clock: clocks.Clock
    events: dict[str, list[Event]]  # By `unit_names.key`, which is empty for the folder's own unit.
    names: list[str]  # As typed.


def read(path: Path, date_order: str, habit: str, dated: bool) -> Diary:
    """Read every row, or refuse: a lost replacement would join two lives.

    `dated` says whether the snapshots are. An event with only a day counts at its end, so that
    no snapshot of the old part starts a baseline.
    """
    if not path.stat().st_size:
        return Diary(clocks.Clock(path, dated), {}, [])
    sheet = sheets.read(path, [clocks.COLUMNS, ["event"]])
    is_event = sheet.cells["event"].is_not_null() | (
        sheet.cells[sheet.first_of(clocks.COLUMNS)].is_not_null()
    )
    sheet = sheet._replace(cells=sheet.cells.filter(is_event))
    times = clocks.read(sheet, date_order, habit, bare_hours=not dated)
    unit = sheet.first_of(unit_names.COLUMNS)
    events: dict[str, list[Event]] = {}
    for row, clock_s, text in zip(sheet.cells.to_dicts(), times.clock_s, times.text, strict=True):
        kind, name = sheets.column_key(row["event"] or ""), row.get(unit) or ""
        if kind not in EVENTS:
            raise unknown_name(f"event in {path}:", row["event"] or "", EVENTS)
        if unit and not name:
            raise InputError(f"{path} has a row with the event {kind!r} and no unit.")
        if np.isnan(clock_s):
            raise InputError(
                f"{path}: {text or ''!r} is not a time, for the event {kind} of {name}."
            )
        has_hour = sheet.separator and ":" in text  # A workbook gives every day one.
        is_day = times.clock.dated and clock_s % 86_400 == 0 and not has_hour
        events.setdefault(unit_names.key(name), []).append(
            Event(float(clock_s + _END_OF_DAY_S * is_day), kind)
        )
    return Diary(times.clock, events, sorted(set(sheet.cells[unit])) if unit else [])


def on_timeline(
    events: list[Event], clock: clocks.Clock, timeline: clocks.Timeline, time_zone: str
) -> list[Event]:
    clock_s = clocks.onto(timeline, clock, np.array([e.clock_s for e in events]), time_zone)
    return [Event(float(at_s), event.kind) for at_s, event in zip(clock_s, events, strict=True)]
