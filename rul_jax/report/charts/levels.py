"""Charts of what was measured, in its own units."""

from typing import NamedTuple

import numpy as np

from rul_jax.data import quantities
from rul_jax.data.unit import Layout
from rul_jax.forecast import alarms, symptoms
from rul_jax.observations import Schema
from rul_jax.report.charts import axes
from rul_jax.report.charts.chart import Chart, across
from rul_jax.report.charts.timeline import Timeline
from rul_jax.report.words import channel_name
from rul_jax.signals.features import Feature, as_measured

_MOST_CHARTS = _MOST_CHANNELS = 4
_RISEN = np.log(1.5)


class _Course(NamedTuple):
    """One feature over time."""

    feature: Feature
    levels: np.ndarray
    baseline: float
    change: float  # From the baseline to the latest rows.
    noise: float  # The mean step from row to row.


def charts(timeline: Timeline, schema: Schema) -> list[Chart]:
    """The overall levels first, the most risen at their head, and then what else has moved most."""
    overall, others = _courses(timeline, schema.features)
    overall.sort(key=lambda course: -course.change)
    if schema.layout.samples:
        groups = _of_waveforms(overall, others, schema.layout, timeline.last["state"])
    else:
        # Where no column is known to be vibration, none has a claim to come first.
        count = (_MOST_CHARTS - 1) * symptoms.channels_of(schema.features).has_vibration
        rest = sorted(overall[count:] + others, key=lambda c: -abs(c.change) / c.noise)
        groups = {c.feature.name: [c] for c in (overall[:count] + rest)[:_MOST_CHARTS]}
    duty = ", allowing for duty" * bool(schema.covariates)
    return [_chart(timeline, title + duty, courses) for title, courses in groups.items()]


def _courses(
    timeline: Timeline, features: tuple[Feature, ...]
) -> tuple[list[_Course], list[_Course]]:
    """Return each channel's overall level, and the other features. Those never measured are left out."""
    channels = symptoms.channels_of(features)
    table = np.vstack([timeline.column("levels"), timeline.last["baseline"]])
    table = np.hstack([channels.overall(table), table])
    leading = [
        features[members[0]]
        if len(members) == 1
        else Feature(label.capitalize(), label, quantities.RMS)
        for label, members in zip(channels.labels, channels.members, strict=True)
    ]
    levels, baseline = table[:-1], table[-1]
    measured = levels[timeline.usable]
    change = np.nan_to_num(_mean(measured[-symptoms.CONFIRM :]) - baseline)
    noise = np.nan_to_num(_mean(np.abs(np.diff(measured, axis=0)))) + 1e-9
    courses = map(_Course, (*leading, *features), levels.T, baseline, change, noise)
    has_values = np.isfinite(measured).any(0)
    known = {c.feature: c for c, is_known in zip(courses, has_values, strict=True) if is_known}
    return [known.pop(feature) for feature in leading if feature in known], list(known.values())


@np.errstate(invalid="ignore")
def _mean(values: np.ndarray) -> np.ndarray:
    return np.nansum(values, 0) / np.isfinite(values).sum(0)


def _of_waveforms(
    overall: list[_Course], others: list[_Course], layout: Layout, state: str
) -> dict[str, list[_Course]]:
    """Return the courses by title. Channels in one unit of measure share a chart."""
    measures = dict(zip(layout.channels, layout.measures, strict=False))
    cut = f", the {_MOST_CHANNELS} most risen of {len(overall)}" * (len(overall) > _MOST_CHANNELS)
    groups: dict[str, list[_Course]] = {}
    for course in sorted(
        overall[:_MOST_CHANNELS], key=lambda c: layout.channels.index(c.feature.channel)
    ):
        measure = f"{measures.get(course.feature.channel, '')} RMS".strip()
        groups.setdefault(f"Vibration level, {measure}{cut}", []).append(course)
    most = max(others, key=lambda course: course.change, default=None)
    if most and most.change >= _RISEN and state != alarms.HEALTHY:
        name, channel, kind, _ = most.feature
        where = f" on {channel_name(channel)}" * (len(layout.channels) > 1)
        measure = "" if kind == quantities.SHAPE else measures.get(channel, "")
        title = f"Most risen: {name.removeprefix(f'{channel} ')}{where}"
        groups[title + f", {measure}" * bool(measure)] = [most]
    return groups


def _chart(timeline: Timeline, title: str, courses: list[_Course]) -> Chart:
    lines = [
        timeline.line(
            channel_name(course.feature.channel) * (len(courses) > 1),
            as_measured(course.feature, course.levels),
            f"series{number}",
        )
        for number, course in enumerate(courses)
    ]
    feature, _, baseline, *_ = max(courses, key=lambda course: course.change)
    usual = float(as_measured(feature, np.array(baseline)))
    is_size = feature.kind in quantities.VIBRATION and not quantities.is_decibels(feature.name)
    y = axes.holding(usual, *(line.y for line in lines), from_zero=is_size, may_log=is_size)
    label = "baseline" + f" of {channel_name(feature.channel)}" * (len(courses) > 1)
    return timeline.chart(title, y, [*lines, across(timeline.axis, label, usual, "usual")])
