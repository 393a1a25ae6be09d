"""A snapshot's way to its forecast: audit, measure, allow for duty, filter, weigh, hours, state.

Evaluation, `predict`, the monitor and the Python API all take it.
"""

import dataclasses
import itertools
from typing import NamedTuple

import numpy as np
import polars as pl

from rul_jax import observations
from rul_jax.data.audit import auditor, changes, remarks
from rul_jax.data.unit import Change, Unit
from rul_jax.forecast import alarms, diagnosis, familiarity, symptoms
from rul_jax.observations import Observations, Observer, ObserverState
from rul_jax.pipeline import hours, indicator, labels, matching, rows
from rul_jax.pipeline.measured import NEW_BASELINE
from rul_jax.pipeline.model import Model
from rul_jax.system import devices

_LONGEST_STRETCH = 2**14  # Snapshots taken at once, which bounds the memory.
_UNEXPLAINED = (
    "its level jumped far above all before, as at a start or a sudden failure; "
    "if it is sound, add `inspected` to events.csv"
)


class UnitState(NamedTuple):
    """All that is remembered of a unit. Its size is bounded, and `flax.serialization` can save it."""

    audit: auditor.AuditState
    observer: ObserverState
    indicator: indicator.State
    hours: hours.State
    familiarity: familiarity.State
    diagnosis: diagnosis.State
    alarms: alarms.State
    last: rows.Row


class Forecaster:
    """Applies a model to a unit's snapshots as they come, at a constant cost for each."""

    def __init__(self, model: Model) -> None:
        self.model = model
        self._observer = Observer(model.config, model.schema, model.fitted.duty)

    def init(self, unit: Unit) -> UnitState:
        """Return the state of a unit with no past. `unit` may be any part of its record."""
        model = self.model
        return UnitState(
            auditor.init(len(model.layout.channels), model.fitted.norms),
            self._observer.init(),
            indicator.init(model.config),
            hours.init(model.config, model.fitted.hours),
            familiarity.State(),
            diagnosis.init(unit.layout._replace(channels=model.layout.channels)),
            alarms.State(symptoms.init(model.schema.features)),
            rows.blank(model.schema),
        )

    def update(self, state: UnitState, part: Unit) -> tuple[UnitState, Unit, pl.DataFrame]:
        """Take the unit's next snapshots. Return them audited, and a row for each."""
        part = matching.matched(part, self.model.layout)
        norms, max_gap_h = self.model.fitted.norms, self.model.config.data.max_gap_h
        audit, part = auditor.update(state.audit, part, norms, max_gap_h)
        state, table = self.assess(state._replace(audit=audit), part)
        return state, part, table

    def assess(self, state: UnitState, part: Unit) -> tuple[UnitState, pl.DataFrame]:
        """Do all that follows the audit."""
        change, tables = part.audited.change, []
        cuts = sorted({*changes.cuts(change), *range(0, len(change), _LONGEST_STRETCH)})
        for start, stop in itertools.pairwise(cuts):
            stretch = part.part(start, stop) if len(cuts) > 2 else part
            state = self._after(int(change[start]), state, part)
            state, judged, columns = self._judge(state, stretch)
            last, table = rows.table(self.model, state.last, stretch, judged, columns)
            state = state._replace(last=last)
            tables.append(table)
        return state, pl.concat(tables)

    def _after(self, change: int, state: UnitState, unit: Unit) -> UnitState:
        """Forget what a change makes untrue."""
        if not change:
            return state
        fresh = self.init(unit)._replace(audit=state.audit)
        if change & Change.NEW_LIFE:
            return fresh
        if change & NEW_BASELINE:
            kept = alarms.after_sensor_change(state.alarms, fresh.alarms)
            # It has been watched since before the change, so a new level is no sign of earlier wear.
            compared = familiarity.State(state.familiarity.first_age_h)
            state = fresh._replace(
                alarms=kept, familiarity=compared, diagnosis=state.diagnosis, last=state.last
            )
        if change & Change.INSPECTED:
            cleared = fresh.alarms._replace(inspected=True)
            state = state._replace(
                alarms=cleared, diagnosis=fresh.diagnosis, last=rows.cleared(state.last)
            )
        return state

    def _judge(self, state: UnitState, part: Unit) -> tuple[UnitState, np.ndarray, rows.Row]:
        """Return which snapshots could be judged, and their columns."""
        config, fitted, usable = self.model.config, self.model.fitted, part.usable_rows
        with devices.helper() as pool:  # Each compiles a program, and neither fills two cores.
            observing = pool.submit(self._observe, state, part)
            memory, found = diagnosis.update(config, state.diagnosis, part, usable)
        state, seen = observing.result()
        state, columns = state._replace(diagnosis=memory), rows.of_diagnosis(found)
        if seen is None:
            return state, usable[:0], columns
        followed, reading = indicator.update(config, fitted.indicator, state.indicator, seen)
        count, positions = len(seen.rows), np.searchsorted(usable, seen.rows)
        seen = dataclasses.replace(seen, indicator=reading)
        weighed, outlook = hours.update(config, fitted.hours, state.hours, seen, part)
        compared, unfamiliar, above_fleet = familiarity.update(
            fitted.familiar, state.familiarity, seen, self.model.typical_life_h
        )
        replace, degrading = rows.diagnosed(found)
        evidence = alarms.Evidence(
            np.broadcast_to(outlook.due, count),
            np.broadcast_to(outlook.overdue, count),
            above_fleet,
            replace[positions],
            degrading[positions],
            np.array(["", _UNEXPLAINED], object)[part.audited.unexplained[seen.rows].astype(int)],
        )
        alarmed, verdict = alarms.update(state.alarms, seen, evidence, config.data.baseline)
        columns |= outlook._asdict() | verdict._asdict() | rows.of_levels(seen)
        columns |= {
            "health": labels.health(reading.rise, fitted.span),
            "indicator": reading.indicator,
            "rise": reading.rise,
            "unfamiliar": remarks.joined(unfamiliar, found.note[positions]),
        }
        state = state._replace(
            indicator=followed, hours=weighed, familiarity=compared, alarms=alarmed
        )
        return state, seen.rows, columns

    def _observe(self, state: UnitState, part: Unit) -> tuple[UnitState, Observations | None]:
        if not len(part.usable_rows):
            return state, None
        measured = observations.measure(self.model.schema, part)
        memory, seen = self._observer.update(state.observer, part, part.usable_rows, *measured)
        return state._replace(observer=memory), seen
