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
from rul_jax.serving.monitoring import journal, legacy
from rul_jax.serving.monitoring.marks import Place
from rul_jax.serving.monitoring.shared import Shared
from rul_jax.serving.monitoring.track import Track

KEY = "table of/"
_LAST_LINE_S = 60.0  # After this long, a last line without its line end counts as whole.


class TableFeed:
    """`has_new_records` is set by its follower: units are reviewed then, and not for every row."""

    def __init__(self, shared: Shared, path: Path) -> None:
        self._shared, self._ledger, self.path = shared, shared.ledger, path
        self._folder = str(path.parent.relative_to(shared.records.root))
        own = shared.ledger.keys_of(KEY, self._folder)
        self._tracks = {name: Track(shared, name) for name in own}
        self._reader: TrendReader | None = None
        self.has_new_records, self._has_open_line = True, False

    @property
    def tracks(self) -> list[Track]:
        return list(self._tracks.values())

    @property
    def is_busy(self) -> bool:
        return self.has_new_records or self._has_open_line

    def _new_reader(self, resume: bool = True) -> TrendReader:
        notes = {name: each.note for name, each in self._tracks.items() if resume}
        progress = {name: Progress(*n.reading) for name, n in notes.items() if n.reading}
        return TrendReader(self.path, self._shared.records, self._shared.served.layout, progress)

    def look(self, final: bool) -> Iterator[pl.DataFrame]:
        """Yield the new rows, once they are safe in the ledger. With `final`, wait for nothing."""
        is_open = self._ends_in_a_line()
        if self.has_new_records:
            self._review(final)
        if self.has_new_records:
            return
        final |= is_open and time.time() - self.path.stat().st_mtime > _LAST_LINE_S
        self._has_open_line = is_open and not final
        reader = self._reader = self._reader or self._new_reader()
        parts = reader.read(final)
        if altered := [self._tracks[part.name] for part in parts if self._has_other_columns(part)]:
            with self._ledger:
                self._start_over(altered)
            reader = self._reader = self._new_reader()
            parts = reader.read(final)
        for part in parts:
            if part.name not in self._tracks:
                self._tracks[part.name] = Track(self._shared, part.name)
            if not self._tracks[part.name].trouble:
                yield from self._attempt(part, reader.progress[part.name])
        self._reader = None if final else reader

    def _ends_in_a_line(self) -> bool:
        with self.path.open("rb") as file:
            file.seek(max(self.path.stat().st_size - 2, 0))
            return self.path.suffix.lower() == ".csv" and not {*b"\r\n"} & {*file.read()}

    def _review(self, final: bool) -> None:
        """Read a unit's rows again when its state is void, or else if they are all still there."""
        with self._ledger:
            reviews = {each: each.review(final) for each in self.tracks}
            outdated = [each for each, review in reviews.items() if review.from_s < math.inf]
            parts = self._new_reader(resume=False).read() if outdated else []
            first_s = {part.name: part.clock_s[0] for part in parts}
            self._start_over([
                each for each in outdated
                if reviews[each].is_void or first_s.get(each.name, math.inf) <= each.setup.recording.origin_s
            ])  # fmt: skip
        self.has_new_records = any(review.is_open for review in reviews.values())

    def _start_over(self, tracks: list[Track]) -> None:
        for each in tracks:
            each.start_over(legacy.of_table(each.mark.past, each.mark.place.order_s))
            self._reader = None

    def _has_other_columns(self, part: Unit) -> bool:
        recording = self._tracks[part.name].note.recording if part.name in self._tracks else None
        return recording is not None and recording.layout.channels != part.channels

    def _attempt(self, part: Unit, progress: Progress) -> Iterator[pl.DataFrame]:
        try:
            with self._ledger:
                rows = self._forecast(self._tracks[part.name], part, progress)
        except InputError as error:  # Its rows wait until its records or settings change.
            self._tracks[part.name] = Track(self._shared, part.name)
            self._tracks[part.name].trouble = str(error)
        else:
            yield rows

    def _forecast(self, track: Track, part: Unit, progress: Progress) -> pl.DataFrame:
        if self._ledger.note(KEY + part.name, self._folder) != self._folder:
            raise InputError(f"{part.name} has rows in {self.path} and in another table.")
        if not track.mark.state:
            self._ledger.set_note(KEY + part.name, self._folder)
            track.begin(part, self._shared.records.is_zoned(part.name))
        part = dataclasses.replace(
            part, age_h=part.age_h + (track.note.lost_h or 0) * part.wall_clock
        )
        track.update_note(reading=progress)
        track.hear(self.path.stat().st_mtime, math.nan if part.time_s is None else part.time_s[-1])
        rows, lacks_row = track.advance(part, Place(float(part.clock_s[-1])))
        rows = rows.filter(lacks_row)
        self._shared.journal.add([(None, journal.to_text(rows))])
        track.announce(rows)
        track.catch_up()
        return rows
