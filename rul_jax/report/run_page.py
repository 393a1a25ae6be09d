"""A run's report.html, which works offline, and its plots as files."""

import base64
import collections
import warnings
from collections.abc import Sequence
from pathlib import Path

import polars as pl
from markupsafe import Markup

from rul_jax import observations
from rul_jax.config import flatten
from rul_jax.data.audit import summary
from rul_jax.data.unit import Unit
from rul_jax.pipeline import results
from rul_jax.report import digits, facts, pages, plots, scores, words
from rul_jax.report.charts import faults, levels, outlook, png, svg
from rul_jax.report.charts.chart import Chart
from rul_jax.report.charts.timeline import Timeline
from rul_jax.report.pages import Section
from rul_jax.serving import fleet_table, status
from rul_jax.system import files

_FINDINGS_SHOWN = 200  # Per unit.
_MOST_UNIT_PLOTS = 100  # A PNG takes a tenth of a second. The page has every unit.
_ORDER = (*words.STATES.values(), scores.MISSED, scores.LATE, scores.IN_TIME, "Failed", "Removed")


def write(folder: Path, units: Sequence[Unit]) -> None:
    """Write the report of a finished run on these audited units."""
    table = pl.read_parquet((folder / results.DETAILS).read_bytes())
    config, metrics = (results.read_json(folder / n) for n in (results.CONFIG, results.METRICS))
    model, simulated = config["model"]["name"], metrics["simulated"]
    schema, parts = observations.schema_of(units), table.partition_by("unit", as_dict=True)
    figures = metrics["models"].get(model, {}).get("by_unit", {})
    sections, main_charts = [], {}
    for unit in (unit for unit in units if (unit.name,) in parts):
        by_model = parts[unit.name,].partition_by("model", as_dict=True)
        past = status.extended(status.Past(), unit, by_model.pop((model,)))[0]
        timeline = Timeline(past.rows)
        shown = timeline.rows["row"]
        baselines = {name: rows["rul_h"][shown].to_numpy() for (name,), rows in by_model.items()}
        charts = [outlook.health(timeline), *outlook.tested_hours(timeline, baselines)]
        main_charts[unit.name] = charts
        charts = charts[::-1] + levels.charts(timeline, schema)[:1] + faults.strengths(timeline)
        sections.append(_section(unit, past, timeline, charts, figures.get(unit.name, {})))
    sections.sort(key=lambda section: _ORDER.index(section.badge[1]))
    sections, notes = pages.said_once(sections, metrics["notes"], simulated)
    for name in (section.row.unit for section in sections[:_MOST_UNIT_PLOTS]):
        with warnings.catch_warnings(action="ignore"):  # The font may lack a name's letters.
            image = png.draw(name, main_charts[name], simulated)
        files.write_bytes(folder / results.PLOTS / f"unit-{files.file_name(name)}.png", image)
    images = _model_plots(folder, table, simulated)
    for name, image in images.items():
        files.write_bytes(folder / results.PLOTS / f"{name}.png", image)
    page = pages.fill(
        "run.html",
        model=model,
        sections=sections,
        notes=notes,
        counts=collections.Counter(section.badge for section in sections),
        metrics=metrics,
        scores=scores,
        images={name: base64.b64encode(image).decode() for name, image in images.items()},
        units=units,
        layout=summary.describe_layout(summary.summarise(units)),
        settings=flatten(config),
    )
    files.write_bytes(folder / results.REPORT, page.encode(errors="backslashreplace"))


def _section(
    unit: Unit, past: status.Past, timeline: Timeline, charts: list[Chart], figures: scores.Metrics
) -> Section:
    row = fleet_table.as_measured(status.UnitStatus(unit.name, past))
    age = digits.measured(unit.age_h[-1])
    badge, verdict = (row.state, words.STATES[row.state]), words.verdict(row)
    if figures.get("notice_h") is not None:
        grade, name, text = scores.call(figures)
        badge, verdict = (grade, name), f"Failed at {age}. {text}"
    elif unit.failed:
        badge, verdict = ("", "Failed"), f"Failed at {age}. No forecast was tested on it."
    elif unit.outcome == "removed":
        badge, verdict = ("", "Removed"), f"Removed at {age}. Last verdict: {words.finding(row)}"
    elif unit.life_h:
        verdict += f" In truth it had {digits.measured(unit.life_h - unit.age_h[-1])} left."
    damage = facts.damage(timeline, len(unit.channels))
    return Section(
        row, past, badge, verdict,
        facts={"Damaged part": damage} if damage else {},
        doubts=facts.doubts(row, timeline),
        charts=Markup().join(map(svg.draw, charts)),
        changes=facts.changes(timeline),
        findings=unit.findings[:_FINDINGS_SHOWN],
    )  # fmt: skip


def _model_plots(folder: Path, table: pl.DataFrame, simulated: bool) -> dict[str, bytes]:
    images, tested = {}, table.drop_nulls(["rul_h", "true_rul_h"])
    if len(tested):
        images["calibration"] = plots.calibration_plot(tested, simulated)
    if (folder / results.TRAINING).exists():
        images |= plots.network_plots(results.read_json(folder / results.TRAINING), simulated)
    return images
