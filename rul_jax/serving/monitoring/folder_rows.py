"""The rows of one unit's snapshot files: in order as they come, or again after one came late."""

import dataclasses
import itertools
import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from rul_jax.data.folders import folder
from rul_jax.data.sources import discovery
from rul_jax.data.unit import UNSTATED, Layout, Unit
from rul_jax.forecast.alarms import UNKNOWN
from rul_jax.serving.monitoring import journal, marks
from rul_jax.serving.monitoring.arrivals import Arrivals
from rul_jax.serving.monitoring.marks import Mark, Place
from rul_jax.serving.monitoring.shared import Shared
from rul_jax.serving.monitoring.snapshots import Known, Snapshots
from rul_jax.serving.monitoring.track import Track

_BATCH_VALUES, _BATCH_FILES = 2**22, 512
_UNUSED = "left out: it came late, and the files around it are gone"

Way = tuple[Mark, list[Known]]  # A saved state, and all snapshots since.


class Reading(NamedTuple):
    """How far a folder has been read.

    Attributes:
        first_s: The listing's clock at the first snapshot.
        owed: Snapshots that are known but have no row yet, since they did not come in order.
        owed_from: The first place whose row they change.
    """

    habits: Any = ()
    first_s: float = math.nan
    owed: Sequence[int] = ()
    owed_from: Any = None


def batches(count: int, layout: Layout) -> list[range]:
    """Cut some snapshots into batches. The last are shorter, as each leaves a mark to go back to."""
    size = min(max(_BATCH_VALUES // (len(layout.channels) * layout.samples), 4), _BATCH_FILES)
    cuts = {
        *range(0, count, size),
        *(count - n for n in marks.SPACINGS[1:] if n + 8 <= count),
        count,
    }
    return [range(start, stop) for start, stop in itertools.pairwise(sorted(cuts))]


class FolderRows:
    def __init__(
        self, shared: Shared, track: Track, arrivals: Arrivals, form: folder.Format
    ) -> None:
        self._shared, self._track, self._arrivals, self._form = shared, track, arrivals, form
        self._data, self._path = shared.served.config.data, arrivals.folder
        self.snapshots = Snapshots(shared.ledger, track.name)

    @property
    def reading(self) -> Reading:
        return Reading(*self._track.note.reading or ())

    def update(self, **changes: Any) -> None:
        self._track.update_note(reading=self.reading._replace(**changes))

    def listing(self, names: Sequence[str], habits: Any = None) -> folder.Listing:
        habits = folder.Habits(*self.reading.habits if habits is None else habits)
        return self._form.list_files(self._path, self._data, names, habits)

    def read(self, listing: folder.Listing, layout: Layout) -> Unit:
        """A file that is moved meanwhile is no bad file, so that raises, for a later look."""
        part = folder.read_part(
            listing, self._form, layout, self._data, np.zeros(len(listing.paths)),
            name=self._track.name, outcome=UNSTATED,
            **discovery.known_facts(self._data, self._path.name),
        )  # fmt: skip
        faulty = {finding.file for finding in part.findings if finding.left_out}
        for path, label in zip(listing.paths, part.files, strict=True):
            if label in faulty and not path.exists():
                raise FileNotFoundError(f"{path} was moved while it was read")
        return part

    def forecast(
        self, listing: folder.Listing, part: Unit, known: Sequence[Known], wanted: set[int]
    ) -> pl.DataFrame:
        """Advance over some snapshots, and write the rows of the wanted ones."""
        track, newest = self._track, self._track.newest
        is_counted = listing.habits.timed_by == "period"
        clock_s = np.array([each.order_s for each in known]) if is_counted else listing.clock_s
        if not track.mark.state:
            self.update(first_s=float(np.fmin.reduce(clock_s)))
            track.begin(part, listing.zoned)
        age_h = track.start_age_h + (clock_s - self.reading.first_s) / 3600
        part = track.setup.annotate(dataclasses.replace(part, age_h=age_h))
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

    def are_there(self, known: Sequence[Known]) -> bool:
        return all(self._arrivals.is_as_read(each.file) for each in known)

    def way_back(self, start: Place) -> Way | None:
        """Return the last mark before a place and the snapshots since, if their files are there."""
        mark = marks.before(self._shared.ledger, self._track.name, start)
        known = self.snapshots.after(mark.place)
        return (mark, known) if self.are_there(known) else None

    def replay(self, way: Way, wanted: set[int]) -> list[pl.DataFrame]:
        mark, known = way
        layout, tables = self._track.setup.recording.layout, []
        self._track.go_back(mark)
        for batch in batches(len(known), layout):
            some = known[batch.start : batch.stop]
            listing = self._relisted(some)
            rows = self.forecast(listing, self.read(listing, layout), some, wanted)
            tables += [rows] * bool(len(rows))
        return tables

    def _relisted(self, known: Sequence[Known]) -> folder.Listing:
        listing = self.listing(list({each.file for each in known}))
        names = list(map(self._arrivals.name, listing.paths))
        parts = listing.labels if listing.parts else [""] * len(names)
        places = {key: i for i, key in enumerate(zip(names, parts, strict=True))}
        keys = [(each.file, each.label * bool(listing.parts)) for each in known]
        if lost := [key[0] for key in keys if key not in places]:
            raise FileNotFoundError(f"{lost[0]} changed while it was read")
        return listing.take([places[key] for key in keys])

    def pay(self, way: Way | None) -> list[pl.DataFrame]:
        """Put the owed snapshots in their places, and compute the rows after them again."""
        start, owed, tables = Place(*self.reading.owed_from), set(self.reading.owed), []
        later = self.snapshots.after(start._replace(snapshot=start.snapshot - 1))
        lines = self._shared.journal.withdraw(each.id for each in later)
        for each in later:
            if way := way or (self.way_back(each.place) if each.id in owed else None):
                tables += self.replay(way, owed | lines.keys())
                break
            if each.id in owed:
                tables.append(self._unused_row(each))
                lines[each.id] = journal.to_text(tables[-1])
            self._shared.journal.add([(each.id, lines.pop(each.id))] if each.id in lines else [])
        self.update(owed=(), owed_from=None)
        return tables

    def _unused_row(self, known: Known) -> pl.DataFrame:
        """Return the row of a snapshot that cannot be put in its place, as its neighbours are gone."""
        track = self._track
        if known.place > track.mark.place:  # Its own file went before it could be read again.
            track.pass_over(known.place)
        rows, is_dated = track.mark.past.rows, track.setup.recording.dated
        timed, age_h = rows.drop_nulls("time_s"), rows["age_h"][-1]
        values = {
            "model": rows["model"][-1], "unit": track.name, "file": known.label, "state": UNKNOWN,
            "age_h": np.interp(known.order_s, timed["time_s"], timed["age_h"]) if is_dated else age_h,
            "time": round(1000 * known.order_s) if is_dated else None, "note": _UNUSED,
        }  # fmt: skip
        cells = [pl.lit(value).cast(rows[key].dtype).alias(key) for key, value in values.items()]
        return rows.clear(1).with_columns(cells, simulated=track.status().simulated)
