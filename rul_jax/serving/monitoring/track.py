"""One unit's forecasts so far, and what they rest on."""

import dataclasses
import math
import time
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from flax import serialization

from rul_jax.data import quantities
from rul_jax.data.sources import discovery
from rul_jax.data.unit import UNSTATED, Event, Layout, Unit
from rul_jax.forecast.alarms import DEGRADING, REPLACE, STATES, UNKNOWN
from rul_jax.pipeline.apply import Forecaster, UnitState
from rul_jax.serving import fleet_table, status
from rul_jax.serving.monitoring import legacy, marks
from rul_jax.serving.monitoring.legacy import Legacy
from rul_jax.serving.monitoring.marks import Mark, Place
from rul_jax.serving.monitoring.shared import Shared
from rul_jax.system import files

KEY = "unit/"
_UNUSED = "left out: it came late, and the files around it are gone"
_HELD = "it was so before the files of its sound running were deleted"


class Note(NamedTuple):
    """What the ledger holds of a unit beside its marks.

    Attributes:
        recording: How it is recorded, as `_recording` gives it. Empty until its first snapshot.
        reading: Whatever its feed needs to go on reading.
        origin_s: The clock at its first snapshot.
        lost_h: The hours that it ran before that snapshot, if earlier ones are lost.
        stated_h: Its starting age in `units.csv`.
        source: Where its table of trends lies, if it has one.
        basis, choices, events: The model with its settings, the decision's settings, and the
            events that its state rests on.
        held: A raised state, its fault and its start, from before snapshots were lost.
        is_current: Whether the backlog of its first start has been read.
    """

    recording: dict[str, Any] = {}
    reading: Any = None
    zoned: bool = False
    origin_s: float = math.nan
    lost_h: float | None = None
    stated_h: float | None = None
    source: str = ""
    basis: str = ""
    choices: str = ""
    events: Sequence[Any] = ()
    held: Any = None
    heard_s: float = -math.inf
    is_current: bool = False


class Track:
    """Callers hold the ledger's transaction, and after an error start from a new Track."""

    def __init__(self, shared: Shared, name: str) -> None:
        self._shared, self._ledger, self.name = shared, shared.ledger, name
        self.note = Note(*shared.ledger.note(KEY + name, ()))
        self.mark = marks.before(shared.ledger, name)
        saved = shared.ledger.note(legacy.KEY + name)
        self.legacy = Legacy(*saved) if saved else None
        self.newest, self.trouble = self.mark.place, ""
        self._sample: Unit | None = None
        self._forecaster: Forecaster | None = None
        self._made_for: object = None
        self._shape = ""
        self._state: UnitState | None = None

    def update_note(self, **changes: Any) -> None:
        self.note = self.note._replace(**changes)
        self._ledger.set_note(KEY + self.name, self.note)

    @property
    def layout(self) -> Layout:
        channels, samples, rate_hz, measures = self.note.recording["layout"]
        return Layout(tuple(channels), samples, rate_hz, tuple(measures))

    def _grounds(self) -> dict[str, Any]:
        """Look at the records afresh, through a stand-in for the unit's snapshots."""
        note, served, records = self.note, self._shared.served, self._shared.records
        sample = _stand_in(self.name, self.layout, note.recording, note.origin_s)
        sample = dataclasses.replace(sample, **discovery.known_facts(served.config.data, self.name))
        self._sample = sample = records.annotate(sample, note.origin_s, note.zoned)
        facts = [sample.condition, sample.machine, records.facts(self.name).start_age_h]
        if self._made_for != (key := [note.recording, list(sample.covariates)]):
            self._made_for, self._forecaster = key, Forecaster(served.model_for(sample))
            self._shape = files.digest(_shape(serialization.to_state_dict(self._fresh(sample))))
        return {
            "basis": files.digest(served.identity, facts, list(sample.covariates), self._shape),
            "choices": files.digest(served.config.forecast.to_dict(), served.config.data.max_gap_h),
            "events": [list(event) for event in sample.events],
        }

    def outdated(self) -> tuple[bool, float]:
        """Return whether the saved state is void, and else from when it should be computed again."""
        if not self.note.recording:
            return False, math.inf
        grounds = self._grounds()
        if grounds["basis"] != self.note.basis:
            return True, -math.inf
        moved = {*map(tuple, grounds["events"])} ^ {*map(tuple, self.note.events)}
        from_s = min((clock_s for clock_s, _ in moved), default=math.inf)
        if grounds["choices"] != self.note.choices:
            from_s = -math.inf
        if moved or from_s < math.inf:
            self.update_note(**grounds)
        return False, from_s

    def start_over(
        self, labels: list[str], times_s: list[float], until_s: float = -math.inf
    ) -> None:
        """Drop the state. The snapshots so far keep their rows, and are read again if they can be."""
        rows = self.mark.past.rows
        if self.mark.state and not self.legacy:
            numbers = np.arange(len(labels)) + self.mark.past.snapshots - len(labels)
            ages_h = rows["age_h"].to_numpy()
            if labels:
                ages_h = np.interp(numbers, rows["row"].to_numpy(), ages_h)
            state, fault, since, since_h = rows.select("state", "fault", "since", "since_h").row(-1)
            since_s = rows["since"].dt.epoch("s")[-1] if since else 3600 * (since_h or 0)
            verdict = (state, fault, since_s)
            self.legacy = Legacy(labels, times_s, ages_h.tolist(), verdict, until_s)
            self._ledger.set_note(legacy.KEY + self.name, self.legacy)
        past = self.mark.past
        self.forget()
        self.mark = Mark(past=past)  # It is shown until there are new rows.
        marks.save(self._ledger, self.name, self.mark)

    def forget(self) -> None:
        self.go_back(Mark())
        self.newest = Place()
        self.update_note(recording={}, reading=None, is_current=False)

    def go_back(self, mark: Mark) -> None:
        marks.drop_after(self._ledger, self.name, mark)
        self.mark, self._state = mark, None

    def begin(self, first: Unit, zoned: bool) -> None:
        """Take note of a unit's first snapshots, and of the hours of any that are lost."""
        lost_h, times_s = self.note.lost_h, _times_s(first)
        stated_h = self._shared.records.facts(self.name).start_age_h
        first_s = math.nan if times_s is None else float(np.fmin.reduce(times_s))
        if self.legacy and (age_h := self.legacy.age_at_h(first.files[0], first_s)) is not None:
            lost_h = age_h - (stated_h if self.note.stated_h is None else self.note.stated_h)
            is_raised = self.legacy.verdict[0] in (DEGRADING, REPLACE)
            self.update_note(held=self.legacy.verdict if is_raised else None)
        origin_s = 3600 * (stated_h + (lost_h or 0)) if times_s is None else first_s
        self.update_note(
            recording=_recording(first), zoned=zoned, origin_s=origin_s, lost_h=lost_h,
            stated_h=stated_h,
        )  # fmt: skip
        self.update_note(**self._grounds())

    @property
    def start_age_h(self) -> float:
        return (self.note.stated_h or 0) + (self.note.lost_h or 0)

    def hear(self, changed_s: float, time_s: float) -> None:
        """Take note of new data. Once the unit is followed, a file's arrival outweighs its clock."""
        heard_s = min(changed_s, time.time())
        if not self.note.is_current and math.isfinite(time_s):
            heard_s = min(heard_s, time_s - fleet_table.clock_offset_s(self.note.zoned, heard_s))
        self.update_note(heard_s=max(heard_s, self.note.heard_s))

    def pass_over(self, place: Place) -> None:
        self.mark, self.newest = self.mark._replace(place=place), place
        marks.save(self._ledger, self.name, self.mark)

    def unused_row(self, label: str, time_s: float) -> pl.DataFrame:
        """Return the row of a snapshot that cannot be put in its place, as its neighbours are gone."""
        rows, is_dated = self.mark.past.rows, self.note.recording["dated"]
        timed = rows.drop_nulls("time_s")
        age_h = (
            np.interp(time_s, timed["time_s"], timed["age_h"]) if is_dated else rows["age_h"][-1]
        )
        values = {
            "model": rows["model"][-1], "unit": self.name, "file": label, "age_h": age_h,
            "time": round(1000 * time_s) if is_dated else None, "state": UNKNOWN, "note": _UNUSED,
        }  # fmt: skip
        cells = [pl.lit(value).cast(rows[key].dtype).alias(key) for key, value in values.items()]
        return rows.clear(1).with_columns(cells, simulated=self.status().simulated)

    def advance(self, part: Unit, place: Place) -> tuple[pl.DataFrame, np.ndarray]:
        """Forecast the next snapshots, up to `place`. Return their rows, and which have none yet."""
        assert self._forecaster
        state, audited, table = self._forecaster.update(self.state or self._fresh(part), part)
        before = self.mark.past if self.mark.state else status.Past()
        past, rows = status.extended(before, audited, self._with_held(table, part))
        rows = rows.with_columns(simulated=self._forecaster.model.simulated or part.simulated)
        self.mark, self._state = Mark(place, past, serialization.to_state_dict(state)), state
        self.newest = max(self.newest, place)
        marks.save(self._ledger, self.name, self.mark)
        if not self.legacy:
            return rows, np.ones(len(rows), bool)
        return rows, ~self.legacy.has_row(part.files, _times_s(part))

    def announce(self, rows: pl.DataFrame) -> None:
        """Pass on each change of state among the newest rows, which one look may hold several of."""
        whole = self.status()
        changes = rows.filter("changed", pl.col("state") != UNKNOWN)  # It may be over already.
        for number, time_s in changes.select("row", "time_s").rows():
            known = whole.past.rows.filter(pl.col("row") <= number)
            if self.note.is_current and len(known) and known["row"][-1] == number:
                past = whole.past._replace(rows=known, measured_s=time_s or math.nan)
                row = fleet_table.as_measured(whole._replace(past=past))
                self._shared.announce(fleet_table.Entry(row, whole))

    def catch_up(self) -> None:
        if not self.note.is_current and self.mark.state:
            self.legacy = None
            self._ledger.execute("DELETE FROM notes WHERE key = ?", [legacy.KEY + self.name])
            self.update_note(is_current=True)

    def _fresh(self, unit: Unit) -> UnitState:
        assert self._forecaster
        return self._forecaster.init(unit)

    @property
    def state(self) -> UnitState | None:
        if self._state is None and self.mark.state and self._sample:
            self._state = serialization.from_state_dict(self._fresh(self._sample), self.mark.state)
        return self._state

    def _with_held(self, table: pl.DataFrame, part: Unit) -> pl.DataFrame:
        """A baseline from a worn machine shows no wear, so the old state holds until an event."""
        if not self.note.held:
            return table
        state, fault, since_s = self.note.held
        ends = [e for e in part.events if e.clock_s >= since_s and e.kind != "sensor_changed"]
        is_before = ~(part.clock_s > min(ends, default=Event(math.inf, "")).clock_s)
        holds = pl.Series(is_before) & table["state"].is_in(STATES[: STATES.index(state)])
        since = None if part.time_s is None else round(1000 * since_s)
        values = {"state": state, "reason": _HELD, "fault": fault, "since": since, "since_h": None}
        return table.with_columns(
            pl.when(holds).then(pl.lit(value).cast(table[name].dtype)).otherwise(name).alias(name)
            for name, value in values.items()
        )

    def status(self) -> status.UnitStatus:
        brief = status.UnitStatus(
            self.name, self.mark.past, zoned=self.note.zoned, heard_s=self.note.heard_s,
            trouble=self.trouble,
        )  # fmt: skip
        if not (self._sample and self._forecaster and self.mark.state) or self.trouble:
            return brief
        model = self._forecaster.model
        return brief._replace(
            state=self.state, model=model, layout=self.layout, machine=self._sample.machine,
            simulated=model.simulated or self._sample.simulated,
        )  # fmt: skip


def _times_s(part: Unit) -> np.ndarray | None:
    """Return what tells snapshots apart. The ages of files count from the first that is left."""
    return part.clock_s if part.signals is None else part.time_s


def _recording(first: Unit) -> dict[str, Any]:
    def least(columns: Any) -> dict[str, float]:
        return {
            name: float(np.fmin.reduce(quantities.early(values), initial=np.nan))
            for name, values in columns.items()
        }

    return {
        "layout": first.layout,
        "dated": first.time_s is not None,
        "readings": least(first.readings),
        "covariates": least(first.covariates),
    }


def _stand_in(name: str, layout: Layout, recording: dict[str, Any], origin_s: float) -> Unit:
    shape = (1, len(layout.channels), layout.samples)
    unit = Unit(
        name, np.broadcast_to(np.float32(0), shape) if layout.samples else None, np.zeros(1),
        layout.sample_rate_hz, UNSTATED, layout.channels, measures=layout.measures,
        readings={key: np.array([value]) for key, value in recording["readings"].items()},
        covariates={key: np.array([value]) for key, value in recording["covariates"].items()},
    )  # fmt: skip
    return dataclasses.replace(unit, time_s=np.array([origin_s]) if recording["dated"] else None)


def _shape(tree: Any) -> Any:
    """A release that remembers other things must not read an older state."""
    if isinstance(tree, dict):
        return {name: _shape(item) for name, item in tree.items()}
    return np.shape(tree)
