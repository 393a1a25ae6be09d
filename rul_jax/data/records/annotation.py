"""Adding to a unit's snapshots what is written down beside them."""

import dataclasses
from collections.abc import Callable, Collection, Sequence
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from ml_collections import ConfigDict

from rul_jax.data.records import clocks, columns, events, manifest, readings, slow_log, unit_names
from rul_jax.data.text import sheets
from rul_jax.data.unit import UNSTATED, Event, Finding, Unit
from rul_jax.errors import InputError, listing

TRENDS = "trends.csv"

T = TypeVar("T")


class Records:
    """The records of a fleet's folder and of its units' folders. A file is read again once it changes.

    Attributes:
        covariates: The columns that give the duty, or None if their names are to decide.
        date_habit: The order of day and month in the trends, for records that leave it open.
    """

    def __init__(
        self, root: Path, data: ConfigDict, covariates: Sequence[str] | None = None
    ) -> None:
        self.root, self.data = root, data
        self.covariates = columns.named_covariates(data, covariates)
        self.date_habit = "auto"
        self._kept: dict[Path, tuple[tuple[int, int], Any]] = {}
        self._found: dict[tuple[Path, str], tuple[int, Path | None]] = {}
        self._timelines: dict[str, clocks.Timeline] = {}

    def _path(self, folder: Path, name: str) -> Path | None:
        if not folder.is_dir():
            return None
        changed = folder.stat().st_mtime_ns
        if self._found.get((folder, name), (None,))[0] != changed:
            self._found[folder, name] = changed, sheets.find(folder, name)
        # A folder's time is coarse, so it may hide a file that has just come.
        path = self._found[folder, name][1] or folder / name
        return path if path.is_file() else None

    def _paths(self, unit: str, name: str) -> list[Path]:
        # A name from a table is only text, and must not lead out of the root.
        own = [self.root / unit] if Path(unit).name == unit != ".." else []
        return [path for folder in (self.root, *own) if (path := self._path(folder, name))]

    def _read(self, path: Path, read: Callable[[Path], T]) -> T:
        status = path.stat()
        version = (status.st_size, status.st_mtime_ns)
        if self._kept.get(path, (None,))[0] != version:
            self._kept[path] = version, read(path)
        return self._kept[path][1]

    def _manifest(self, path: Path) -> dict[str, list[tuple[str, manifest.Facts]]]:
        rows: dict[str, list[tuple[str, manifest.Facts]]] = {}
        for typed, facts in manifest.read_rows(path):
            rows.setdefault(unit_names.key(typed), []).append((typed, facts))
        return rows

    def facts(self, name: str) -> manifest.Facts:
        for path in reversed(self._paths(name, manifest.NAME)):
            rows = self._read(path, self._manifest).get(unit_names.key(name), [])
            if exact := [row for row in rows if row[0] == name] or rows:
                return manifest.by_unit(exact, [name], path)[name]
        return manifest.Facts()

    def _diary(self, path: Path) -> events.Diary:
        return self._read(path, lambda p: events.read(p, self.data.date_order, self.date_habit))

    def _events(self, name: str, timeline: clocks.Timeline) -> tuple[Event, ...]:
        found = set()
        for path in self._paths(name, events.NAME):
            clock, by_name = self._diary(path)
            if "" in by_name and path.parent == self.root and self.root.name != name:
                raise InputError(f"{path} needs a column `unit`.")
            keys = ("", unit_names.key(name))
            own = [
                e for typed, some in by_name.items() if unit_names.key(typed) in keys for e in some
            ]
            found.update(events.on_timeline(own, clock, timeline, self.data.time_zone))
        return tuple(sorted(event for event in found if event.clock_s >= timeline.origin_s))

    def refuse_strangers(self, names: Collection[str]) -> None:
        """Refuse events for a unit that is not there: it may be a misspelling of one that is."""
        if path := self._path(self.root, events.NAME):
            spell = unit_names.Speller(names)
            if strangers := [n for n in self._diary(path).events if n and spell(n) not in spell]:
                raise InputError(
                    f"{path} names {listing(strangers)}, but the units are {listing(names)}."
                )

    def _log(self, path: Path) -> tuple[readings.Readings, dict[str, dict[str, slow_log.Series]]]:
        sheet = sheets.read(path, readings.REQUIRED)
        log = readings.parse(sheet, self.data.date_order, self.date_habit)
        return log._replace(rows=log.rows.clear()), slow_log.by_unit(log)

    def logged(self, unit: Unit) -> tuple[dict[str, slow_log.Series], list[Finding]]:
        """Return the logs of an annotated unit, on its clock. Beside waveforms, trends are a log too."""
        timeline, found, findings = self._timelines[unit.name], {}, list[Finding]()
        names = [slow_log.NAME] if unit.signals is None else [TRENDS, slow_log.NAME]
        for path in (path for name in names for path in self._paths(unit.name, name)):
            log, by_unit = self._read(path, self._log)
            own = by_unit.get("", {}) | by_unit.get(unit_names.key(unit.name), {})
            for key, (clock_s, values) in own.items():
                clock_s = clocks.onto(timeline, log.clock, clock_s, self.data.time_zone)
                found[key] = slow_log.Series(clock_s, values)
            findings += log.findings * bool(own)
            if path.name.casefold().startswith("trends") and own:
                note = "the snapshot files are judged; this table serves as their log"
                findings.append(Finding("table", path.name, note))
        return found, findings

    def is_covariate(self, key: str, keys: Collection[str], measure: str = "") -> str:
        """Return the name under which a column gives the duty, or nothing if it does not."""
        if self.covariates is None:
            is_limited = sheets.column_key(self.data.failure_when).startswith(key)
            return key if columns.is_duty(key, measure) and not is_limited else ""
        return next((n for n in self.covariates if columns.matching(n, keys) == key), "")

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
        duty = {key: name for key in values if (name := self.is_covariate(key, values))}
        covariates = {name: values[key] for key, name in duty.items()} | dict(part.covariates)
        if self.covariates is not None:
            nothing = np.full(len(part.age_h), np.nan)
            covariates = {name: covariates.get(name, nothing) for name in self.covariates}
        others = {key: column for key, column in values.items() if key not in duty}
        is_first = not part.clock_s[0] > origin_s
        return dataclasses.replace(
            part,
            outcome=facts.outcome or UNSTATED,
            condition=facts.condition or part.condition,
            rig_run=facts.rig_run,
            machine=facts.machine,
            simulated=(self.root / manifest.SIMULATED_MARK).exists(),
            events=self._events(part.name, timeline),
            covariates=covariates,
            readings=part.readings if part.signals is None else others,
            findings=(*part.findings, *findings * is_first),
        )
