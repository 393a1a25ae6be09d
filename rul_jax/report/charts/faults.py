"""Charts of the evidence for a damaged part, and of the velocity against its limits."""

import numpy as np
from ml_collections import ConfigDict

from rul_jax.data.geometry import PARTS
from rul_jax.forecast.diagnosis import Spectra, Spectrum
from rul_jax.report import digits
from rul_jax.report.charts import axes, svg
from rul_jax.report.charts.chart import Chart, Line, across, uprights
from rul_jax.report.charts.timeline import Timeline
from rul_jax.report.words import channel_name, part_name
from rul_jax.signals.lines import ENOUGH

_LEAST_TOP = 6.0  # Noise alone must not fill a chart.


def strengths(timeline: Timeline) -> list[Chart]:
    lines = [
        timeline.line(part_name(part), timeline.column(f"{part}_line").clip(0), f"series{i}")
        for i, part in enumerate(PARTS)
    ]
    lines = [line for line in lines if len(line.x)]
    if not lines:
        return []
    y = axes.holding(_LEAST_TOP, *(line.y for line in lines))
    enough = across(timeline.axis, "counts as damage if it lasts", ENOUGH, "warning")
    return [timeline.chart("Strength of the fault lines", y, [*lines, enough])]


def spectrum(found: Spectra, fault: str | None, channels: tuple[str, ...]) -> Chart:
    """Mark every harmonic of a damaged part, and the first of each other part."""
    marks_hz = found.now.marks_hz
    shown_hz = {n: hz if n == fault or n not in PARTS else hz[:1] for n, hz in marks_hz.items()}
    top_hz = float(found.now.frequency_hz[-1])
    if marks_hz:
        needed_hz = marks_hz.get(fault or "", np.hstack(list(marks_hz.values())))[:4]
        top_hz = min(
            top_hz, 1.15 * np.hstack([needed_hz, *(h[0] for h in marks_hz.values())]).max()
        )
    now = _peaks("now", found.now, top_hz, "now")
    early = _peaks("first recording", found.early, top_hz, "faint")
    y = axes.holding(_LEAST_TOP, now.y, early.y)
    marks = [
        uprights(
            y, f"{part_name(name)} {digits.number(hz[0])} Hz", hz[hz <= top_hz],
            f"mark{PARTS.index(name) if name in PARTS else 0}",
        )
        for name, hz in shown_hz.items()
    ]  # fmt: skip
    where = f" of {channel_name(channels[found.channel])}" * (len(channels) > 1)
    x = axes.linear(0, top_hz, "impacts per second, Hz")
    return Chart(f"Envelope spectrum{where}", x, y, [now, early, *marks])


def _peaks(label: str, whole: Spectrum, top_hz: float, style: str) -> Line:
    """Keep the highest value of each stretch, so that no line is lost between the points drawn."""
    count = int(np.searchsorted(whole.frequency_hz, top_hz, "right"))
    stride = 2 * count // svg.WIDTH + 1
    strength = np.pad(np.nan_to_num(whole.strength[:count]), (0, -count % stride)).clip(0)
    tops = strength.reshape(-1, stride).argmax(1) + np.arange(0, count, stride)
    return Line(label, whole.frequency_hz[tops], strength[tops], style)


def velocity(timeline: Timeline, machine: ConfigDict, is_computed: bool) -> list[Chart]:
    """A table's own column of velocity has a chart already, so it gets this one only for its limits."""
    line = timeline.line("", timeline.column("velocity_mm_s"))
    limits = [
        across(timeline.axis, f"{name} from {digits.number(limit)}", limit, style)
        for name, limit, style in (
            ("degrading", machine.degrading_mm_s, "warning"),
            ("replace", machine.replace_mm_s, "limit"),
        )
        if limit
    ]
    if not (len(line.x) and (limits or is_computed)):
        return []
    y = axes.holding(line.y, *(limit.y for limit in limits))
    return [
        timeline.chart("Velocity, mm/s RMS" + ", 10 to 1,000 Hz" * is_computed, y, [line, *limits])
    ]
