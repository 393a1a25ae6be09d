"""Following one unit's folder of snapshot files."""

import math
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import polars as pl
import xxhash

from rul_jax.data.folders import folder
from rul_jax.data.sources import discovery
from rul_jax.data.unit import Layout, Unit
from rul_jax.serving import predict
from rul_jax.serving.monitoring import legacy
from rul_jax.serving.monitoring.arrivals import Arrivals
from rul_jax.serving.monitoring.folder_rows import FolderRows, batches
from rul_jax.serving.monitoring.marks import Place
from rul_jax.serving.monitoring.shared import Shared
from rul_jax.serving.monitoring.track import Track
from rul_jax.system import files

_YOUNG = 8  # Up to so many snapshots, a half-written one may have misled us about the layout.
_UNFINISHED = ("short", "unreadable", "unavailable")
_PATIENCE_S = 600.0  # For the newest file to become readable, before it counts as bad.
_LOOKS_FOR_MOVED = 3  # A file that seems gone may turn up under another name.


class FolderFeed:
    def __init__(self, shared: Shared, path: Path, form: folder.Format) -> None:
        self._shared, self._ledger, self._form, self.path = shared, shared.ledger, form, path
        self._track = Track(shared, files.printable(path.name))
        self.arrivals = Arrivals(shared.ledger, self._track.name, path, shared.ours)
        self._rows = FolderRows(shared, self._track, self.arrivals, form)
        self._snapshots, self.tracks = self._rows.snapshots, [self._track]
        self._looks_owing, self._is_unsettled = 0, False
        self._stalled: dict[str, object] = {}

    @property
    def is_busy(self) -> bool:
        return self.arrivals.are_waiting or bool(self._rows.reading.owed) or self._is_unsettled

    def look(self, final: bool) -> Iterator[pl.DataFrame]:
        """Yield the new rows, once they are safe in the ledger. With `final`, wait for nothing."""
        if not self.path.is_dir():  # A share that has dropped out takes its records with it.
            self.arrivals.at_rest(0)
            return
        resting = self.arrivals.at_rest(0 if final else self._shared.rest_s)
        if self._has_started_over(final) or (resting and self._was_misled(resting)):
            resting = self.arrivals.at_rest(0)  # All together, so that they keep their order.
        if self._is_unsettled:
            return
        if resting and not self._is_still_stalled(resting):
            yield from self._read(resting, final)
        with self._ledger:
            paid = self._pay(final) if self._rows.reading.owed else []
            self._track.catch_up()
        yield from paid

    def _has_started_over(self, final: bool) -> bool:
        track, owed = self._track, set(self._rows.reading.owed)
        with self._ledger:
            is_void, from_s, self._is_unsettled = track.review(final)
            if is_void:
                known = [each for each in self._snapshots.after(Place()) if each.id not in owed]
                times_s = [each.order_s for each in known] * track.setup.recording.dated
                track.start_over(
                    legacy.of_files(track.mark.past, [k.label for k in known], times_s)
                )
                self._forget()
            elif from_s < math.inf and not owed:
                start = Place(from_s if track.setup.recording.dated else -math.inf)
                if way := self._rows.way_back(start):  # Or it takes effect at the next snapshot.
                    self._rows.replay(way, set())
        if is_void:
            self.arrivals.look_at_all()
        return is_void

    def _forget(self) -> None:
        self._snapshots.forget()
        self.arrivals.forget()

    def _was_misled(self, resting: dict[str, float]) -> bool:
        """Start again if more files show another layout or other times than the first few did."""
        track, recording = self._track, self._track.note.recording
        if not recording or track.mark.past.snapshots > _YOUNG or track.note.lost_h is not None:
            return False
        if not self._rows.are_there(known := self._snapshots.after(Place())):
            return False
        listing = self._rows.listing(list({*resting, *(each.file for each in known)}), habits=())
        before = recording.layout, folder.Habits(*self._rows.reading.habits).timed_by
        if not listing.paths or (self._layout(listing), listing.habits.timed_by) == before:
            return False
        with self._ledger:
            self._shared.journal.withdraw(each.id for each in known)
            track.forget()
            self._forget()
        self.arrivals.look_at_all()
        return True

    def _layout(self, listing: folder.Listing) -> Layout:
        served = self._shared.served
        return discovery.input_layout(
            listing, self._form, served.config.data, served.layout, served.rate_is_given
        )

    def _is_still_stalled(self, resting: dict[str, float]) -> bool:
        """Whether all that waits is a file that was too short, and is as it was."""
        versions = {name: self.arrivals.version(name) for name in resting if self._stalled}
        return bool(versions) and versions == self._stalled and max(resting.values()) < _PATIENCE_S

    def _in_order(self, resting: dict[str, float]) -> tuple[folder.Listing, list[str]]:
        listing = self._rows.listing(list(resting))
        names = [self.arrivals.name(path) for path in listing.paths]
        if listing.habits.timed_by != "period" or not any(map(self._snapshots.is_taken, names)):
            return listing, names
        # In a ring of names, only the files' own times tell the order.
        order = np.argsort([self.arrivals.changed_s(name) for name in names], kind="stable")
        return listing.take(order), [names[i] for i in order]

    def _read(self, resting: dict[str, float], final: bool) -> Iterator[pl.DataFrame]:
        (listing, names), recording = self._in_order(resting), self._track.note.recording
        layout = recording.layout if recording else self._layout(listing) if names else None
        self._stalled = {}
        if layout and not recording:
            spread = np.unique(np.linspace(0, len(names) - 1, _YOUNG).astype(int))
            predict.refuse_mismatch(self._rows.read(listing.take(spread), layout), self.path)
        for batch in batches(len(names), layout) if layout else ():
            assert layout
            some = listing.take(batch)._replace(findings=listing.findings * (not batch.start))
            part = self._rows.read(some, layout)
            faults = {f.file: f.kind for f in part.findings if f.left_out}
            # A recorder may pause in the middle of a file. Once the next exists, it should be whole.
            fault = faults.get(part.files[-1]) if batch.stop == len(names) else None
            if fault in _UNFINISHED and not final and resting.get(names[-1], 0) < _PATIENCE_S:
                self._stalled = {
                    names[-1]: fault != "unavailable" and self.arrivals.version(names[-1])
                }
                if not (batch := batch[:-1]):
                    break
            with self._ledger:
                rows = self._admit(some.take(range(len(batch))), part.first(len(batch)), faults)
                for index, label in zip(batch, part.files, strict=False):
                    if faults.get(label) == "unavailable":
                        self.arrivals.postpone(names[index])
                    elif names[index + 1 : index + 2] != [names[index]]:  # Its file's last.
                        self.arrivals.finish(names[index])
            yield from rows
        with self._ledger:
            for name in resting.keys() - set(names):
                self.arrivals.finish(name, for_good=bool(self._track.note.recording))

    def _admit(
        self, listing: folder.Listing, part: Unit, faults: dict[str, str]
    ) -> list[pl.DataFrame]:
        """Forecast a batch that is new and in order. Of any other, owe the rows."""
        assert part.signals is not None
        note, is_counted = self._track.note, listing.habits.timed_by == "period"
        has_lost = note.lost_h is not None and listing.dated
        least_s = note.recording.origin_s if note.recording and has_lost else -math.inf
        step_s, fresh, replaced = self._shared.served.config.data.period_s * is_counted, [], []
        for path, time_s, signal, label in zip(
            listing.paths, listing.clock_s.tolist(), part.signals, part.files, strict=True
        ):
            if time_s < least_s:
                continue  # It had its row, in the part of the record that was lost.
            digest = "" if label in faults else xxhash.xxh3_64_hexdigest(signal.tobytes())
            new, old = self._snapshots.admit(
                math.nan if is_counted else time_s, step_s, digest, self.arrivals.name(path), label
            )
            fresh += [new] if new else []
            replaced += [old] if old else []
        self._shared.journal.withdraw(each.id for each in replaced)
        self._rows.update(habits=listing.habits)
        if not fresh:
            return []
        places, reading = [each.place for each in fresh], self._rows.reading
        is_plain = len(fresh) == len(part.files) and not replaced and not reading.owed
        if is_plain and places == sorted(places) and places[0] > self._track.mark.place:
            return [self._rows.forecast(listing, part, fresh, {each.id for each in fresh})]
        if not note.recording:
            self._track.begin(part, listing.zoned)
        places += [each.place for each in replaced] + [Place(*reading.owed_from or places[0])]
        self._rows.update(owed=[*reading.owed, *(each.id for each in fresh)], owed_from=min(places))
        return []

    def _pay(self, final: bool) -> list[pl.DataFrame]:
        way = self._rows.way_back(Place(*self._rows.reading.owed_from))
        self._looks_owing += 1
        if not (way or final) and self._looks_owing <= _LOOKS_FOR_MOVED:
            return []
        self._looks_owing = 0
        return self._rows.pay(way)
