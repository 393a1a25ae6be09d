"""One unit's forecasts so far."""

import math
import time
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from flax import serialization

from rul_jax.data.unit import Unit
from rul_jax.forecast.alarms import DEGRADING, REPLACE, UNKNOWN
from rul_jax.pipeline.apply import UnitState
from rul_jax.serving import fleet_table, status
from rul_jax.serving.monitoring import grounds, legacy, marks
from rul_jax.serving.monitoring.grounds import Grounds, Recording, Setup
from rul_jax.serving.monitoring.legacy import Legacy
from rul_jax.serving.monitoring.marks import Mark, Place
from rul_jax.serving.monitoring.shared import Shared

KEY = "unit/"


class Note(NamedTuple):
    """What the ledger holds of a unit beside its marks.

    Attributes:
        recording: None until its first snapshot.
        reading: Whatever its feed needs to go on reading.
        stated_h: Its starting age in `units.csv`.
        lost_h: The hours that it ran before its first snapshot, if earlier ones are lost.
        held: The verdict from before they were lost, if it was a raised state.
        is_current: Whether the backlog of its first start has been read.
    """

    recording: Recording | None = None
    grounds: Any = ()
    reading: Any = None
    stated_h: float | None = None
    lost_h: float | None = None
    held: Any = None
    heard_s: float = -math.inf
    is_current: bool = False


class Review(NamedTuple):
    """Whether a unit's state is void, from when it is out of date, and whether to wait and see."""

    is_void: bool = False
    from_s: float = math.inf
    is_open: bool = False


class Track:
    """Callers hold the ledger's transaction, and after an error start from a new Track."""

    def __init__(self, shared: Shared, name: str) -> None:
        self._shared, self._ledger, self.name = shared, shared.ledger, name
        note = Note(*shared.ledger.note(KEY + name, ()))
        self.note = note._replace(recording=note.recording and grounds.from_json(note.recording))
        self.mark = marks.before(shared.ledger, name)
        saved = shared.ledger.note(legacy.KEY + name)
        self._legacy = Legacy(*saved) if saved else None
        self.newest, self.trouble = self.mark.place, ""
        self._setup: Setup | None = None
        self._state: UnitState | None = None
        self._doubted: Grounds | None = None

    def update_note(self, **changes: Any) -> None:
        self.note = self.note._replace(**changes)
        self._ledger.set_note(KEY + self.name, self.note)

    @property
    def setup(self) -> Setup:
        assert self.note.recording
        served, records = self._shared.served, self._shared.records
        self._setup = self._setup or Setup(served, records, self.name, self.note.recording)
        return self._setup

    @property
    def start_age_h(self) -> float:
        return (self.note.stated_h or 0) + (self.note.lost_h or 0)

    @property
    def _zone(self) -> str:
        is_utc = self.note.recording and self.note.recording.zoned
        return "UTC" if is_utc else self._shared.served.config.data.time_zone

    def review(self, final: bool) -> Review:
        """Compare the state's grounds with today's. A record that is being saved may be gone for a
        moment, so a change counts once two looks agree on it."""
        if not self.note.recording:
            return Review()
        now, saved = self.setup.grounds(), Grounds(*self.note.grounds)
        doubted, self._doubted = self._doubted, now
        if now == saved or not (final or now == doubted):
            return Review(is_open=now != saved)
        if now.basis == saved.basis:
            self.update_note(grounds=now)
        return Review(now.basis != saved.basis, now.differs_from_s(saved))

    def start_over(self, inherited: Legacy) -> None:
        """Drop the state. The snapshots so far keep their rows, and are read again if they can be."""
        if not self._legacy:
            self._legacy = inherited
            self._ledger.set_note(legacy.KEY + self.name, inherited)
        past = self.mark.past
        self.forget()
        self.mark = Mark(past=past)  # It is shown until there are new rows.
        marks.save(self._ledger, self.name, self.mark)

    def forget(self) -> None:
        self.go_back(Mark())
        self.newest, self._setup = Place(), None
        self.update_note(recording=None, reading=None, is_current=False)

    def go_back(self, mark: Mark) -> None:
        marks.drop_after(self._ledger, self.name, mark)
        self.mark, self._state = mark, None

    def pass_over(self, place: Place) -> None:
        self.mark, self.newest = self.mark._replace(place=place), place
        marks.save(self._ledger, self.name, self.mark)

    def begin(self, first: Unit, zoned: bool) -> None:
        """Take note of a unit's first snapshots, and of the hours of any that are lost."""
        lost_h, held, times_s = self.note.lost_h, self.note.held, legacy.times_s(first)
        stated_h = self._shared.records.facts(self.name).start_age_h
        first_s = math.nan if times_s is None else float(np.fmin.reduce(times_s))
        if self._legacy and (age_h := self._legacy.age_at_h(first.files[0], first_s)) is not None:
            lost_h = age_h - (stated_h if self.note.stated_h is None else self.note.stated_h)
            held = self._legacy.verdict if self._legacy.verdict[0] in (DEGRADING, REPLACE) else None
        origin_s = 3600 * (stated_h + (lost_h or 0)) if times_s is None else first_s
        recording, self._setup = grounds.recording_of(first, zoned, origin_s), None
        self.update_note(recording=recording, stated_h=stated_h, lost_h=lost_h, held=held)
        self.update_note(grounds=self.setup.grounds())

    def hear(self, changed_s: float, time_s: float) -> None:
        """Take note of new data. Once the unit is followed, a file's arrival outweighs its clock."""
        heard_s = min(changed_s, time.time())
        if not self.note.is_current and math.isfinite(time_s):
            heard_s = min(heard_s, time_s - fleet_table.clock_offset_s(self._zone, heard_s))
        self.update_note(heard_s=max(heard_s, self.note.heard_s))

    def advance(self, part: Unit, place: Place) -> tuple[pl.DataFrame, np.ndarray]:
        """Forecast the next snapshots, up to `place`. Return their rows, and which have none yet."""
        state, audited, table = self.setup.forecaster.update(self._present(), part)
        table = legacy.with_held(table, part, self.note.held) if self.note.held else table
        before = self.mark.past if self.mark.state else status.Past()
        past, rows = status.extended(before, audited, table)
        self.mark, self._state = Mark(place, past, serialization.to_state_dict(state)), state
        self.newest = max(self.newest, place)
        marks.save(self._ledger, self.name, self.mark)
        has_row = self._legacy.has_row(part) if self._legacy else np.zeros(len(rows), bool)
        return rows.with_columns(simulated=self.status().simulated), ~has_row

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
            self._legacy = None
            self._ledger.execute("DELETE FROM notes WHERE key = ?", [legacy.KEY + self.name])
            self.update_note(is_current=True)

    def _present(self) -> UnitState:
        if self._state is None:
            first, saved = self.setup.first_state, self.mark.state
            self._state = serialization.from_state_dict(first, saved) if saved else first
        return self._state

    def status(self) -> status.UnitStatus:
        setup = self._setup
        brief = status.UnitStatus(
            self.name, self.mark.past, zone=self._zone,
            heard_s=self.note.heard_s, trouble=self.trouble,
        )  # fmt: skip
        is_void = self._doubted and self._doubted.basis != Grounds(*self.note.grounds).basis
        if not (setup and self.mark.state) or (is_void and self._state is None):
            return brief
        model = setup.forecaster.model
        return brief._replace(
            state=self._present(), model=model, layout=setup.recording.layout,
            machine=setup.sample.machine, simulated=model.simulated or setup.sample.simulated,
        )  # fmt: skip
