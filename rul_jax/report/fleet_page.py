"""NAME.html of `predict` and the monitor: the fleet table, then each unit. It works offline."""

import collections
import weakref

from markupsafe import Markup
from ml_collections import ConfigDict

from rul_jax.data.records import lives
from rul_jax.forecast import diagnosis
from rul_jax.report import digits, facts, pages, words
from rul_jax.report.charts import faults, levels, outlook, svg
from rul_jax.report.charts.chart import Chart
from rul_jax.report.charts.timeline import Timeline
from rul_jax.report.pages import Section
from rul_jax.serving.fleet_table import Entry, Fleet, FleetRow

_STALE_H = 48

# By the identity of a unit's rows, for as long as they live: a new snapshot redraws one unit only.
_drawn: dict[int, tuple[Timeline, Markup]] = {}


def render(fleet: Fleet, config: ConfigDict) -> str:
    rows = [entry.row for entry in fleet.entries]
    sections, notes = pages.said_once(
        [_section(entry, config) for entry in fleet.entries],
        [*_staleness(rows), *fleet.notes],
        simulated=any(row.simulated for row in rows),
    )
    return pages.fill(
        "fleet.html",
        sections=sections,
        notes=notes,
        now=fleet.now,
        model=config.model.name,
        tally=words.tally(rows),
        counts=collections.Counter(row.state for row in rows),
        has_hours=any(map(words.hours_left, rows)),
        has_due_dates=any(map(words.replace_by, rows)),
        has_dates=any(row.last_measured for row in rows),
    )


def _staleness(rows: list[FleetRow]) -> list[str]:
    """Say so if even the latest measurement is old, lest the page be taken for the present."""
    ages_h = [row.silent_h for row in rows if row.silent_h is not None]
    if min(ages_h, default=0) < _STALE_H:
        return []
    return [
        f"The newest measurement is {digits.elapsed(min(ages_h))} old. This is how things stood then."
    ]


def _section(entry: Entry, config: ConfigDict) -> Section:
    row, past, layout = entry.row, entry.status.past, entry.status.layout
    badge = row.state, words.STATES[row.state]
    section = Section(
        row, past, badge, words.finding(row), words.outlook(row), findings=past.findings
    )
    if past.rows.is_empty():
        return section
    key = id(past.rows)
    if key not in _drawn:
        timeline = Timeline(past.rows)
        _drawn[key] = timeline, Markup().join(map(svg.draw, charts(entry, timeline, config)))
        weakref.finalize(past.rows, _drawn.pop, key)
    timeline, drawn = _drawn[key]
    return section._replace(
        facts=facts.facts(row, timeline, config, len(layout.channels) if layout else 0),
        doubts=facts.doubts(row, timeline),
        charts=drawn,
        changes=facts.changes(timeline),
    )


def charts(entry: Entry, timeline: Timeline, config: ConfigDict) -> list[Chart]:
    """Return the charts for which the unit has data: its level and its outlook first."""
    model, state = entry.status.model, entry.status.state
    measured = levels.charts(timeline, model.schema) if model else []
    limits = []
    if config.data.failure_when:
        rule = lives.parse_rule(config.data.failure_when)
        limits = outlook.limit(timeline, rule, entry.row.running_share)
        measured = [chart for chart in measured if not limits or chart.title != rule.column]
    found = measured[:1] + outlook.hours(timeline) + limits + faults.strengths(timeline)
    if model and state and (spectra := diagnosis.spectra(state.diagnosis)):
        found.append(faults.spectrum(spectra, entry.row.fault, model.layout.channels))
    has_waveforms = bool(model and model.layout.samples)
    return found + faults.velocity(timeline, config.machine, has_waveforms) + measured[1:]
