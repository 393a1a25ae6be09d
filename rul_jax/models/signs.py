"""What `generic` and `survival` read of a unit's past.

The signs of wear mean the same on any machine. They are ratios of levels, so no gain moves them, and
their time is counted in shares of the age, so neither the clock's speed nor the period does.
"""

import dataclasses
import itertools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from rul_jax.data.quantities import BAND, PEAK, READING, RMS, SHAPE, VIBRATION
from rul_jax.observations import Observations
from rul_jax.signals import filters
from rul_jax.signals.features import Feature
from rul_jax.signals.recency import RecentState, recent_means

NAMES = (
    "height", "squashed_height", "rise_3%", "rise_10%", "rise_30%",
    "time_above_1.2", "time_above_2", "record", "above_record", "impacts",
)  # fmt: skip
AMPLITUDES = (RMS, PEAK, BAND)

_CALM_ROWS = 7
_FLOOR_ORDER = 6  # The floor is a power mean of order -6, which stays near the quiet hours.
_DEEPEST_DIP = 0.7  # In nepers below the mean. A machine that is running down sets no floor.
_FLOOR_SHARE = 1 / 2  # Nor, for long, does a slow start.
_HEIGHT_SHARE, _RISE_SHARES, _VIEW_SHARES = 1 / 200, (1 / 30, 1 / 10, 1 / 3), (1 / 20, 1 / 5, 1)
_STEPS = np.array([0.2, 0.7])  # Heights, in nepers.


class Inputs(NamedTuple):
    age_h: np.ndarray  # [rows]
    signs: np.ndarray  # [rows, NAMES]
    views: np.ndarray  # [rows, 3, features]: the level, its recent change and its slow change.
    features: Sequence[Feature]


class State(NamedTuple):
    recent: np.ndarray = filters.NOTHING
    heard: RecentState = RecentState()
    levels: RecentState = RecentState()
    floor: RecentState = RecentState()
    impacts: RecentState = RecentState()
    height: RecentState = RecentState()
    earlier: RecentState = RecentState()
    time_above: RecentState = RecentState()
    record: float = 0.0


def _update(state: State, seen: Observations) -> tuple[State, Inputs]:
    """A whole record may hold a new baseline, as after a change of sensor. All begins again there."""
    restarts = np.flatnonzero(np.diff(seen.count.sum(1)) < 0) + 1
    parts = []
    for start, stop in itertools.pairwise([0, *restarts, len(seen.age_h)]):
        names = "age_h", "levels", "baseline", "measured", "count"
        read = {name: getattr(seen, name)[start:stop] for name in names}
        state, part = _go_on(State() if start else state, dataclasses.replace(seen, **read))
        parts.append(part)
    signs, views = map(np.concatenate, zip(*parts, strict=True))
    return state, Inputs(seen.age_h, signs, views, seen.features)


def _go_on(state: State, seen: Observations) -> tuple[State, tuple[np.ndarray, np.ndarray]]:
    age_h, kinds = seen.age_h, np.array([feature.kind for feature in seen.features])
    begun = np.where(seen.count > 0, seen.levels, np.nan)
    past, recent = filters.trailing(_CALM_ROWS).update(state.recent, begun)
    # A column with gaps keeps its last value. One that has fallen silent drops out.
    heard, (lately, ever) = recent_means(state.heard, 1.0 * seen.measured, age_h, (1 / 20, 1))
    alive = seen.measured | (lately > ever / 4)
    steady = np.where(alive, np.sort(recent[..., -3:])[..., 1], np.nan)
    # A mean would remember a brief shock for long, so it takes the median of seven.
    # It also waits for seven, since a logger may start before the machine does.
    is_settled = alive & (seen.count >= _CALM_ROWS)
    calm = np.where(is_settled, np.sort(recent)[..., _CALM_ROWS // 2], np.nan)
    calm = np.where(np.isin(kinds, VIBRATION), calm, steady)
    levels, (fast, slow, whole) = recent_means(state.levels, calm, age_h, _VIEW_SHARES)

    # A table with no column named as vibration is judged by its other positive columns.
    sizes = np.isin(kinds, AMPLITUDES) if np.isin(kinds, AMPLITUDES).any() else kinds == READING
    low = np.where(seen.count == _CALM_ROWS, seen.baseline, steady)
    low = np.where(is_settled, np.maximum(low, whole - _DEEPEST_DIP), np.nan).clip(-100, 100)
    floor, (quiet,) = recent_means(state.floor, np.exp(-_FLOOR_ORDER * low), age_h, [_FLOOR_SHARE])
    heights = steady + np.log(quiet) / _FLOOR_ORDER

    shapes = known_mean(heights[:, kinds == SHAPE])[:, None]
    impacts_state, (impacts,) = recent_means(state.impacts, shapes, age_h, _RISE_SHARES[:1])
    overall = _overall(heights[:, sizes], list(itertools.compress(seen.features, sizes)))[:, None]
    height_state, (height,) = recent_means(state.height, overall, age_h, [_HEIGHT_SHARE])
    height = np.fmax(height, 0)
    earlier_state, earlier = recent_means(state.earlier, height, age_h, _RISE_SHARES)
    above_state, (time_above,) = recent_means(state.time_above, 1.0 * (height > _STEPS), age_h, [1])
    record = np.maximum(np.maximum.accumulate(earlier[0]), state.record)
    signs = [
        height,
        np.arcsinh(height / 0.15),
        *np.arcsinh((height - earlier) / 0.1),
        time_above,
        np.arcsinh(record / 0.15),
        np.arcsinh(np.maximum(height - record, 0) / 0.1),
        np.arcsinh(np.fmax(impacts, 0) / 0.05),
    ]
    views = np.where(alive[:, None], np.stack([fast, fast - slow, slow - whole], 1), np.nan)
    ahead = State(
        past,
        heard,
        levels,
        floor,
        impacts_state,
        height_state,
        earlier_state,
        above_state,
        record[-1, 0],
    )
    return ahead, (np.concatenate(signs, axis=1), views)


def _overall(heights: np.ndarray, features: Sequence[Feature]) -> np.ndarray:
    """Average each channel's features in logs, and the channels as amplitudes, which favours the worst."""
    # A table's bands are columns of their own, but they make one spectrum.
    channels = np.array(
        ["" if f.kind == BAND and f.channel == f.name else f.channel for f in features]
    )
    by_channel = [known_mean(heights[:, channels == name]) for name in np.unique(channels)]
    if not by_channel:
        return np.zeros(len(heights))
    return np.log(known_mean(np.exp(np.clip(np.stack(by_channel, axis=1), -30, 30))))


def known_mean(rows: np.ndarray) -> np.ndarray:
    """`np.nanmean` of each row, without its warning for a row of NaN."""
    counts = np.isfinite(rows).sum(1)
    return np.nansum(rows, axis=1) / np.where(counts, counts, np.nan)


SIGNS = filters.Filter(State, _update)
