"""Slow readings beside the snapshots, such as flow or speed."""

from typing import NamedTuple

import numpy as np
import polars as pl

from rul_jax.data.records import readings, unit_names
from rul_jax.data.records.readings import CLOCK_S, TAG, UNIT, VALUE

NAME = "log.csv"
_STALE_INTERVALS = 3
_RECENT = 9


class Series(NamedTuple):
    """One column's readings in order of time."""

    clock_s: np.ndarray
    values: np.ndarray


def by_unit(log: readings.Readings) -> dict[str, dict[str, Series]]:
    """Return each unit's columns, under its `unit_names.key`."""
    rows = log.rows
    if not log.measures:
        return {}
    if not log.is_long:
        rows = rows.unpivot(
            list(log.measures), index=[UNIT, CLOCK_S], variable_name=TAG, value_name=VALUE
        )
    names = {name: unit_names.key(name) for name in rows[UNIT].unique()}
    rows = rows.drop_nulls(VALUE).with_columns(pl.col(UNIT).replace(names))
    found: dict[str, dict[str, Series]] = {}
    for (unit, tag), own in rows.group_by(UNIT, TAG, maintain_order=True):
        own = own.unique(CLOCK_S, keep="last").sort(CLOCK_S)
        found.setdefault(unit, {})[tag] = Series(own[CLOCK_S].to_numpy(), own[VALUE].to_numpy())
    return found


def aligned(series: Series, clock_s: np.ndarray) -> np.ndarray:
    """Return the last reading up to each time, or NaN if that is stale.

    A reading holds for three times the longest of the intervals just before it, so a log that is
    written only on a change holds long, and one that has stopped does not. The first holds until the next.
    """
    if not len(series.values):
        return np.full(len(clock_s), np.nan)
    steps_s = np.diff(series.clock_s, prepend=series.clock_s[0])
    longest_s = pl.Series(steps_s).rolling_max(_RECENT, min_samples=1).to_numpy()
    holds_s = np.where(longest_s > 0, _STALE_INTERVALS * longest_s, np.inf)
    last = np.searchsorted(series.clock_s, clock_s + 1e-3, "right") - 1  # Hours are rounded.
    is_fresh = (last >= 0) & (clock_s - series.clock_s[last] <= holds_s[last])
    return np.where(is_fresh, series.values[last], np.nan)


def held(before: Series | None, new: Series) -> tuple[np.ndarray, Series]:
    """Fill a column's empty cells from earlier ones: a historian may store a speed only when it changes.

    Also return the last readings, to pass as `before` with the next rows.
    """
    known = np.isfinite(new.values)
    earlier = before or Series(np.empty(0), np.empty(0))
    series = Series(*(np.r_[old, column[known]] for old, column in zip(earlier, new, strict=True)))
    values = (
        new.values if known.all() else np.where(known, new.values, aligned(series, new.clock_s))
    )
    return values, Series(*(column[-_RECENT - 1 :] for column in series))
