"""How the features depend on duty, and where that is known. docs/duty.md gives the equations."""

from typing import NamedTuple

import numpy as np

from rul_jax.signals import duty_regression

SOUND = 3  # Baselines at the start of a life, in which even a slow change is put down to duty.
_KNOTS, _CENTRES = 12, 24
_STEADY = 0.01  # A covariate that has moved by less than this share of its size has not moved.
_LEAST_SCALE = 0.25  # The same: the least distance over which the surface is taken to bend.
_MARGIN, _MARGIN_OF_RANGE = 0.02, 0.15  # How far beyond the duty seen the surface is used.
_LEVERAGE = 1.5  # The largest variance of a known correction, in units of the noise's.
_NEW_LIFE = 1e9  # So much wander that one life's level says nothing of the next one's.


class Axes(NamedTuple):
    """Each covariate's range, on the scale on which it is used. All are [covariates]."""

    in_logs: np.ndarray
    low: np.ndarray  # NaN for a covariate that has had no value.
    high: np.ndarray
    size: np.ndarray  # A change as large as the covariate itself.

    @property
    def moved(self) -> np.ndarray:
        return self.high - self.low > _STEADY * self.size

    def scaled(self, covariates: np.ndarray) -> np.ndarray:
        return np.where(self.in_logs, np.log(np.maximum(covariates, 1e-300)), covariates)

    def beyond(self, covariates: np.ndarray) -> np.ndarray:
        """Return how far each value lies outside the range, in margins. Missing values give 0."""
        x = self.scaled(covariates)
        margin = _MARGIN * self.size + _MARGIN_OF_RANGE * (self.high - self.low)
        return np.fmax(np.maximum(self.low - x, x - self.high) / margin, 0)

    def place(self, covariates: np.ndarray) -> np.ndarray:
        """Map the range into 0 to 1. A missing value goes to its middle."""
        x = self.scaled(covariates)
        x = np.where(np.isnan(x), (self.low + self.high) / 2, x)
        scale = np.maximum(self.high - self.low, _LEAST_SCALE * self.size)
        return np.where(self.moved, np.clip((x - self.low) / scale, -1, 2), 0)


class Surface(NamedTuple):
    axes: Axes
    bends: np.ndarray  # Whether more than a straight line is fitted, [covariates].
    needed: np.ndarray  # Whether a row cannot be judged without it, [covariates].
    centres: np.ndarray  # [centres, covariates]
    mean: np.ndarray  # Of the terms, [terms].
    doubt: np.ndarray  # A root of the weights' covariance over the noise's, [terms, terms].
    weights: np.ndarray  # [terms, features]
    learned: np.ndarray  # Whether it had enough values, [features].


def flat(covariates: np.ndarray, features: int) -> Surface:
    """Return a surface with no effect, which knows only the duty of these rows."""
    no = np.zeros(covariates.shape[1], bool)
    terms = len(no) * (1 + _KNOTS) + _CENTRES
    return Surface(
        axes=_axes(covariates),
        bends=no,
        needed=no,
        centres=np.zeros((_CENTRES, len(no))),
        mean=np.zeros(terms),
        doubt=np.zeros((terms, terms)),
        weights=np.zeros((terms, features)),
        learned=np.ones(features, bool),
    )


def evaluate(surface: Surface, covariates: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the duty's effect, [rows, features], and its novelty, [rows]: above 1 it is unknown."""
    novelty = surface.axes.beyond(covariates).max(1, initial=0)
    if not surface.axes.moved.any():
        return np.zeros((len(covariates), len(surface.learned))), novelty
    terms = _terms(surface, surface.axes.place(covariates)) - surface.mean
    spread = terms @ surface.doubt
    leverage = np.einsum("rt,rt->r", spread, spread)
    return terms @ surface.weights, np.maximum(novelty, leverage / _LEVERAGE)


def lacks_duty(surface: Surface, covariates: np.ndarray) -> np.ndarray:
    return (np.isnan(covariates) & surface.needed).any(1)


def fit(covariates: np.ndarray, levels: np.ndarray, age: np.ndarray, baseline: int) -> Surface:
    """Fit rows in order. `age` counts a life's rows; where it does not rise, another life begins."""
    surface = flat(covariates, levels.shape[1])
    axes = surface.axes
    if not axes.moved.any():
        return surface
    within = (axes.beyond(covariates) <= 1).all(1)
    whole = within & ~(np.isnan(covariates) & axes.moved).any(1)
    if within.sum() < duty_regression.LEAST_ROWS:
        return flat(covariates[:1], levels.shape[1])
    rows = whole if whole.sum() >= duty_regression.LEAST_ROWS else within
    life = np.cumsum(np.diff(age, prepend=-1) <= 0)[rows]
    places, levels, age = axes.place(covariates[rows]), levels[rows], age[rows]

    drifts, drift = _drift(places, age, SOUND * baseline)
    surface = surface._replace(bends=axes.moved & ~drifts)
    surface = surface._replace(centres=_spread_out(places * surface.bends))
    # Wear grows faster with age, and so may the level wander.
    wander = (age / (age.max() + 1)) ** 2 * len(age) / (life[-1] + 1)
    wander = np.cumsum(np.where(np.diff(life, prepend=0), _NEW_LIFE, np.diff(wander, prepend=0)))
    weights, ratio = duty_regression.fit(_terms(surface, places - drift), levels, wander)

    terms = _terms(surface, places)
    centred = terms - terms.mean(0)
    precision = centred.T @ centred + np.eye(len(weights)) / ratio.max(initial=1e-9)
    effect = terms @ weights
    noise = duty_regression.noise(levels - effect)
    needed = [
        ((_terms(surface, np.where(one, 0.5, places)) @ weights - effect).std(0) > noise).any()
        for one in np.eye(places.shape[1], dtype=bool)
    ]
    return surface._replace(
        needed=np.array(needed) & axes.moved,
        mean=terms.mean(0),
        doubt=np.linalg.inv(np.linalg.cholesky(precision)).T,
        weights=weights,
        learned=ratio > 0,
    )


def _axes(covariates: np.ndarray) -> Axes:
    """Find the ranges. The one most extreme value at each end may be a glitch, and is left out."""
    ordered, count = np.sort(covariates, axis=0), np.isfinite(covariates).sum(0)
    skip, columns = (count >= duty_regression.LEAST_ROWS).astype(int), np.arange(len(count))
    low, high = ordered[skip, columns], ordered[count - 1 - skip, columns]
    in_logs = (low > 0) & (low > high / 30)  # In logs a power law is a straight line.
    size = np.where(in_logs, 1, np.maximum(np.maximum(-low, high), 1e-100))
    axes = Axes(in_logs, low, high, size)
    return axes._replace(low=axes.scaled(low), high=axes.scaled(high))


def _terms(surface: Surface, places: np.ndarray) -> np.ndarray:
    """Return a line and ramps along each covariate, and bells over all: [rows, terms]."""
    inside, centres = np.clip(places, 0, 1) * surface.bends, surface.centres
    ramps = np.clip(inside[..., None] * _KNOTS - np.arange(_KNOTS), 0, 1).reshape(len(places), -1)
    distance = (inside**2).sum(1)[:, None] + (centres**2).sum(1) - 2 * inside @ centres.T
    return np.hstack([places, 0.03 * ramps, 0.15 * np.exp(-3 * distance)])


def _spread_out(places: np.ndarray) -> np.ndarray:
    """Pick centres, each the row farthest from those before it."""
    chosen, distance = [0], np.full(len(places), np.inf)
    while len(chosen) < _CENTRES:
        distance = np.minimum(distance, ((places - places[chosen[-1]]) ** 2).sum(1))
        chosen.append(int(distance.round(9).argmax()))
    return places[chosen]


def _drift(places: np.ndarray, age: np.ndarray, sound: int) -> tuple[np.ndarray, np.ndarray]:
    """Find the covariates that drift one way with age, and their drift after `sound` rows.

    Its effect cannot be told from wear, so nothing is learned from it.
    """
    powers = np.vander(age / (age.max() + 1), 4)
    cubic = np.linalg.lstsq(powers, places)[0]
    trend = powers @ cubic
    one_way = np.abs(trend[age.argmax()] - trend[age.argmin()]) > 0.7 * np.ptp(trend, axis=0)
    drifts = one_way & (trend.var(0) > 0.9 * places.var(0)) & (age.max() > sound)
    start = np.vander([sound / (age.max() + 1)], 4) @ cubic
    return drifts, np.where(drifts & (age > sound)[:, None], trend - start, 0)
