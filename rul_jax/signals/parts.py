"""A filter that measures each part's fault lines, snapshot by snapshot."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from rul_jax.data.geometry import BEARING_PARTS, PARTS, Geometry
from rul_jax.data.unit import Layout
from rul_jax.signals import envelope, lines
from rul_jax.signals.shaft import Shaft, Spectra, find_shaft
from rul_jax.system import devices

_GUESSED_HZ = 32.0  # Sets the scale of the analysis where no speed is known.
_EARLY_ROWS = 5
# Sound gears are modulated too, so sidebands count once they are this deep and have grown so much.
_LEAST_DEPTH, _DEPTH_GROWTH = 0.2, 2.0
_BLOCK_VALUES = 2**21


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
    """An entry per row. NaN stands for not measured."""

    parts: lines.Line  # Each field has a column for each of `PARTS`.
    repeat: lines.Line  # The strongest repeating line, where no part can be sought.
    shaft_hz: np.ndarray  # The speed that orders refer to.
    memory: np.ndarray  # Over how many snapshots the spectrum was averaged.


class _Block(NamedTuple):
    """Consecutive rows that are analysed alike."""

    span: slice
    plan: envelope.Plan
    plan_hz: float
    shaft_hz: np.ndarray
    is_speed_known: bool


def update(
    state: State,
    layout: Layout,
    geometry: Geometry,
    signals: np.ndarray | None,
    rows: np.ndarray,
    shaft_hz: np.ndarray,
) -> tuple[State, Reading]:
    """Measure `signals[rows]`. `shaft_hz` has an entry for each of `rows`, NaN if it is not known."""
    count, fields = len(rows), len(lines.Line._fields)
    reading = Reading(
        lines.Line(*np.full((fields, count, len(PARTS)), np.nan)),
        lines.Line(*np.full((fields, count), np.nan)),
        np.full(count, np.nan),
        np.ones(count),
    )
    if signals is None or layout.samples < envelope.LEAST_SAMPLES or not count:
        return state, reading

    def scores_of(block: _Block) -> np.ndarray:
        snapshots = [signals[row] for row in rows[block.span]]
        return envelope.spectra(block.plan, snapshots, block.plan.turns(block.shaft_hz))

    blocks = list(_blocks(state.plan_hz, layout, geometry, shaft_hz))
    scores = scores_of(blocks[0])
    with devices.helper() as pool:  # The next spectra are made while these are read.
        for block, following in zip(blocks, [*blocks[1:], None], strict=True):
            ahead = pool.submit(scores_of, following) if following else None
            state, spectra, memory = _averaged(state, block, scores)
            reading.shaft_hz[block.span], reading.memory[block.span] = block.shaft_hz, memory
            state = _measure(state, block, spectra, geometry, reading)
            scores = ahead.result() if ahead else scores
    return state, reading


def _blocks(
    plan_hz: float, layout: Layout, geometry: Geometry, shaft_hz: np.ndarray
) -> Iterator[_Block]:
    """Keep a plan for as long as the speed stays within a factor of two of its own."""
    samples, rate_hz = layout.samples, layout.sample_rate_hz
    # Less than a turn, or few samples in one, shows no line at a known order.
    is_known = (shaft_hz * samples > rate_hz) & (20 * shaft_hz < rate_hz)
    start = 0
    while start < len(shaft_hz):
        if not is_known[start]:
            plan_hz = plan_hz or min(_GUESSED_HZ, rate_hz / 200)
        elif not plan_hz / 2 < shaft_hz[start] < 2 * plan_hz:
            plan_hz = float(shaft_hz[start])
        plan = envelope.plan(samples, rate_hz, plan_hz, lines.top_order(geometry))
        most = _BLOCK_VALUES // (len(layout.channels) * max(samples, 4 * plan.points))
        span = slice(start, start + max(most, 1))
        speeds_hz = np.where(is_known[span], shaft_hz[span], plan_hz)
        is_alike = (plan_hz / 2 < speeds_hz) & (speeds_hz < 2 * plan_hz)
        count = int(np.argmin([*(is_alike & (is_known[span] == is_known[start])), False]))
        yield _Block(slice(start, start + count), plan, plan_hz, speeds_hz[:count], is_known[start])
        start += count


def _averaged(state: State, block: _Block, scores: np.ndarray) -> tuple[State, Spectra, float]:
    """Replace short snapshots' spectra by a mean that fades over about a segment's turns."""
    plan = block.plan
    if (plan, block.plan_hz) != (state.plan, state.plan_hz):
        state = state._replace(plan=plan, plan_hz=block.plan_hz, averaged=0)
    memory = envelope.SEGMENT_TURNS / float(plan.turns(np.array(block.plan_hz)))
    memory = memory if memory > 1.5 and plan.segments == 1 else 1.0
    gains = np.full(len(scores), envelope.gain(plan.segments))
    if memory > 1:
        count = state.averaged
        average = state.average if count else np.zeros_like(scores[0])
        for i, row in enumerate(scores):
            count += 1
            average = average + (row - average) * max(1 / count, 2 / (memory + 1))
            gains[i] = envelope.gain(min(count, memory))
            row[:] = average * float(gains[i])
        state = state._replace(average=average, averaged=count)
    turns = plan.turns(block.shaft_hz)
    return state, Spectra(scores, plan.per_order, block.shaft_hz, turns, gains), memory


def _measure(
    state: State, block: _Block, spectra: Spectra, geometry: Geometry, reading: Reading
) -> State:
    """Fill in the block's rows of `reading`."""
    shaft = find_shaft(spectra, geometry) if block.is_speed_known else None
    if shaft is None or not any(geometry):
        for target, values in zip(
            reading.repeat, lines.strongest_repeat(spectra, shaft), strict=True
        ):
            target[block.span] = values
    else:
        found = {
            part: lines.bearing_part(spectra, shaft, geometry, part)
            for part, order in zip(BEARING_PARTS, geometry.orders, strict=True)
            if order
        }
        if geometry.teeth:
            state, found["gear"] = _gear(state, spectra, shaft, geometry.teeth)
        reach = block.plan.width / (2 * spectra.turns)  # The highest order in an envelope.
        for part, line in found.items():
            order = 1 if part == "gear" else getattr(geometry, part)
            line.strength[2 * order > reach] = np.nan
            for target, values in zip(reading.parts, line, strict=True):
                target[block.span, PARTS.index(part)] = values

    def picture(row: int) -> Picture:
        stated_hz = float(spectra.shaft_hz[row])
        true_hz = 0.0 if shaft is None else stated_hz * float(shaft.factor[row])
        scores = spectra.envelopes[row].max(1).astype(np.float16)
        return Picture(scores, stated_hz / spectra.per_order, true_hz)

    count = len(spectra.scores)
    if (missing := round(reading.memory[block.span.start]) - state.snapshots) > 0:
        state = state._replace(early=picture(min(missing, count) - 1))
    return state._replace(snapshots=state.snapshots + count, now=picture(-1))


def _gear(state: State, spectra: Spectra, shaft: Shaft, teeth: int) -> tuple[State, lines.Line]:
    """Take the stronger sign of a damaged gear: a blow per turn, or sidebands that have grown."""
    impacts = lines.blows(spectra, 1, 5, teeth)
    depth, most = lines.mesh_modulation(spectra, shaft, teeth)
    early = state.early_depth if len(state.early_depth) else np.full(depth.shape[1], np.nan)
    count = max(_EARLY_ROWS - state.snapshots, 0)
    early = np.fmax.reduce([early, *most[:count]])
    limit = np.maximum(_LEAST_DEPTH, _DEPTH_GROWTH * early)
    sidebands = np.nan_to_num(lines.ENOUGH * depth / limit)
    sidebands[:count] = 0
    strength = np.maximum(impacts.strength, sidebands.max(1))
    channel = np.where(strength > impacts.strength, sidebands.argmax(1), impacts.channel)
    return state._replace(early_depth=early), lines.Line(strength, strength, shaft.factor, channel)
