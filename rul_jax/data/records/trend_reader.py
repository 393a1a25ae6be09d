"""`trends.csv` as units, read at once or as it grows."""

from collections.abc import Mapping
from pathlib import Path

import natsort
import polars as pl

from rul_jax.data.records import readings, scans, trend_columns, trend_units, unit_names
from rul_jax.data.records.annotation import Records
from rul_jax.data.records.growing_sheet import GrowingSheet
from rul_jax.data.records.readings import CLOCK_S, TAG, UNIT, Readings
from rul_jax.data.records.trend_units import Progress
from rul_jax.data.unit import Finding, Layout, Unit

__all__ = ["Progress", "TrendReader"]


class TrendReader:
    """Follows one table.

    Attributes:
        progress: How far each unit has been read. A reader that starts with it returns only later rows.
    """

    def __init__(
        self,
        path: Path,
        records: Records,
        layout: Layout | None = None,
        progress: Mapping[str, Progress] | None = None,
    ) -> None:
        self.progress = {name: Progress(*saved) for name, saved in (progress or {}).items()}
        self._sheet = GrowingSheet(path, readings.REQUIRED)
        self._records, self._layout = records, layout
        self._like: Readings | None = None
        self._choice: trend_columns.Choice | None = None
        self._waiting = pl.DataFrame()  # Scans of a long table that may lack tags yet.
        self._interval_s = 0.0

    def read(self, final: bool = False) -> list[Unit]:
        """Return a part for each unit that has gained rows. With `final`, wait for nothing."""
        if not (gained := self._sheet.gained(final)):
            return []
        sheet, is_whole = gained
        kept = dict(self.progress)
        try:
            like = None if is_whole else self._like
            table = readings.parse(sheet, self._records.data.date_order, like=like)
            return self._parts(table, like is None, final)
        except BaseException:  # Once the cause is mended, no row may be missing.
            self._sheet.forget()
            self.progress.clear()
            self.progress.update(kept)
            raise

    def _parts(self, table: Readings, is_whole: bool, final: bool) -> list[Unit]:
        if is_whole:
            self._waiting = pl.DataFrame()
        if table.rows.is_empty() and self._waiting.is_empty():
            return []
        if len(table.rows):
            self._like = table._replace(rows=table.rows.clear())
        assert self._like is not None
        clock = self._like.clock
        if clock.date_order != "auto":
            self._records.date_habit = clock.date_order
        if not self._choice:
            self._choice = trend_columns.choose(table, self._records, self._layout)
        rows, findings = self._in_order(table, is_whole)
        if table.is_long:
            rows = self._scanned(rows, final)
        parts, notes = [], [*table.findings, *self._choice.findings * is_whole]
        by_unit = {name: own for (name,), own in rows.group_by(UNIT)}
        for name in natsort.natsorted(by_unit):
            start_age_h, before = self._records.facts(name).start_age_h, self.progress.get(name)
            part, self.progress[name] = trend_units.build(
                name, by_unit[name], self._choice, clock, start_age_h, before,
                [*notes, *findings.get(name, ())],
            )  # fmt: skip
            parts.append(self._records.annotate(part, self.progress[name].origin_s, clock.zoned))
            notes = []
        return parts

    def _in_order(
        self, table: Readings, is_whole: bool
    ) -> tuple[pl.DataFrame, dict[str, list[Finding]]]:
        """Name the rows' units, sort them, and drop the rows that are repeated or already read."""
        path, typed = self._sheet.path, table.rows[UNIT].unique(maintain_order=True)
        spell = unit_names.Speller([*self.progress, *typed])
        names = {name: spell.usual(name) or path.parent.name for name in typed}
        rows = table.rows.with_columns(pl.col(UNIT).replace(names))
        trend_units.refuse_restarts(rows, table.clock)
        read_s = {name: progress.last_s for name, progress in self.progress.items()}
        last_s = pl.col(UNIT).replace_strict(read_s, default=-float("inf"), return_dtype=pl.Float64)
        is_new, is_first = pl.col(CLOCK_S) > last_s, pl.struct(pl.all()).is_first_distinct()
        faults = {"repeat earlier ones": is_new & ~is_first}
        if not is_whole:
            faults["came after later ones"] = ~is_new
        findings: dict[str, list[Finding]] = {}
        for fault, is_faulty in faults.items():
            for name, count in rows.filter(is_faulty)[UNIT].value_counts().rows():
                note = Finding("table", path.name, f"{count:,} rows {fault} and are not used")
                findings.setdefault(name, []).append(note)
        rows = pl.concat([self._waiting, rows.filter(is_new & is_first)], how="diagonal")
        return rows.sort(UNIT, CLOCK_S, maintain_order=True), findings

    def _scanned(self, rows: pl.DataFrame, final: bool) -> pl.DataFrame:
        """Widen a long table. Each unit's last scan waits until it has every tag or another begins."""
        assert self._choice is not None
        tags = self._choice.sources
        rows = rows.filter(pl.col(TAG).is_in(tags))
        judged = list(self._choice.readings.values())
        self._interval_s = self._interval_s or scans.usual_interval_s(rows, judged)
        rows = scans.numbered(rows, self._interval_s)
        scan = pl.col(scans.SCAN)
        is_short = (pl.len().over(scan) < len(tags)) | (not self._interval_s)
        waits = (scan == scan.max().over(UNIT)) & is_short & (not final)
        self._waiting = rows.filter(waits).drop(scans.SCAN)
        return scans.widen(rows.filter(~waits), tags)
