"""Following one unit's folder of snapshot files."""

import dataclasses
import math
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import polars as pl
import xxhash

from rul_jax.data.folders import folder
from rul_jax.data.sources import discovery
from rul_jax.data.unit import UNSTATED, Layout, Unit
from rul_jax.serving import predict
from rul_jax.serving.monitoring import journal, marks
from rul_jax.serving.monitoring.arrivals import Arrivals
from rul_jax.serving.monitoring.marks import Mark, Place
from rul_jax.serving.monitoring.shared import Shared
from rul_jax.serving.monitoring.snapshots import Known, Snapshots
from rul_jax.serving.monitoring.track import Track
from rul_jax.system import files

_BATCH_VALUES = 2**22
_BATCH_FILES = 512
_YOUNG = 8  # Up to so many snapshots, a half-written one may have misled us about the layout.
_UNFINISHED = ("short", "unreadable", "unavailable")
_PATIENCE_S = 600.0  # For the newest file to become readable, before it counts as bad.
_LOOKS_FOR_MOVED = 3


class Reading(NamedTuple):
    """Attributes:
    first_s: The clock of the first snapshot.
    owed: Snapshots that are known but have no row yet, since they did not come in order.
    """

    habits: Any = ()
    first_s: float = math.nan
    owed: Sequence[int] = ()
    owed_from: Any = None


class FolderFeed:
    def __init__(self, shared: Shared, path: Path, form: folder.Format) -> None:
        self._shared, self._ledger, self._form = shared, shared.ledger, form
        self._data, self.path = shared.served.config.data, path
        self._track = Track(shared, files.printable(path.name))
        self._snapshots = Snapshots(shared.ledger, self._track.name)
        self._arrivals = Arrivals(shared.ledger, self._track.name, path, shared.ours)
        self._looks_owing = 0

    @property
    def tracks(self) -> list[Track]:
        return [self._track]

    @property
    def is_busy(self) -> bool:
        return self._arrivals.are_waiting or bool(self._reading.owed)

    @property
    def _reading(self) -> Reading:
        return Reading(*self._track.note.reading or ())

    def _update(self, **changes: Any) -> None:
        self._track.update_note(reading=self._reading._replace(**changes))

    def notice(self, path: Path) -> None:
        self._arrivals.notice(path)

    def look_at_all(self) -> None:
        self._arrivals.look_at_all()

    def look(self, final: bool) -> Iterator[pl.DataFrame]:
        """Yield the new rows, once they are safe in the ledger. With `final`, wait for nothing."""
        with self._ledger:
            self._follow_records()
        resting = self._arrivals.at_rest(0 if final else self._shared.rest_s)
        if resting and self._was_misled(resting):
            resting = self._arrivals.at_rest(0)
        if resting:
            yield from self._read(resting, final)
        with self._ledger:
            paid = self._pay(final) if self._reading.owed else []
            self._track.catch_up()
        yield from paid

    def _follow_records(self) -> None:
        is_void, from_s = self._track.outdated()
        if is_void:
            known = self._snapshots.after(Place())
            known = [each for each in known if each.id not in self._reading.owed]
            times_s = [each.order_s for each in known] * self._track.note.recording["dated"]
            self._track.start_over([each.label for each in known], times_s)
            self._forget()
        elif from_s < math.inf and not self._reading.owed:
            dated_s = from_s if self._track.note.recording["dated"] else -math.inf
            if way := self._way_back(Place(dated_s)):  # Or it takes effect at the next snapshot.
                self._replay(*way, set())

    def _forget(self) -> None:
        self._snapshots.forget()
        self._arrivals.forget()
        self._arrivals.look_at_all()

    def _was_misled(self, resting: dict[str, float]) -> bool:
        """Start again if more files show another layout or other times than the first few did."""
        track = self._track
        if not track.note.recording or track.mark.past.snapshots > _YOUNG:
            return False
        known = self._snapshots.after(Place())
        if track.note.lost_h is not None or not all(map(self._is_there, known)):
            return False
        listing = self._list(list({*resting, *(each.file for each in known)}), folder.Habits())
        timed_by = folder.Habits(*self._reading.habits).timed_by
        if (self._layout(listing), listing.habits.timed_by) == (track.layout, timed_by):
            return False
        with self._ledger:
            self._shared.journal.withdraw(each.id for each in known)
            track.forget()
            self._forget()
        return True

    def _list(self, names: list[str], habits: folder.Habits) -> folder.Listing:
        return self._form.list_files(self.path, self._data, names, habits)

    def _layout(self, listing: folder.Listing) -> Layout:
        served = self._shared.served
        return discovery.input_layout(
            listing, self._form, self._data, served.layout, served.rate_is_given
        )

    def _batches(self, count: int, layout: Layout) -> list[range]:
        size = min(max(_BATCH_VALUES // (len(layout.channels) * layout.samples), 4), _BATCH_FILES)
        return [range(start, min(start + size, count)) for start in range(0, count, size)]

    def _part(self, listing: folder.Listing, layout: Layout) -> Unit:
        return folder.read_part(
            listing, self._form, layout, self._data, np.zeros(len(listing.paths)),
            name=self._track.name, outcome=UNSTATED,
            **discovery.known_facts(self._data, self.path.name),
        )  # fmt: skip

    def _read(self, resting: dict[str, float], final: bool) -> Iterator[pl.DataFrame]:
        is_first, arrivals = not self._track.note.recording, self._arrivals
        listing = self._list(list(resting), folder.Habits(*self._reading.habits))
        names = [arrivals.name(path) for path in listing.paths]
        if listing.habits.timed_by == "period" and any(map(self._snapshots.is_taken, names)):
            # In a ring of names, only the files' own times tell the order.
            order = np.argsort([arrivals.changed_s(name) for name in names], kind="stable")
            listing, names = listing.take(order), [names[i] for i in order]
        if names:
            layout = self._layout(listing) if is_first else self._track.layout
        for batch in self._batches(len(names), layout) if names else ():
            some = listing.take(batch)._replace(findings=listing.findings * (not batch.start))
            part = self._part(some, layout)
            faults = {f.file: f.kind for f in part.findings if f.left_out}
            # A recorder may pause in the middle of a file. Once the next exists, it should be whole.
            is_unfinished = batch.stop == len(names) and faults.get(part.files[-1]) in _UNFINISHED
            if is_unfinished and not final and resting.get(names[-1], 0) < _PATIENCE_S:
                batch = batch[:-1]
            if not batch:
                break
            if not self._track.note.recording:
                predict.refuse_mismatch(part, self.path)
            with self._ledger:
                part, some = part.first(len(batch)), some.take(range(len(batch)))
                rows = self._admit(some, part, faults)
                for index, label in zip(batch, part.files, strict=True):
                    is_last_of_file = names[index + 1 : index + 2] != [names[index]]
                    if faults.get(label) == "unavailable":
                        arrivals.postpone(names[index])
                    elif is_last_of_file:
                        arrivals.finish(names[index])
            yield from rows
        with self._ledger:
            for name in resting.keys() - set(names):
                arrivals.finish(name, for_good=bool(self._track.note.recording))

    def _admit(
        self, listing: folder.Listing, part: Unit, faults: dict[str, str]
    ) -> list[pl.DataFrame]:
        """Forecast a batch that is new and in order. Of any other, owe the rows."""
        assert part.signals is not None
        note, is_counted = self._track.note, listing.habits.timed_by == "period"
        fresh, changed = [], []
        for path, time_s, signal, label in zip(
            listing.paths, listing.clock_s.tolist(), part.signals, part.files, strict=True
        ):
            if note.lost_h is not None and listing.dated and time_s < note.origin_s:
                continue  # It had its row, in the part of the record that was lost.
            digest = "" if label in faults else xxhash.xxh3_64_hexdigest(signal.tobytes())
            new, replaced = self._snapshots.admit(
                math.nan if is_counted else time_s, self._data.period_s * is_counted, digest,
                self._arrivals.name(path), label,
            )  # fmt: skip
            fresh += [new] if new else []
            changed += [replaced] if replaced else []
        self._shared.journal.withdraw(each.id for each in changed)
        self._update(habits=listing.habits)
        if not fresh:
            return []
        places, reading = [each.place for each in fresh], self._reading
        is_plain = len(fresh) == len(part.files) and not changed and not reading.owed
        if is_plain and places == sorted(places) and places[0] > self._track.mark.place:
            return [self._forecast(listing, part, fresh, {each.id for each in fresh})]
        places += [each.place for each in changed] + [Place(*reading.owed_from or places[0])]
        self._update(owed=[*reading.owed, *(each.id for each in fresh)], owed_from=min(places))
        return []

    def _forecast(
        self, listing: folder.Listing, part: Unit, known: Sequence[Known], wanted: set[int]
    ) -> pl.DataFrame:
        """Advance over some snapshots, and write the rows of the wanted ones."""
        track, records, newest = self._track, self._shared.records, self._track.newest
        is_counted = listing.habits.timed_by == "period"
        clock_s = np.array([each.order_s for each in known]) if is_counted else listing.clock_s
        if not track.mark.state:
            self._update(first_s=float(np.fmin.reduce(clock_s)))
            track.begin(part, listing.zoned)
        age_h = track.start_age_h + (clock_s - self._reading.first_s) / 3600
        part = dataclasses.replace(part, age_h=age_h)
        part = records.annotate(part, track.note.origin_s, track.note.zoned)
        if known[-1].place > newest:
            time_s = known[-1].order_s if listing.dated else math.nan
            track.hear(self._arrivals.changed_s(known[-1].file), time_s)
        rows, lacks_row = track.advance(part, known[-1].place)
        keep = lacks_row & np.array([each.id in wanted for each in known])
        ids = [each.id for each, is_kept in zip(known, keep, strict=True) if is_kept]
        lines = journal.to_text(rows.filter(keep)).splitlines(keepends=True)
        self._shared.journal.add(zip(ids, lines, strict=True))
        track.announce(rows.filter(keep & np.array([each.place > newest for each in known])))
        return rows.filter(keep)

    def _is_there(self, known: Known) -> bool:
        return self._arrivals.is_as_read(known.file)

    def _way_back(self, start: Place) -> tuple[Mark, list[Known]] | None:
        """Return the last mark before a place and the snapshots since, if their files are there."""
        mark = marks.before(self._ledger, self._track.name, start)
        known = self._snapshots.after(mark.place)
        return (mark, known) if all(map(self._is_there, reversed(known))) else None

    def _replay(self, mark: Mark, known: list[Known], wanted: set[int]) -> list[pl.DataFrame]:
        self._track.go_back(mark)
        habits, layout, tables = folder.Habits(*self._reading.habits), self._track.layout, []
        for batch in self._batches(len(known), layout):
            some = [known[i] for i in batch]
            listing = self._relisted(some, habits)
            rows = self._forecast(listing, self._part(listing, layout), some, wanted)
            tables += [rows] * bool(len(rows))
        return tables

    def _relisted(self, known: Sequence[Known], habits: folder.Habits) -> folder.Listing:
        listing = self._list(list({each.file for each in known}), habits)
        names = list(map(self._arrivals.name, listing.paths))
        parts = listing.labels if listing.parts else [""] * len(names)
        places = {key: i for i, key in enumerate(zip(names, parts, strict=True))}
        keys = [(each.file, each.label * bool(listing.parts)) for each in known]
        if lost := [key[0] for key in keys if key not in places]:
            raise FileNotFoundError(f"{lost[0]} changed while it was read")
        return listing.take([places[key] for key in keys])

    def _pay(self, final: bool) -> list[pl.DataFrame]:
        """Put the owed snapshots in their places, and compute the rows after them again."""
        start, owed = Place(*self._reading.owed_from), set(self._reading.owed)
        way, tables = self._way_back(start), []
        self._looks_owing += 1
        if not (way or final) and self._looks_owing <= _LOOKS_FOR_MOVED:
            return []  # A file that seems gone may turn up under another name.
        later = self._snapshots.after(start._replace(snapshot=start.snapshot - 1))
        lines = self._shared.journal.withdraw(each.id for each in later)
        for each in later:
            if each.id in owed and not way:
                way = self._way_back(each.place)
            if way:
                tables += self._replay(*way, owed | lines.keys())
                break
            if each.id in owed:
                tables.append(self._unused(each))
                lines[each.id] = journal.to_text(tables[-1])
            self._shared.journal.add([(each.id, lines.pop(each.id))] if each.id in lines else [])
        self._update(owed=(), owed_from=None)
        self._looks_owing = 0
        return tables

    def _unused(self, known: Known) -> pl.DataFrame:
        if known.place > self._track.mark.place:  # Its file went before it could be read again.
            self._track.pass_over(known.place)
        return self._track.unused_row(known.label, known.order_s)
