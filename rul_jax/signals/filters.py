"""Filters over a unit's past.

Each is a pair of functions with explicit state, as in Optax. The state is bounded and can be saved.
None can see the future, and any way of cutting a record into parts gives the same result.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

LEVEL, DRIFT, RISE = range(3)
NOTHING = np.empty(0)  # The past of a unit that has none yet.
_QUARTILE_SAMPLES = 64


class Filter(NamedTuple):
    """`init()` gives a state, and `update(state, rows)` the next state and a result per row."""

    init: Callable[[], Any]
    update: Callable[[Any, Any], tuple[Any, Any]]

    def __call__(self, rows: Any) -> Any:
        """Filter a whole record."""
        return self.update(self.init(), rows)[1]


def stateless(function: Callable[[Any], Any]) -> Filter:
    return Filter(lambda: 0, lambda state, rows: (state, function(rows)))


class Chained(NamedTuple):
    first: Any
    second: Any


def chain(first: Filter, second: Filter) -> Filter:
    """Feed one filter's result to another."""

    def update(state: Chained, rows: Any) -> tuple[Chained, Any]:
        first_state, rows = first.update(state.first, rows)
        second_state, rows = second.update(state.second, rows)
        return Chained(first_state, second_state), rows

    return Filter(lambda: Chained(first.init(), second.init()), update)


def running_sum(before: np.ndarray | float, rows: np.ndarray) -> np.ndarray:
    """Go on with a cumulative sum, rounding as if it had never been cut."""
    return np.cumsum(np.concatenate([np.broadcast_to(before, rows[:1].shape), rows]), axis=0)[1:]


def latest(is_new: np.ndarray, values: np.ndarray, before: Any) -> np.ndarray:
    """Return at each row the last value that `is_new` marks, or `before` until there is one."""
    numbers = np.arange(1, len(values) + 1).reshape(-1, *[1] * (values.ndim - 1))
    joined = np.concatenate([np.broadcast_to(before, (1, *values.shape[1:])), values])
    return np.take_along_axis(joined, np.maximum.accumulate(is_new * numbers, axis=0), axis=0)


def trailing(width: int) -> Filter:
    """Each row with the `width - 1` rows before it: [rows, ...] to [rows, ..., width].

    Until a column has that many, its first value stands in. Rows before that value are NaN.
    """

    def update(past: np.ndarray, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        past = past if past.size else np.full((width - 1, *rows.shape[1:]), np.nan, rows.dtype)
        joined = np.concatenate([past, rows])
        kept, waiting = joined[len(rows) :], np.logical_and.accumulate(np.isnan(joined), axis=0)
        if waiting.any():
            first = np.take_along_axis(joined, waiting.argmin(0)[None], axis=0)
            joined = np.where(waiting, first, joined)
        windows = sliding_window_view(joined, width, axis=0)
        if waiting[width - 1 :].any():
            windows = np.where(waiting[width - 1 :, ..., None], np.nan, windows)
        return kept.copy(), windows

    return Filter(lambda: NOTHING, lambda past, rows: update(past, _floats(rows)))


def _floats(rows: np.ndarray) -> np.ndarray:
    return rows if rows.dtype.kind == "f" else rows.astype(float)


def median(width: int) -> Filter:
    """The median of the last `width` rows, an odd number. It ignores `width // 2` spikes."""
    return chain(trailing(width), stateless(lambda recent: np.sort(recent)[..., width // 2]))


class SmootherState(NamedTuple):
    past: np.ndarray = NOTHING
    rows: int = 0


def smoother(width: int) -> Filter:
    """The mean of the last `width` rows, or of all while there are fewer."""

    def update(state: SmootherState, rows: np.ndarray) -> tuple[SmootherState, np.ndarray]:
        counts = np.minimum(state.rows + 1 + np.arange(len(rows)), width)
        weights = (np.arange(width, 0, -1) <= counts[:, None]) / counts[:, None]
        past, recent = trailing(width).update(state.past, rows.astype(float))
        return SmootherState(past, state.rows + len(rows)), np.einsum(
            "r...w,rw->r...", recent, weights
        )

    return Filter(SmootherState, update)


def _quantile(samples: np.ndarray, level: float) -> np.ndarray:
    """`np.nanquantile` down the rows, which that function would take one column at a time."""
    ordered = np.sort(samples, axis=0)
    position = np.maximum(np.isfinite(ordered).sum(0) - 1, 0)[None] * level
    below, above = (
        np.take_along_axis(ordered, rounded(position).astype(int), axis=0)
        for rounded in (np.floor, np.ceil)
    )
    return (below + (above - below) * (position % 1))[0]


def baseline(count: int) -> Filter:
    """The median of each column's first `count` values, or of all while there are fewer. NaN is no value."""

    def update(first: np.ndarray, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        table = rows.reshape(len(rows), -1)
        first = first.copy() if first.size else np.full((count, table.shape[1]), np.nan)
        present = np.isfinite(table)
        slots = np.isfinite(first).sum(0) + np.cumsum(present, axis=0) - 1
        adds = present & (slots < count)
        medians = [_quantile(first, 0.5)]
        for row in np.flatnonzero(adds.any(1)):
            first[slots[row, adds[row]], adds[row]] = table[row, adds[row]]
            medians.append(_quantile(first, 0.5))
        return first, np.array(medians)[np.cumsum(adds.any(1))].reshape(rows.shape)

    return Filter(lambda: NOTHING, update)


class QuartileState(NamedTuple):
    samples: np.ndarray = NOTHING  # Every `stride`th row so far.
    stride: int = 1
    rows: int = 0


def lower_quartile() -> Filter:
    """The lower quartile of the whole past, from 32 to 64 evenly spaced rows of it."""

    def update(state: QuartileState, rows: np.ndarray) -> tuple[QuartileState, np.ndarray]:
        samples = state.samples if state.rows else np.empty((0, *rows.shape[1:]))
        result, stride, start = np.empty(rows.shape), state.stride, 0
        while start < len(rows):
            if (state.rows + start) % stride == 0:
                if len(samples) == _QUARTILE_SAMPLES:
                    samples, stride = samples[::2], 2 * stride
                samples = np.concatenate([samples, rows[start : start + 1]])
            stop = start + stride - (state.rows + start) % stride
            result[start:stop], start = _quantile(samples, 0.25), stop
        return QuartileState(samples, stride, state.rows + len(rows)), result

    return Filter(QuartileState, update)


class TrendState(NamedTuple):
    past: np.ndarray = NOTHING
    sums: np.ndarray | float = (
        0.0  # [4, features]: of 1, the level, the weighted level and the step.
    )


def trend() -> Filter:
    """Three views of log features: [rows, features] to [rows, 3, features].

    `LEVEL` is the median of the last five rows, which ignores up to two spikes. `DRIFT` is the
    level less its mean over the whole past. `RISE` is how far the level stands above a mean
    weighted to the latest quarter of the past, in units of the feature's own noise. A feature may
    be NaN only until its first value, and all its views are 0 until then.
    """

    def update(state: TrendState, rows: np.ndarray) -> tuple[TrendState, np.ndarray]:
        past, recent = trailing(5).update(state.past, rows)
        begun = np.isfinite(rows)
        before = np.broadcast_to(state.sums, (4, rows.shape[1]))
        n = running_sum(before[0], begun)
        level = np.where(begun, np.sort(recent)[..., 2], 0)
        step = np.where(begun, np.minimum(np.abs(recent[..., -1] - recent[..., -2]), 0.5), 0)
        step[n == 1] = 0.2  # Until the noise is known, take it to be high.
        weight = (n - 1) * (n - 2) * (n - 3)  # The nth row then has a share of 4 / n.
        total, weighted, steps = map(running_sum, before[1:], (level, weight * level, step))
        slow = np.where(n < 4, level, 4 * weighted / np.maximum(n * weight, 1))
        count = np.maximum(n, 1)
        views = level, level - total / count, np.maximum(level - slow, 0) / (steps / count + 0.01)
        sums = np.stack([n[-1], total[-1], weighted[-1], steps[-1]])
        return TrendState(past, sums), np.stack(views, 1)

    return Filter(TrendState, update)
