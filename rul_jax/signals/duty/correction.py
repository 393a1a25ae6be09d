"""The filter. A unit's own surface is fitted at doubling intervals, and when its duty is new."""

from typing import NamedTuple

import numpy as np

from rul_jax.signals.duty import fleets, memory, plausible, regression, surfaces
from rul_jax.signals.duty.fleets import Fleet
from rul_jax.signals.duty.memory import Past
from rul_jax.signals.duty.surfaces import Surface

_FIRST_FIT = 12  # Rows before the unit's first fit.
_NEW_ROWS = 3
_NEAR = 0.5  # The novelty from which a duty is near to new.
_BLOCK = 2048


class State(NamedTuple):
    baseline: int
    surface: Surface
    offset: np.ndarray  # Keeps the reference duty where it is from fit to fit, [features].
    past: Past
    as_fleet: bool  # Whether the duty that the fleet knows is known for this unit too.
    overall: np.ndarray  # Which features are logs of an overall vibration level,
    capped: np.ndarray  # and which of those may so far be corrected only by what is plausible.
    seen: int = 0
    fits: int = 0
    next_fit: int = _FIRST_FIT
    interval: int = _FIRST_FIT
    new_rows: int = 0  # Since the last fit: rows at or near a new duty,
    unknown_rows: int = 0  # and those of them that were not known.

    @property
    def patience(self) -> int:
        """How many new rows prompt a fit. A duty that never settles is fitted ever less often."""
        return _NEW_ROWS + (self.fits // 48) ** 2


def init(fleet: Fleet, baseline: int, overall: np.ndarray | bool = False) -> State:
    """`overall` marks the features whose rise with duty is held to what is plausible."""
    marks = np.atleast_1d(overall)
    past = memory.empty(len(fleet.surface.needed), len(fleet.noise))
    return State(
        baseline, fleet.surface, np.zeros(len(fleet.noise)), past, fleet.teaches, marks, marks
    )


def update(
    fleet: Fleet, state: State, covariates: np.ndarray, levels: np.ndarray
) -> tuple[State, np.ndarray, np.ndarray]:
    """Take the next rows: covariates [rows, k] and levels [rows, features], both perhaps with NaN.

    Returns the new state, the levels at the reference duty, and which rows' duty is known.
    """
    corrected, known = np.array(levels, float), np.ones(len(levels), bool)
    if not covariates.size:
        return state, corrected, known
    covariates = regression.finite(covariates)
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
    as_fleet = (
        state.as_fleet
        and not surfaces.lacks_duty(fleet.surface, covariates)[0]
        and surfaces.evaluate(fleet.surface, covariates)[1][0] <= 1
    )
    return state._replace(
        surface=surfaces.flat(covariates, features),
        offset=np.zeros(features),
        past=memory.empty(covariates.shape[1], features),
        as_fleet=bool(as_fleet),
    )


def _until_fit(
    fleet: Fleet, state: State, covariates: np.ndarray, levels: np.ndarray
) -> tuple[State, np.ndarray, np.ndarray]:
    """Correct rows up to the one after which a fit is due, and make that fit."""
    correction, novelty = surfaces.evaluate(state.surface, covariates)
    correction += state.offset
    lacking = surfaces.lacks_duty(state.surface, covariates)
    had_value = np.isfinite(state.surface.axes.low)
    if fleet.teaches:
        effect, fleet_novelty = surfaces.evaluate(fleet.surface, covariates)
        levels = levels - effect
        # A unit that has never had some covariate is judged without it.
        lacking |= surfaces.lacks_duty(fleet.surface, np.where(had_value, covariates, 0))
        novelty = np.where(fleet_novelty > 1, fleet_novelty, 0) if state.as_fleet else novelty
    known = (novelty <= 1) & ~lacking
    first_values = np.isfinite(levels[:, ~state.surface.learned]).any(1)
    first_values |= np.isfinite(covariates[:, ~had_value]).any(1) & (not state.as_fleet)
    new_rows = state.new_rows + np.cumsum(((novelty > _NEAR) | first_values) & ~lacking)
    age = state.seen + np.arange(len(levels))
    prompted = (new_rows >= state.patience) & (age + 1 >= _FIRST_FIT)
    count = int(prompted.argmax()) + 1 if prompted.any() else len(levels)

    applied = np.where(known[:, None], correction, np.nan)
    rows = Past(age, memory.rank(age), covariates, regression.finite(levels), applied)
    if state.capped.any() and len(state.past.age):
        most = plausible.most(state.past.covariates[:1], covariates)
        correction = np.where(state.capped, np.minimum(correction, most), correction)
    corrected = np.where(state.surface.learned, levels - correction, np.nan)
    state = state._replace(
        past=memory.add(state.past, rows.take(np.flatnonzero(~lacking[:count]))),
        seen=state.seen + count,
        new_rows=int(new_rows[count - 1]),
        unknown_rows=state.unknown_rows + int((~known & ~lacking)[:count].sum()),
    )
    if prompted.any() or state.seen == state.next_fit:
        state = _refit(fleet, state)
    return state, corrected[:count], known[:count]


def _refit(fleet: Fleet, state: State) -> State:
    past, surprised = state.past, state.unknown_rows >= state.patience
    if surprised or state.seen == state.next_fit:
        interval = 2 * state.patience if surprised else 2 * state.interval
        state = state._replace(interval=interval, next_fit=state.seen + interval)
    state = state._replace(fits=state.fits + 1, new_rows=0, unknown_rows=0)
    if len(past.age) < regression.LEAST_ROWS:
        return state
    agreement = fleets.fits_unit(fleet, past) if state.as_fleet and not surprised else 0
    if agreement > 0.9 and state.surface.learned.all():
        return state
    surface = surfaces.fit(past.covariates, past.levels, past.age, state.baseline)
    known = np.isfinite(past.correction[:, 0])
    effect = surfaces.evaluate(surface, past.covariates)[0]
    return state._replace(
        surface=surface,
        offset=(past.correction - effect)[known].mean(0) if known.any() else state.offset,
        capped=state.overall & ~plausible.proven(past.covariates, effect - effect[:1]),
        past=memory.favour_recent(past) if surprised else past,
        as_fleet=agreement >= fleets.MOST_FEATURES,
    )
