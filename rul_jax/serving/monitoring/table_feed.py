"""Following a growing table of trends, of one unit or of many."""

import dataclasses
import math
import time
from collections.abc import Iterator
from pathlib import Path

import polars as pl

from rul_jax.data.records.trend_reader import Progress, TrendReader
from rul_jax.data.unit import Unit
from rul_jax.errors import InputError
from rul_jax.serving.monitoring import journal, track
from rul_jax.serving.monitoring.marks import Place
from rul_jax.serving.monitoring.shared import Shared
from rul_jax.serving.monitoring.track import Track

_LAST_LINE_S = 60.0  # After this long, a last line without its line end counts as whole.


class TableFeed:
    def __init__(self, shared: Shared, path: Path) -> None:
        self._shared, self._ledger, self.path = shared, shared.ledger, path
        self._source = str(path.parent.relative_to(shared.records.root))
        notes = {name: track.Note(*note) for name, note in shared.ledger.notes(track.KEY).items()}
        own = [name for name, note in notes.items() if note.source == self._source]
        self._tracks = {name: Track(shared, name) for name in own}
        self._reader: TrendReader | None = None
        self.is_busy = False

    @property
    def tracks(self) -> list[Track]:
        return list(self._tracks.values())

    def _new_reader(self, resume: bool = True) -> TrendReader:
        notes = {name: each.note for name, each in self._tracks.items() if resume}
        progress = {
            name: Progress(*note.reading[0]) for name, note in notes.items() if note.reading
        }
        return TrendReader(self.path, self._shared.records, self._shared.served.layout, progress)

    def _follow_records(self) -> None:
        """Read a unit's rows again when its state is void, or else if they are all still there."""
        with self._ledger:
            changes = {each: each.outdated() for each in self.tracks}
            outdated = [each for each, (_, from_s) in changes.items() if from_s < math.inf]
            parts = self._new_reader(resume=False).read() if outdated else []
            whole = {part.name for part in parts if self._starts_alike(part)}
            for each in outdated:
                if changes[each][0] or each.name in whole:
                    self._start_over(each)

    def _start_over(self, each: Track) -> None:
        rows = each.mark.past.rows
        clock_s = rows["time_s"].fill_null(3600 * rows["age_h"]).to_list()
        each.start_over([], clock_s, until_s=each.mark.place.order_s)
        self._reader = None

    def _starts_alike(self, part: Unit) -> bool:
        known = self._tracks.get(part.name)
        return known is not None and part.clock_s[0] <= known.note.origin_s

    def look(self, final: bool) -> Iterator[pl.DataFrame]:
        """Yield the new rows, once they are safe in the ledger. With `final`, wait for nothing."""
        self._follow_records()
        is_open = self._has_open_line()
        final |= is_open and time.time() - self.path.stat().st_mtime > _LAST_LINE_S
        self.is_busy = is_open and not final
        reader = self._reader = self._reader or self._new_reader()
        parts = reader.read(final)
        if altered := [self._tracks[part.name] for part in parts if self._has_other_columns(part)]:
            with self._ledger:
                for each in altered:
                    self._start_over(each)
            reader = self._reader = self._new_reader()
            parts = reader.read(final)
        for part in parts:
            if part.name not in self._tracks:
                self._tracks[part.name] = Track(self._shared, part.name)
            if self._tracks[part.name].trouble:
                continue
            try:
                with self._ledger:
                    rows = self._forecast(part, reader)
            except InputError as error:  # Its rows wait until its records or settings change.
                self._tracks[part.name] = Track(self._shared, part.name)
                self._tracks[part.name].trouble = str(error)
            else:
                yield rows
        if final:
            self._reader = None

    def _has_other_columns(self, part: Unit) -> bool:
        known = self._tracks.get(part.name)
        return bool(known and known.note.recording and known.layout.channels != part.channels)

    def _has_open_line(self) -> bool:
        with self.path.open("rb") as file:
            file.seek(max(self.path.stat().st_size - 2, 0))
            return self.path.suffix.lower() == ".csv" and not {*b"\r\n"} & {*file.read()}

    def _forecast(self, part: Unit, reader: TrendReader) -> pl.DataFrame:
        each = self._tracks[part.name]
        if each.note.source not in ("", self._source):
            raise InputError(f"{part.name} has rows in more than one table.")
        if each.mark.state:
            offset_h = each.note.reading[1]
        else:
            each.begin(part, self._shared.records.is_zoned(part.name))
            offset_h = (each.note.lost_h or 0.0) * part.wall_clock
        part = dataclasses.replace(part, age_h=part.age_h + offset_h)
        each.update_note(source=self._source, reading=[reader.progress[part.name], offset_h])
        each.hear(self.path.stat().st_mtime, math.nan if part.time_s is None else part.time_s[-1])
        rows, lacks_row = each.advance(part, Place(float(part.clock_s[-1])))
        rows = rows.filter(lacks_row)
        self._shared.journal.add([(None, journal.to_text(rows))])
        each.announce(rows)
        each.catch_up()
        return rows
