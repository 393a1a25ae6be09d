"""Allowing for speed and load: a filter that gives each level as it would be at one fixed duty.

The correction is the fleet's surface plus the unit's own, which is fitted to a bounded sample of
its past: at doubling intervals, and when its duty is new. docs/duty.md gives the method.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from rul_jax.signals import duty_regression, duty_surface
from rul_jax.signals.duty_surface import Surface

_SAMPLE, _RECENT = 320, 24  # Rows remembered: of the whole past, and the latest.
_FIRST_FIT = 12  # Rows before the unit's first fit.
_NEW_ROWS = 3  # Rows at or near a new duty that prompt a fit.
_NEAR = 0.5  # The novelty from which a duty is near to new.
_BLOCK = 4096
_FLEET_ROWS, _LEAST_LIVES, _MOST_LIVES = 8000, 3, 8


class Fleet(NamedTuple):
    surface: Surface
    noise: np.ndarray  # Of the corrected levels, [features].
    alike: bool  # Whether its units depend on duty so alike that a new one needs no fit of its own.


class Past(NamedTuple):
    """Remembered rows, in order."""

    age: np.ndarray  # The row's number.
    rank: np.ndarray  # The lowest are kept.
    covariates: np.ndarray
    levels: np.ndarray  # Less the fleet's surface.
    correction: np.ndarray  # What the unit's own surface took off them; NaN if not known.


class State(NamedTuple):
    baseline: int
    surface: Surface
    offset: np.ndarray  # Keeps the reference duty where it is from fit to fit, [features].
    past: Past
    as_fleet: bool  # Whether the fleet's surface alone has served so far.
    seen: int = 0
    fits: int = 0
    next_fit: int = _FIRST_FIT
    interval: int = _FIRST_FIT
    new_rows: int = 0  # Since the last fit: rows at or near a new duty,
    unknown_rows: int = 0  # and those of them that were not known.


def no_fleet(covariates: int, features: int) -> Fleet:
    surface = duty_surface.flat(np.full((1, covariates), np.nan), features)
    return Fleet(surface, np.zeros(features), False)


def fit(fleet: Sequence[tuple[np.ndarray, np.ndarray]], baseline: int) -> Fleet:
    """Learn from the first half of whole lives: covariates [rows, k] and levels [rows, features].

    With no lives the shapes are not known, and the result suits any.
    """
    if not fleet:
        return no_fleet(0, 0)
    lives = []
    for covariates, levels in fleet:
        age = np.arange(min(len(levels), max(baseline, len(levels) // 2)))
        age = np.sort(np.argsort(_rank(age))[: max(_FLEET_ROWS // len(fleet), 2 * _RECENT)])
        lives.append((_finite(covariates[age]), _finite(levels[age]), age))
    covariates, levels, age = map(np.concatenate, zip(*lives, strict=True))
    if len(age) < _FIRST_FIT:
        return no_fleet(covariates.shape[1], levels.shape[1])
    surface = duty_surface.fit(covariates, levels, age, baseline)
    noise = duty_regression.noise(levels - duty_surface.evaluate(surface, covariates)[0])
    return Fleet(surface, noise, _alike(surface, noise, lives, baseline))


def _alike(
    surface: Surface, noise: np.ndarray, lives: list[tuple[np.ndarray, ...]], baseline: int
) -> bool:
    """Whether several lives each ran over most of the fleet's duty, and none left its surface."""
    axes, departures = surface.axes, []
    for covariates, levels, age in lives:
        if len(age) < _FIRST_FIT or len(departures) == _MOST_LIVES:
            continue
        span = np.ptp(axes.scaled(covariates[np.isfinite(covariates).all(1) | (age == 0)]), axis=0)
        if (span > 0.7 * (axes.high - axes.low))[axes.moved].all():
            left = levels - duty_surface.evaluate(surface, covariates)[0]
            own = duty_surface.fit(covariates, left, age, baseline)
            departures.append(duty_surface.evaluate(own, covariates)[0].std(0))
    if len(departures) < _LEAST_LIVES:
        return False
    return bool((np.mean(departures, axis=0) <= np.maximum(0.5 * noise, 1e-4)).all())


def init(fleet: Fleet, baseline: int) -> State:
    rows = np.zeros((0, len(fleet.noise)))
    past = Past(np.zeros(0, int), np.zeros(0), np.zeros((0, len(fleet.surface.bends))), rows, rows)
    return State(baseline, fleet.surface, np.zeros(len(fleet.noise)), past, bool(fleet.alike))


def update(
    fleet: Fleet, state: State, covariates: np.ndarray, levels: np.ndarray
) -> tuple[State, np.ndarray, np.ndarray]:
    """Take the next rows: covariates [rows, k] and levels [rows, features], both perhaps with NaN.

    Returns the new state, the levels at the reference duty, and which rows' duty is known.
    """
    corrected, known = np.array(levels, float), np.ones(len(levels), bool)
    if not covariates.size:
        return state, corrected, known
    covariates = _finite(covariates)
    if not state.seen:
        state = _begin(fleet, state, covariates[:1], levels.shape[1])
    start = 0
    while start < len(levels):
        rows = slice(start, start + min(state.next_fit - state.seen, _BLOCK))
        state, block, block_known = _until_fit(fleet, state, covariates[rows], corrected[rows])
        rows = slice(start, start + len(block))
        corrected[rows], known[rows], start = block, block_known, rows.stop
    return state, corrected, known


def _begin(fleet: Fleet, state: State, covariates: np.ndarray, features: int) -> State:
    """Start from the first row's duty."""
    as_fleet = state.as_fleet and not duty_surface.lacks_duty(fleet.surface, covariates)[0]
    return init(no_fleet(covariates.shape[1], features), state.baseline)._replace(
        surface=duty_surface.flat(covariates, features),
        as_fleet=bool(as_fleet and duty_surface.evaluate(fleet.surface, covariates)[1][0] <= 1),
    )


def _until_fit(
    fleet: Fleet, state: State, covariates: np.ndarray, levels: np.ndarray
) -> tuple[State, np.ndarray, np.ndarray]:
    """Correct rows up to the one after which a fit is due, and make that fit."""
    correction, novelty = duty_surface.evaluate(state.surface, covariates)
    correction += state.offset
    lacking = duty_surface.lacks_duty(state.surface, covariates)
    if fleet.noise.size:
        effect, fleet_novelty = duty_surface.evaluate(fleet.surface, covariates)
        levels = levels - effect
        lacks = duty_surface.lacks_duty(fleet.surface, covariates)
        lacking |= lacks & (state.as_fleet | (~np.isnan(state.surface.axes.low)).all())
        novelty = np.where(fleet_novelty > 1, fleet_novelty, 0) if state.as_fleet else novelty
    known = (novelty <= 1) & ~lacking
    unlearned = np.isfinite(levels[:, ~state.surface.learned]).any(1)
    new_rows = state.new_rows + np.cumsum(((novelty > _NEAR) | unlearned) & ~lacking)
    age = state.seen + np.arange(len(levels))
    # A duty that never settles is fitted ever less often.
    prompted = (new_rows >= _NEW_ROWS + (state.fits // 32) ** 2) & (age + 1 >= _FIRST_FIT)
    count = int(prompted.argmax()) + 1 if prompted.any() else len(levels)

    rows = Past(
        age, _rank(age), covariates, _finite(levels), np.where(known[:, None], correction, np.nan)
    )
    corrected = np.where(state.surface.learned, levels - correction, np.nan)
    state = state._replace(
        past=_remember(state.past, _take(rows, np.flatnonzero(~lacking[:count]))),
        seen=state.seen + count,
        new_rows=int(new_rows[count - 1]),
        unknown_rows=state.unknown_rows + int((~known & ~lacking)[:count].sum()),
    )
    if prompted.any() or state.seen == state.next_fit:
        state = _refit(fleet, state)
    return state, corrected[:count], known[:count]


def _refit(fleet: Fleet, state: State) -> State:
    past, surprised = state.past, state.unknown_rows >= _NEW_ROWS
    if surprised or state.seen == state.next_fit:
        interval = 2 * _NEW_ROWS if surprised else 2 * state.interval
        state = state._replace(interval=interval, next_fit=state.seen + interval)
    state = state._replace(fits=state.fits + 1, new_rows=0, unknown_rows=0)
    if len(past.age) < duty_regression.LEAST_ROWS:
        return state
    if state.as_fleet and not surprised:
        usual = (2 + 20 / len(past.age)) * fleet.noise
        if (duty_regression.noise(past.levels) <= np.maximum(usual, 1e-3)).all():
            return state
    surface = duty_surface.fit(past.covariates, past.levels, past.age, state.baseline)
    known = np.isfinite(past.correction[:, 0])
    effect = duty_surface.evaluate(surface, past.covariates)[0]
    offset = (past.correction - effect)[known].mean(0) if known.any() else state.offset
    if surprised:  # The rows on both sides of a change of duty are what measures it.
        past = past._replace(rank=np.where(past.age >= state.seen - _RECENT, 0.1, 1) * past.rank)
    return state._replace(surface=surface, offset=offset, past=past, as_fleet=False)


def _finite(values: np.ndarray) -> np.ndarray:
    return np.where(np.isfinite(values), values, np.nan)


def _rank(age: np.ndarray) -> np.ndarray:
    """Order rows for keeping: evenly scattered by the golden ratio, and early ones first."""
    return (age * 0.6180339887498949 % 1) * np.sqrt(age)


def _take(past: Past, rows: np.ndarray) -> Past:
    return Past(*(column[rows] for column in past))


def _remember(past: Past, rows: Past) -> Past:
    past = Past(*map(np.concatenate, zip(past, rows, strict=True)))
    older = len(past.age) - _RECENT
    if older <= _SAMPLE:
        return past
    kept = np.sort(np.argpartition(past.rank[:older], _SAMPLE)[:_SAMPLE])
    return _take(past, np.append(kept, np.arange(older, len(past.age))))
