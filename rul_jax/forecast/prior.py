"""The distribution of a fleet's lives, before any signal is looked at.

    log life = location[condition] + noise / shape,    location[condition] ~ Normal(centre, scatter)

The noise is that of a Weibull or of a log-normal life. The law, the shape, the centre, the scatter
and each location are all integrated out on a grid, so few lives give a wide answer. A unit that has
not failed is censored, and one first seen in mid-life is known only to have reached that age.
"""

import functools
from collections.abc import Sequence

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.special import expit, log_ndtr, softmax

from rul_jax.errors import listing
from rul_jax.models.bins import LOG_LIVES, Ending, Prior, code

_STEP = LOG_LIVES[1] - LOG_LIVES[0]
_LOCATIONS = _STEP * np.arange(-125, 126)  # Of the median life, as log(life / scale_h).
_SHAPES = np.geomspace(0.5, 20, 32)[:, None]
_SCATTERS = np.geomspace(0.08, 2.56, 6)[:, None, None]
_HEAVY_TAIL = 0.05  # Keeps the answer sensible past the longest life seen.
_GUMBEL_DEVIATION = np.pi / np.sqrt(6)  # A shape gives both laws the same spread of log life.
_SHAPE_BELIEF = -0.5 * (np.log(np.tile(_SHAPES, (2, 1)) / 2.2) / 0.6) ** 2
_EXPECTED_LIFE_ERROR = 0.4  # Of the log of a life that a user states.


@functools.cache
def _laws() -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return log density, log survival and survival with its heavy tail, each [laws, locations, lives]."""
    offsets = (
        LOG_LIVES[0] - _LOCATIONS[-1] + _STEP * np.arange(len(LOG_LIVES) + len(_LOCATIONS) - 1)
    )
    weibull, normal = _SHAPES * offsets + np.log(np.log(2)), _SHAPES * offsets / _GUMBEL_DEVIATION
    normal_density = -(normal**2) / 2 - np.log(_GUMBEL_DEVIATION * np.sqrt(2 * np.pi))
    density = np.log(_SHAPES) + np.stack([weibull - np.exp(weibull), normal_density])
    survival = np.stack([-np.exp(weibull), log_ndtr(-normal)])
    tailed = (1 - _HEAVY_TAIL) * np.exp(survival) + _HEAVY_TAIL * expit(-2 * offsets)
    a, b, c = (
        sliding_window_view(table.reshape(-1, len(offsets)), len(LOG_LIVES), axis=1)[:, ::-1]
        for table in (density, survival, tailed)
    )
    return a, b, c


def _tally(ages: np.ndarray) -> np.ndarray:
    """Count ages, in typical lives, at `LOG_LIVES`. Each is shared between its two neighbours."""
    places = np.interp(np.log(np.maximum(ages, 1e-9)), LOG_LIVES, np.arange(len(LOG_LIVES)))
    return np.maximum(1 - np.abs(places[:, None] - np.arange(len(LOG_LIVES))), 0).sum(0)


def _watched_from_h(endings: Sequence[Ending], starts_h: Sequence[float]) -> np.ndarray:
    """A record of a single row would prove a life of exactly that length."""
    return np.minimum(starts_h, [0.99 * ending.end_h for ending in endings])


def _summed(table: np.ndarray, ages: np.ndarray) -> np.ndarray:
    tally = _tally(ages)
    return table[..., tally > 0] @ tally[tally > 0]


def _predictive(posterior: np.ndarray, survival: np.ndarray) -> np.ndarray:
    """Average survival over [conditions, laws, locations], and return its log."""
    shares = _flushed(posterior / posterior.sum((1, 2), keepdims=True))
    return np.log(
        sum(shares[:, law] @ np.ascontiguousarray(table) for law, table in enumerate(survival))
    )


def typical_life_h(endings: Sequence[Ending]) -> float:
    ends = np.log([max(ending.end_h, 1e-6) for ending in endings])
    failures = ends[[ending.failed for ending in endings]]
    return float(np.exp(max(np.median(ends), np.median(failures))))


def _flushed(chances: np.ndarray) -> np.ndarray:
    """Drop chances whose products would be subnormal numbers, which are very slow."""
    return np.where(chances < 1e-150, 0, chances)


@functools.cache
def _scatter() -> np.ndarray:
    """Return the chance of each location, [scatters, centres, locations]."""
    return _flushed(softmax(-0.5 * ((_LOCATIONS[:, None] - _LOCATIONS) / _SCATTERS) ** 2, axis=2))


def pooled(endings: Sequence[Ending], starts_h: Sequence[float], scale_h: float) -> Prior:
    """Fit each condition's lives. Conditions borrow from each other as far as they prove alike."""
    return _pooled(tuple(endings), tuple(starts_h), scale_h)


@functools.lru_cache(64)  # A model and its control ask for the same lives.
def _pooled(endings: Sequence[Ending], starts_h: Sequence[float], scale_h: float) -> Prior:
    names = dict(sorted({code(ending.condition): ending.condition for ending in endings}.items()))
    density, survival, tailed = _laws()
    own = np.zeros((len(names) + 1, *density.shape[:2]))
    ends, failed, conditions = map(
        np.array, zip(*((e[0], e[1], code(e[2])) for e in endings), strict=True)
    )
    ends, starts = ends / scale_h, _watched_from_h(endings, starts_h) / scale_h
    for row, key in enumerate(names):
        alike = conditions == key
        own[row] = (
            _summed(density, ends[alike & failed])
            + _summed(survival, ends[alike & ~failed])
            - _summed(survival, starts[alike & (starts > 0)])
        )
    likelihood = softmax(own, axis=(1, 2))[:, None]  # [conditions, 1, laws, locations]
    of_centre = np.log(_flushed(likelihood) @ _scatter().swapaxes(1, 2) + 1e-300)
    belief = _SHAPE_BELIEF - 0.5 * (_LOCATIONS / 1.5) ** 2 - 0.5 * np.log(_SCATTERS / 0.4) ** 2
    from_others = _flushed(softmax(of_centre.sum(0) - of_centre + belief, axis=(1, 2, 3)))
    posterior = ((from_others @ _scatter() + 1e-300) * likelihood).sum(1)
    codes = np.array(list(names), np.int64)
    return Prior(scale_h, codes, _predictive(posterior, tailed), tuple(names.values()))


@functools.lru_cache(256)
def expected(life_h: float) -> Prior:
    """Return lives whose median is about what a user states, with the spread believed of any fleet."""
    belief = np.exp(_SHAPE_BELIEF - 0.5 * (_LOCATIONS / _EXPECTED_LIFE_ERROR) ** 2)
    prior = Prior(1.0, log_survival=_predictive(belief[None], _laws()[2]))
    return prior._replace(scale_h=life_h / prior.life_h(""))


def log_normal(endings: Sequence[Ending], starts_h: Sequence[float], scale_h: float) -> Prior:
    """Fit one log-normal life to all conditions by maximum likelihood, as is usual in reliability work."""
    from scipy.optimize import minimize  # Slow to import, and prediction never needs it.

    ends = np.log([max(ending.end_h / scale_h, 1e-6) for ending in endings])
    starts = np.log(np.maximum(_watched_from_h(endings, starts_h) / scale_h, 1e-300))
    failed = np.array([ending.failed for ending in endings])

    def loss(law: np.ndarray) -> float:
        mean, deviation = law
        z = (ends - mean) / deviation
        fits = np.where(failed, -(z**2) / 2 - np.log(deviation), log_ndtr(-z))
        return -float(np.mean(fits - log_ndtr((mean - starts) / deviation)))

    deviations = (0.1, 3.0) if failed.sum() > 1 else (0.5, 0.5)  # One failure shows no spread.
    mean, deviation = minimize(loss, [0.0, 0.5], bounds=[(-3, 3), deviations]).x
    return Prior(scale_h, log_survival=log_ndtr((mean - LOG_LIVES) / deviation)[None])


def for_unit(fleet: Prior, condition: str, expected_h: float) -> tuple[Prior, str, str]:
    """Return a unit's prior, its row's condition, and a caveat if the fleet has no lives like it."""
    if not fleet.scale_h:
        return expected(expected_h) if expected_h else fleet, condition, ""
    if len(fleet.names) == 1 and not (condition and fleet.names[0]):
        return fleet, fleet.names[0], ""  # Only one of the two states a condition.
    is_one_row = len(fleet.log_survival) == 1  # Fitted with no regard to conditions.
    if fleet.has(condition) or is_one_row or not (condition or fleet.names):
        return fleet, condition, ""
    own = f"the condition {condition!r}" if condition else "a unit with no condition"
    known = f" (it knows {listing(map(repr, fleet.names))})" if fleet.names else ""
    ground = "machine.expected_life_h" if expected_h else "the lives of all conditions"
    caveat = f"the model has no lives for {own}{known}, so the hours rest on {ground}"
    return expected(expected_h) if expected_h else fleet, condition, caveat


PRIORS = {"pooled": pooled, "log_normal": log_normal, "none": lambda *lives: Prior()}
