"""How the features depend on duty, and where that is known."""

from typing import NamedTuple

import numpy as np
import scipy.ndimage

from rul_jax.signals.duty import axes, regression
from rul_jax.signals.duty.axes import Axes

_SOUND = 3  # Baselines at the start of a life, in which even a slow change is put down to duty.
_KNOTS, _CENTRES = 12, 24
_GRID = np.linspace(0, 1, 33)
_GAP = 0.2  # A place is known up to this distance from one that was seen,
_LEVERAGE = 1.5  # and up to this variance of its correction, in units of the noise's.
# Duty creeps if it changes by less than these shares of its size, in one row and in `_RAMP_ROWS`.
_STEP, _RAMP, _RAMP_ROWS = 0.025, 0.1, 20
_NEW_LIFE = 1e9  # So much wander that one life's level says nothing of the next one's.


class Surface(NamedTuple):
    axes: Axes
    needed: np.ndarray  # Whether a row cannot be judged without it, [covariates].
    gaps: np.ndarray  # From each point of a grid to the nearest place seen, [grid, covariates].
    centres: np.ndarray  # [centres, covariates]
    mean: np.ndarray  # Of the terms, [terms].
    doubt: np.ndarray  # A root of the weights' covariance over the noise's, [terms, terms].
    weights: np.ndarray  # [terms, features]
    learned: np.ndarray  # Whether it had enough values, [features].


def flat(covariates: np.ndarray, features: int) -> Surface:
    """Return a surface with no effect, which knows only the duty of these rows."""
    count = covariates.shape[1]
    terms = count * (1 + _KNOTS) + _CENTRES
    return Surface(
        axes=axes.of(covariates),
        needed=np.zeros(count, bool),
        gaps=np.zeros((len(_GRID), count)),
        centres=np.zeros((_CENTRES, count)),
        mean=np.zeros(terms),
        doubt=np.zeros((terms, terms)),
        weights=np.zeros((terms, features)),
        learned=np.ones(features, bool),
    )


def evaluate(surface: Surface, covariates: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the duty's effect, [rows, features], and its novelty, [rows]: above 1 it is unknown."""
    beyond = surface.axes.beyond(covariates)
    if not surface.axes.moved.any():
        return np.zeros((len(covariates), len(surface.learned))), beyond
    places = surface.axes.place(covariates)
    nearest = np.rint(np.clip(places, 0, 1) * (len(_GRID) - 1)).astype(int)
    gap = (np.take_along_axis(surface.gaps, nearest, 0) * np.isfinite(covariates)).max(1)
    terms = _terms(surface, places) - surface.mean
    spread = terms @ surface.doubt
    leverage = np.einsum("rt,rt->r", spread, spread)
    return terms @ surface.weights, np.max([beyond, gap / _GAP, leverage / _LEVERAGE], axis=0)


def lacks_duty(surface: Surface, covariates: np.ndarray) -> np.ndarray:
    return (np.isnan(covariates) & surface.needed).any(1)


def fit(covariates: np.ndarray, levels: np.ndarray, age: np.ndarray, baseline: int) -> Surface:
    """Fit rows in order. `age` counts a life's rows; where it does not rise, another life begins."""
    surface = flat(covariates, levels.shape[1])
    seen = surface.axes
    if not seen.moved.any():
        return surface
    within = seen.beyond(covariates) <= 1
    if within.sum() < regression.LEAST_ROWS:
        return flat(covariates[:1], levels.shape[1])
    whole = within & ~(np.isnan(covariates) & seen.moved).any(1)
    rows = whole if whole.sum() >= regression.LEAST_ROWS else within
    life = np.cumsum(np.diff(age, prepend=-1) <= 0)[rows]
    places, levels, age = seen.place(covariates[rows]), levels[rows], age[rows]

    surface = surface._replace(centres=_spread_out(places))
    terms = _terms(surface, places)
    lives = np.split(np.arange(len(age)), np.flatnonzero(np.diff(life)) + 1)
    crept = np.vstack([_crept(surface, places[one], age[one], _SOUND * baseline) for one in lives])
    weights, ratio = regression.fit(terms - crept, levels, _wander(age, life, _SOUND * baseline))

    centred = terms - terms.mean(0)
    dependent = ratio[ratio > regression.NO_EFFECT]
    usual_ratio = np.median(dependent) if len(dependent) else regression.NO_EFFECT
    precision = centred.T @ centred + np.eye(len(weights)) / usual_ratio
    effect = terms @ weights
    noise = regression.noise(levels - effect)
    needed = [
        ((_terms(surface, np.where(one, place, places)) @ weights - effect).std(0) > noise).any()
        for place in seen.place(np.full((1, len(seen.low)), np.nan))
        for one in np.eye(len(place), dtype=bool)
    ]
    return surface._replace(
        needed=np.array(needed) & seen.moved,
        gaps=np.abs(places[:, None] - _GRID[:, None]).min(0),
        mean=terms.mean(0),
        doubt=np.linalg.inv(np.linalg.cholesky(precision)).T,
        weights=weights,
        learned=ratio > 0,
    )


def _terms(surface: Surface, places: np.ndarray) -> np.ndarray:
    """Return a line and ramps along each covariate, and bells over all: [rows, terms]."""
    inside, centres = np.clip(places, 0, 1), surface.centres
    ramps = np.clip(inside[..., None] * _KNOTS - np.arange(_KNOTS), 0, 1).reshape(len(places), -1)
    distance = (inside**2).sum(1)[:, None] + (centres**2).sum(1) - 2 * inside @ centres.T
    return np.hstack([places, 0.03 * ramps, 0.12 * np.exp(-3 * distance)])


def _spread_out(places: np.ndarray) -> np.ndarray:
    """Pick centres, each the row farthest from those before it."""
    chosen, distance = [0], np.full(len(places), np.inf)
    while len(chosen) < _CENTRES:
        distance = np.minimum(distance, ((places - places[chosen[-1]]) ** 2).sum(1))
        chosen.append(int(distance.round(9).argmax()))
    return places[chosen]


def _wander(age: np.ndarray, life: np.ndarray, sound: int) -> np.ndarray:
    """Return how far the level may wander between rows: hardly while sound, and then ever more."""
    clock = ((np.maximum(age - sound, 0) + 0.1 * age) / (age.max() + 1)) ** 2
    steps = np.diff(clock, prepend=0) * len(age) / (life[-1] + 1)
    return np.cumsum(np.where(np.diff(life, prepend=0), _NEW_LIFE, steps))


def _crept(surface: Surface, places: np.ndarray, age: np.ndarray, sound: int) -> np.ndarray:
    """Return the part of the terms that came from creeping into new duty, once no longer young.

    Its effect cannot be told from wear, so nothing is learned from it until the duty comes back.
    """
    sound = max(sound, int(age[-1]) // 3)
    if age[-1] <= sound:
        return np.zeros((len(age), len(surface.mean)))
    usual = scipy.ndimage.median_filter(places, size=(5, 1), mode="nearest")
    share = np.nan_to_num(surface.axes.scale / surface.axes.size)
    before, after = (np.searchsorted(age[:-1], age + rows) for rows in (-_RAMP_ROWS, _RAMP_ROWS))
    gained = np.zeros(places.shape)
    for edge in (np.maximum.accumulate(usual), np.minimum.accumulate(usual)):
        step = np.diff(edge, axis=0, prepend=edge[:1])
        ramp = np.maximum(np.abs(edge - edge[before]), np.abs(edge[after] - edge))
        creeps = (np.abs(step) * share < _STEP) & (ramp * share < _RAMP) & (age > sound)[:, None]
        gained += step * creeps
    return np.cumsum(_terms(surface, usual) - _terms(surface, usual - gained), axis=0)
