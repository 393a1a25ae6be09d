"""What the training fleet teaches about duty."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from rul_jax.signals.duty import memory, regression, surfaces
from rul_jax.signals.duty.surfaces import Surface

MOST_FEATURES = 0.75
_ROWS = 8000  # Of the whole fleet, to which its surface is fitted.
_LEAST_LIVES, _MOST_LIVES = 2, 8  # That are compared with it.
_LEAST_CHANGES = 2.5  # Of duty, before a unit is found to differ from the fleet.
_ROUNDING = 1e-3  # The least noise of a level.


class Fleet(NamedTuple):
    surface: Surface
    noise: np.ndarray  # Of the corrected levels, [features].

    @property
    def teaches(self) -> bool:
        return not np.isnan(self.surface.axes.low).all()


def no_fleet(covariates: int, features: int) -> Fleet:
    """Return a fleet that teaches nothing. It suits rows of any shape."""
    surface = surfaces.flat(np.full((1, covariates), np.nan), features)
    return Fleet(surface, np.zeros(features))


def fit(fleet: Sequence[tuple[np.ndarray, np.ndarray]], baseline: int) -> Fleet:
    """Learn from the first half of whole lives: covariates [rows, k] and levels [rows, features].

    Lives that depend on duty in different ways teach nothing: each unit then learns for itself.
    """
    if not fleet:
        return no_fleet(0, 0)
    lives = []
    for covariates, levels in fleet:
        age = np.arange(min(len(levels), max(baseline, len(levels) // 2)))
        age = np.sort(np.argsort(memory.rank(age))[: max(_ROWS // len(fleet), 2 * memory.RECENT)])
        lives.append((regression.finite(covariates[age]), regression.finite(levels[age]), age))
    covariates, levels, age = map(np.concatenate, zip(*lives, strict=True))
    if len(age) < regression.LEAST_ROWS:
        return no_fleet(covariates.shape[1], levels.shape[1])
    surface = surfaces.fit(covariates, levels, age, baseline)
    noise = regression.noise(levels - surfaces.evaluate(surface, covariates)[0])
    noise = np.maximum(noise, _ROUNDING)
    if not _alike(surface, noise, lives, baseline):
        return no_fleet(covariates.shape[1], levels.shape[1])
    return Fleet(surface, noise)


def fits_unit(fleet: Fleet, past: memory.Past) -> float:
    """Return the share of features whose corrected level holds still when the unit's duty changes."""
    change = (np.diff(fleet.surface.axes.place(past.covariates), axis=0) ** 2).sum(1)
    if change.sum() <= _LEAST_CHANGES * change.max():
        return 1.0  # A step at one or two changes may as well be a fault.
    steps = np.nan_to_num(np.diff(past.levels, axis=0))
    return float(np.mean(change @ steps**2 <= 2 * (2.5 * fleet.noise) ** 2 * change.sum()))


def _alike(
    surface: Surface, noise: np.ndarray, lives: Sequence[tuple[np.ndarray, ...]], baseline: int
) -> bool:
    """Whether several lives each ran over half of the fleet's duty, and kept to its surface."""
    seen = surface.axes
    departures: list[np.ndarray] = []
    for covariates, levels, age in lives:
        if len(age) < regression.LEAST_ROWS or len(departures) == _MOST_LIVES:
            continue
        span = np.ptp(seen.place(covariates), axis=0) * seen.scale
        if (span > 0.5 * (seen.high - seen.low))[seen.moved].all():
            left = levels - surfaces.evaluate(surface, covariates)[0]
            own = surfaces.fit(covariates, left, age, baseline)
            departures.append(surfaces.evaluate(own, covariates)[0].std(0))
    if len(departures) < _LEAST_LIVES:
        return False
    return bool(np.mean(np.median(departures, axis=0) <= noise) >= MOST_FEATURES)
