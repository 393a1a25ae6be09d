"""`trends.csv` as units, read at once or as it grows."""

import math
from collections.abc import Mapping
from pathlib import Path

import natsort
import polars as pl

from rul_jax.data import limits
from rul_jax.data.records import readings, scans, slow_log, trend_columns, trend_units, unit_names
from rul_jax.data.records.annotation import Records
from rul_jax.data.records.growing_sheet import GrowingSheet
from rul_jax.data.records.readings import CLOCK_S, TAG, UNIT, Readings
from rul_jax.data.records.trend_columns import Choice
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
        self._waiting = pl.DataFrame()  # Scans of a long table that may lack tags yet.
        self._interval_s = 0.0
        self._measured_s: dict[str, float] = {}
        self._duty: dict[tuple[str, str], slow_log.Series] = {}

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
            self._like, self._waiting, self._measured_s, self._duty = None, pl.DataFrame(), {}, {}
        if table.rows.is_empty() and self._waiting.is_empty():
            return []
        self._like = table._replace(rows=table.rows.clear())
        if table.clock.date_order != "auto":
            self._records.date_habit = table.clock.date_order
        choice = trend_columns.choose(table, self._records, self._layout)
        rows, findings = self._in_order(table, is_whole)
        if table.is_long:
            rows = self._scanned(rows, choice, final)
        parts, notes = [], [*table.findings, *choice.findings * is_whole]
        by_unit = {name: own for (name,), own in rows.group_by(UNIT)}
        for name in natsort.natsorted(by_unit):
            own, before = self._filled(name, by_unit[name], choice), self.progress.get(name)
            if len(own := own.filter(pl.col(CLOCK_S) > before.last_s) if before else own):
                part, self.progress[name] = trend_units.build(
                    name, own, choice, table.clock, self._records.facts(name).start_age_h, before,
                    [*notes, *findings.get(name, ())],
                )  # fmt: skip
                origin_s = self.progress[name].origin_s
                parts.append(self._records.annotate(part, origin_s, table.clock.zoned))
                notes, self._layout = [], self._layout or part.layout  # The columns now stay.
        return parts

    def _in_order(
        self, table: Readings, is_whole: bool
    ) -> tuple[pl.DataFrame, dict[str, list[Finding]]]:
        """Name the rows' units, sort them, and drop the rows that are repeated or come too late."""
        path, typed = self._sheet.path, table.rows[UNIT].unique(maintain_order=True)
        spell = unit_names.Speller([*self.progress, *typed])
        names = {name: spell.usual(name) or path.parent.name for name in typed}
        limits.check(path, "units", len(names), limits.UNITS)
        rows = table.rows.with_columns(pl.col(UNIT).replace(names))
        trend_units.refuse_restarts(rows, table.clock)
        read_s = {} if is_whole else {name: read.last_s for name, read in self.progress.items()}
        last_s = pl.col(UNIT).replace_strict(read_s, default=-math.inf, return_dtype=pl.Float64)
        marked = rows.with_columns(
            _fault=pl.when(pl.col(CLOCK_S) <= last_s)
            .then(pl.lit("came after later ones"))
            .when(~pl.struct(pl.all()).is_first_distinct())
            .then(pl.lit("repeat earlier ones"))
        )
        findings: dict[str, list[Finding]] = {}
        faulty = marked.drop_nulls("_fault").group_by(UNIT, "_fault", maintain_order=True)
        for name, fault, count in faulty.len().rows():
            note = Finding("table", path.name, f"{count:,} rows {fault} and are not used")
            findings.setdefault(name, []).append(note)
        rows = pl.concat([self._waiting, rows.filter(marked["_fault"].is_null())], how="diagonal")
        return rows.sort(UNIT, CLOCK_S, maintain_order=True), findings

    def _scanned(self, rows: pl.DataFrame, choice: Choice, final: bool) -> pl.DataFrame:
        """Widen a long table. Each unit's last scan waits until it has every tag or another begins."""
        rows = rows.filter(pl.col(TAG).is_in(choice.sources))
        self._interval_s = self._interval_s or scans.usual_interval_s(rows, choice.judged)
        rows = scans.numbered(rows, self._interval_s)
        scan = pl.col(scans.SCAN)
        is_short = (pl.len().over(scan) < len(choice.sources)) | (not self._interval_s)
        waits = (scan == scan.max().over(UNIT)) & is_short & (not final)
        self._waiting = rows.filter(waits).drop(scans.SCAN)
        return scans.widen(rows.filter(~waits), choice.sources)

    def _filled(self, name: str, rows: pl.DataFrame, choice: Choice) -> pl.DataFrame:
        """Carry one unit's duty into the rows that lack it, and drop those that have nothing else."""
        for key in set(choice.covariates.values()).intersection(rows.columns):
            new = slow_log.Series(rows[CLOCK_S].to_numpy(), rows[key].to_numpy())
            values, self._duty[name, key] = slow_log.held(self._duty.get((name, key)), new)
            rows = rows.with_columns(pl.Series(key, values))
        if self._like and self._like.is_long:
            measured_s = self._measured_s.get(name, math.inf)
            rows = scans.without_fillers(rows, choice.judged, self._interval_s, measured_s)
            measured = rows.filter(pl.any_horizontal(pl.col(choice.judged).is_not_null()))
            self._measured_s[name] = measured[CLOCK_S][-1] if len(measured) else measured_s
        return rows
