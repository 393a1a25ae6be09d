"""A filter that measures each part's fault lines, snapshot by snapshot."""

from typing import NamedTuple

import numpy as np

from rul_jax.data.geometry import BEARING_PARTS, PARTS, Geometry
from rul_jax.data.unit import Layout
from rul_jax.signals import envelope, lines
from rul_jax.signals.shaft import Shaft, Spectra, find_shaft

_GUESSED_HZ = 32.0  # Sets the scale of the analysis where no speed is known.
_EARLY_ROWS = 5
# Sound gears are modulated too, so sidebands count once they are this deep and have grown so much.
_LEAST_DEPTH, _DEPTH_GROWTH = 0.2, 2.0
_BLOCK_VALUES = 2**22


class Picture(NamedTuple):
    """One envelope spectrum, the highest of its bands at each point, for a plot."""

    scores: np.ndarray = np.zeros((0, 0), np.float16)  # [channels, points]
    step_hz: float = 0.0
    shaft_hz: float = 0.0  # As measured, or else as stated; 0 if not known.


class State(NamedTuple):
    plan: envelope.Plan = envelope.Plan()
    plan_hz: float = 0.0  # The speed that the plan was made for.
    snapshots: int = 0
    average: np.ndarray = np.zeros(0, np.float32)  # Of short snapshots' spectra.
    averaged: int = 0  # How many went into it.
    early_depth: np.ndarray = np.zeros(0)  # Of the mesh's modulation: the most on each channel.
    early: Picture = Picture()
    now: Picture = Picture()


class Reading(NamedTuple):
    """An entry per row. The first four have a column for each of `PARTS`, NaN where not measured."""

    strength: np.ndarray
    total: np.ndarray
    line_hz: np.ndarray
    channel: np.ndarray
    repeat_hz: np.ndarray  # The strongest repeating line, where no part can be measured; else NaN.
    repeat_strength: np.ndarray
    memory: np.ndarray  # Over how many snapshots the spectrum was averaged.


def _nothing(count: int) -> Reading:
    by_part = np.full((4, count, len(PARTS)), np.nan)
    return Reading(*by_part, np.full(count, np.nan), np.full(count, np.nan), np.ones(count))  # type: ignore[call-arg]


def update(
    state: State,
    layout: Layout,
    geometry: Geometry,
    signals: np.ndarray | None,
    rows: np.ndarray,
    shaft_hz: np.ndarray,
) -> tuple[State, Reading]:
    """Measure `signals[rows]`. `shaft_hz` has an entry for each of `rows`, NaN if it is not known."""
    reading = _nothing(len(rows))
    if signals is None or layout.samples < envelope.LEAST_SAMPLES:
        return state, reading
    rate_hz = layout.sample_rate_hz
    # Less than a turn, or few samples in one, shows no line at a known order.
    is_known = (shaft_hz * layout.samples > rate_hz) & (20 * shaft_hz < rate_hz)
    start = 0
    while start < len(rows):
        guess_hz = state.plan_hz or min(_GUESSED_HZ, rate_hz / 200)
        speeds_hz = np.where(is_known, shaft_hz, guess_hz)[start:]
        state = _planned(state, layout, geometry, speeds_hz[0])
        plan = state.plan
        values = len(layout.channels) * max(layout.samples, 4 * plan.points)
        speeds_hz = speeds_hz[: max(1, _BLOCK_VALUES // values)]
        is_alike = _suits(state.plan_hz, speeds_hz)
        is_alike &= is_known[start : start + len(speeds_hz)] == is_known[start]
        block = slice(start, start + int(np.argmin([*is_alike, False])))
        speeds_hz = speeds_hz[: block.stop - start]

        turns = plan.turns(speeds_hz)
        scores = envelope.spectra(plan, signals[rows[block]], turns)
        memory = max(1.0, envelope.SEGMENT_TURNS * rate_hz / (state.plan_hz * layout.samples))
        gains = np.full(len(scores), envelope.gain(plan.segments))
        if memory > 1.5:
            state, gains = _average(state, scores, memory)
            reading.memory[block] = memory
        spectra = Spectra(scores, plan.per_order, speeds_hz, turns, gains)
        view = Reading(*(column[block] for column in reading))
        state = _measure(state, spectra, geometry if is_known[start] else None, view)
        start = block.stop
    return state, reading


def _suits(plan_hz: float, shaft_hz: np.ndarray) -> np.ndarray:
    return (plan_hz < 2 * shaft_hz) & (shaft_hz < 2 * plan_hz)


def _planned(state: State, layout: Layout, geometry: Geometry, shaft_hz: float) -> State:
    """Keep the plan, and the average made with it, for as long as it suits."""
    plan_hz = state.plan_hz if _suits(state.plan_hz, np.array(shaft_hz)) else float(shaft_hz)
    plan = envelope.plan(layout.samples, layout.sample_rate_hz, plan_hz, lines.top_order(geometry))
    if (plan, plan_hz) == (state.plan, state.plan_hz):
        return state
    return state._replace(plan=plan, plan_hz=plan_hz, averaged=0)


def _average(state: State, scores: np.ndarray, memory: float) -> tuple[State, np.ndarray]:
    """Replace each row by the mean of the rows so far, which fades over `memory` rows."""
    count, gains = state.averaged, []
    average = state.average if count else np.zeros_like(scores[0])
    for row in scores:
        count += 1
        average = average + (row - average) * max(1 / count, 2 / (memory + 1))
        gains.append(envelope.gain(min(count, memory)))
        row[:] = average * gains[-1]
    return state._replace(average=average, averaged=count), np.array(gains)


def _measure(state: State, spectra: Spectra, geometry: Geometry | None, reading: Reading) -> State:
    """Fill in `reading`. `geometry` is None where the speed is not known."""
    shaft = None if geometry is None else find_shaft(spectra, geometry)
    found = {}
    if geometry is not None and shaft is not None:
        for part, order in zip(BEARING_PARTS, geometry.orders, strict=True):
            if order:
                found[part] = lines.bearing_part(spectra, shaft, geometry, part)
        if geometry.teeth:
            state, found["gear"] = _gear(state, spectra, shaft, geometry.teeth)
    for part, line in found.items():
        columns = (line.strength, line.total, line.order * spectra.shaft_hz, line.channel)
        for target, column in zip(reading, columns, strict=False):
            target[:, PARTS.index(part)] = column
    if not found:
        repeat = lines.strongest_repeat(spectra, shaft)
        reading.repeat_hz[:] = repeat.order * spectra.shaft_hz
        reading.repeat_strength[:] = repeat.strength

    def picture(row: int) -> Picture:
        stated_hz = float(spectra.shaft_hz[row])
        true_hz = 0.0 if shaft is None else stated_hz * float(shaft.factor[row])
        scores = spectra.scores[row, :, :-1].max(1).astype(np.float16)
        return Picture(scores, stated_hz / spectra.per_order, true_hz)

    count = len(spectra.scores)
    if (missing := round(reading.memory[0]) - state.snapshots) > 0:
        state = state._replace(early=picture(min(missing, count) - 1))
    return state._replace(snapshots=state.snapshots + count, now=picture(-1))


def _gear(state: State, spectra: Spectra, shaft: Shaft, teeth: int) -> tuple[State, lines.Line]:
    """Take the stronger sign of a damaged gear: a blow per turn, or sidebands that have grown."""
    impacts = lines.blows(spectra, 1, 5, teeth)
    depth = lines.mesh_modulation(spectra, shaft, teeth)
    early = state.early_depth if len(state.early_depth) else np.full(depth.shape[1], np.nan)
    count = max(_EARLY_ROWS - state.snapshots, 0)
    early = np.fmax.reduce([early, *depth[:count]])
    limit = np.maximum(_LEAST_DEPTH, _DEPTH_GROWTH * early)
    sidebands = np.nan_to_num(lines.ENOUGH * depth / limit)
    sidebands[:count] = 0
    strength = np.maximum(impacts.strength, sidebands.max(1))
    channel = np.where(strength > impacts.strength, sidebands.argmax(1), impacts.channel)
    return state._replace(early_depth=early), lines.Line(strength, strength, shaft.factor, channel)
