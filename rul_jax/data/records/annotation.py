"""Adding to a unit's snapshots what is written down beside them."""

import contextlib
import dataclasses
from collections.abc import Collection, Sequence
from pathlib import Path

import numpy as np
from ml_collections import ConfigDict

from rul_jax.data.records import (
    clocks,
    columns,
    events,
    lives,
    manifest,
    readings,
    slow_log,
    unit_names,
)
from rul_jax.data.records.kept_files import KeptFiles, OnFault
from rul_jax.data.text import sheets
from rul_jax.data.unit import UNSTATED, Event, Finding, Unit
from rul_jax.errors import InputError, listing

TRENDS = "trends.csv"


class Records:
    """The records of a fleet's folder and of its units' folders. A file is read again once it changes.

    Attributes:
        covariates: The columns that give the duty, or None if their names are to decide.
        date_habit: The order of day and month in the trends, for records that leave it open.
    """

    def __init__(
        self,
        root: Path,
        data: ConfigDict,
        covariates: Sequence[str] | None = None,
        on_fault: OnFault | None = None,
    ) -> None:
        self.root, self.data = root, data
        self.covariates = columns.named_covariates(data, covariates)
        self.date_habit = "auto"
        self._files = KeptFiles(on_fault)
        self._timelines: dict[str, clocks.Timeline] = {}

    def look_again(self, folder: Path) -> None:
        """List a folder anew when it is next used, for records under another spelling."""
        self._files.look_again(folder)

    def is_zoned(self, name: str) -> bool:
        """Whether the times of an annotated unit state their zone."""
        return self._timelines[name].zoned

    def _paths(self, unit: str, name: str) -> list[Path]:
        # A name from a table is only text, and must not lead out of the root.
        own = [self.root / unit] if Path(unit).name == unit != ".." else []
        return [path for folder in (self.root, *own) if (path := self._files.find(folder, name))]

    def _manifest(self, path: Path) -> dict[str, list[tuple[str, manifest.Facts]]]:
        rows: dict[str, list[tuple[str, manifest.Facts]]] = {}
        for typed, facts in manifest.read_rows(path):
            rows.setdefault(unit_names.key(typed), []).append((typed, facts))
        return rows

    def facts(self, name: str) -> manifest.Facts:
        for path in reversed(self._paths(name, manifest.NAME)):
            rows = self._files.read(path, self._manifest).get(unit_names.key(name), [])
            if exact := [row for row in rows if row[0] == name] or rows:
                return manifest.by_unit(exact, [name], path)[name]
        return manifest.Facts()

    def _diary(self, path: Path) -> events.Diary:
        def read(path: Path) -> events.Diary:
            dated = any(timeline.dated for timeline in self._timelines.values())
            return events.read(path, self.data.date_order, self.date_habit, dated)

        return self._files.read(path, read)

    def _events(self, name: str, timeline: clocks.Timeline) -> tuple[Event, ...]:
        found = set()
        for path in self._paths(name, events.NAME):
            clock, by_key, _ = self._diary(path)
            if "" in by_key and path.parent == self.root and self.root.name != name:
                raise InputError(f"{path} needs a column `unit`.")
            own = by_key.get("", []) + by_key.get(unit_names.key(name), [])
            found.update(events.on_timeline(own, clock, timeline, self.data.time_zone))
        return tuple(sorted(event for event in found if event.clock_s >= timeline.origin_s))

    def refuse_strangers(self, names: Collection[str]) -> None:
        """Refuse events for a unit that is not there: it may be a misspelling of one that is."""
        if path := self._files.find(self.root, events.NAME):
            spell = unit_names.Speller(names)
            if strangers := [n for n in self._diary(path).names if spell(n) not in spell]:
                raise InputError(
                    f"{path} names {listing(strangers)}, but the units are {listing(names)}."
                )

    def _log(self, path: Path) -> tuple[readings.Readings, dict[str, dict[str, slow_log.Series]]]:
        sheet = sheets.read(path, readings.REQUIRED)
        log = readings.parse(sheet, self.data.date_order, self.date_habit)
        return log._replace(rows=log.rows.clear()), slow_log.by_unit(log)

    def logged(self, unit: Unit) -> tuple[dict[str, slow_log.Series], list[Finding]]:
        """Return the logs of an annotated unit, on its clock. Beside waveforms, trends are a log too.

        A log that cannot be used is only noted, unless a setting or a column's name says that it matters.
        """
        timeline, found, findings = self._timelines[unit.name], {}, list[Finding]()
        names = [slow_log.NAME] if unit.signals is None else [TRENDS, slow_log.NAME]
        for record, path in [(name, p) for name in names for p in self._paths(unit.name, name)]:
            own: dict[str, slow_log.Series] = {}
            try:
                log, by_unit = self._files.read(path, self._log)
                own = by_unit.get("", {}) | by_unit.get(unit_names.key(unit.name), {})
                for key, (clock_s, values) in own.items():
                    clock_s = clocks.onto(timeline, log.clock, clock_s, self.data.time_zone)
                    found[key] = slow_log.Series(clock_s, values)
            except InputError as error:
                is_duty = any(self.covariate_name(key, own) for key in own)
                if is_duty or self.covariates or self.data.failure_when:
                    raise
                findings.append(Finding("log", path.name, f"not used: {str(error).rstrip('.')}"))
                continue
            if own and record == TRENDS:
                note = "the snapshot files are judged, and this table serves as their log"
                findings.append(Finding("table", path.name, note))
            findings += log.findings * bool(own)
        return found, findings

    def covariate_name(self, key: str, keys: Collection[str], measure: str = "") -> str:
        """Return the name under which one of these columns gives the duty, or nothing if it does not."""
        if self.covariates is not None:
            return next((n for n in self.covariates if columns.matching(n, keys) == key), "")
        rule = self.data.failure_when
        is_limited = rule and columns.matching(lives.parse_rule(rule).column, keys) == key
        return key if columns.is_duty(key, measure) and not is_limited else ""

    def units_of_trends(self) -> list[str]:
        """Return the units that the fleet's trends name, as keys, where those serve as a log."""
        path = self._files.find(self.root, TRENDS)
        with contextlib.suppress(InputError):  # `logged` has said why.
            return list(filter(None, self._files.read(path, self._log)[1])) if path else []
        return []

    def annotate(self, part: Unit, origin_s: float, zoned: bool = False) -> Unit:
        """Return snapshots with their unit's facts, all its events, and the logs' readings at each.

        `origin_s` is the `clock_s` of the unit's first snapshot, and `zoned` says that its times
        state their zone. Of a log, a table of trends takes only the duty.
        """
        timeline = clocks.Timeline(origin_s, part.time_s is not None, zoned)
        self._timelines[part.name] = timeline
        facts, (logs, findings) = self.facts(part.name), self.logged(part)
        values = {key: slow_log.aligned(series, part.clock_s) for key, series in logs.items()}
        if part.signals is not None:
            for key, own in part.readings.items():  # What a snapshot itself states comes first.
                values[key] = np.where(np.isnan(own), values.get(key, own), own)
        duty = {key: name for key in values if (name := self.covariate_name(key, values))}
        covariates = {name: values[key] for key, name in duty.items()} | dict(part.covariates)
        if self.covariates is not None:
            nothing = np.full(len(part.age_h), np.nan)
            covariates = {name: covariates.get(name, nothing) for name in self.covariates}
        others = {key: column for key, column in values.items() if key not in duty}
        stated = {field: value for field, value in facts.machine._asdict().items() if value}
        is_first = not part.clock_s[0] > origin_s
        return dataclasses.replace(
            part,
            outcome=facts.outcome or UNSTATED,
            condition=facts.condition or part.condition,
            rig_run=facts.rig_run,
            machine=part.machine._replace(**stated),
            simulated=(self.root / manifest.SIMULATED_MARK).exists(),
            events=self._events(part.name, timeline),
            covariates=covariates,
            readings=part.readings if part.signals is None else others,
            findings=(*part.findings, *findings * is_first),
        )
