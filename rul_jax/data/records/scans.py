"""Gathering a long table's values into rows. Tags of one scan come at slightly different times."""

from collections.abc import Collection

import numpy as np
import polars as pl

from rul_jax.data.records.readings import AGE_H, CLOCK_S, TAG, UNIT, VALUE

SCAN = "_scan"
_OVERDUE = 3  # Usual intervals.


def usual_interval_s(rows: pl.DataFrame, tags: Collection[str]) -> float:
    """Return the median time between two early values of one tag, or 0 if no tag has two."""
    step_s = pl.col(CLOCK_S).diff()
    steps = rows.filter(pl.col(TAG).is_in(list(tags))).group_by(UNIT, TAG)
    medians = steps.agg(step_s.filter(step_s > 0).head(50).median())
    return medians.select(pl.col(CLOCK_S).median()).item() or 0.0


def numbered(rows: pl.DataFrame, interval_s: float) -> pl.DataFrame:
    """Number the scans of rows that are sorted by unit and time.

    A scan ends before a tag comes again, and at the latest after half the usual interval.
    """
    count, index = len(rows), pl.int_range(pl.len())
    moment = pl.struct(UNIT, CLOCK_S).rle_id()
    marks = rows.with_columns(index=index, moment=moment).with_columns(
        first=pl.col("index").first().over("moment")
    )
    again = marks.select(pl.col("first").shift(-1).over(UNIT, TAG).fill_null(count)).to_series()
    repeats = np.minimum.accumulate(again.to_numpy()[::-1])[::-1]
    clock_s, ends, start = rows[CLOCK_S].to_numpy(), np.empty(count, int), 0
    for length in rows[UNIT].rle().struct.field("len"):
        own_s = clock_s[start : start + length]
        ends[start : start + length] = start + np.searchsorted(
            own_s, own_s + (interval_s / 2 or np.inf), "right"
        )
        start += length
    following, starts, row = np.minimum(ends, repeats).tolist(), np.zeros(count, int), 0
    while row < count:
        starts[row], row = 1, max(following[row], row + 1)
    return rows.with_columns(pl.Series(SCAN, starts.cumsum()))


def widen(rows: pl.DataFrame, tags: Collection[str]) -> pl.DataFrame:
    """Make a row of each scan. It takes the time of its last value, so it holds nothing later.

    A tag that the scan lacks is null, and one that it has without a number is NaN.
    """
    scan = pl.col(SCAN)
    wide = rows.filter(scan.ne_missing(scan.shift(-1))).select(SCAN, UNIT, CLOCK_S, AGE_H)
    place = np.searchsorted(wide[SCAN].to_numpy(), rows[SCAN].to_numpy())
    wide, values = wide.drop(SCAN), rows[VALUE].fill_null(np.nan)
    for tag in tags:
        own = (rows[TAG] == tag).arg_true()
        column = pl.repeat(None, len(wide), dtype=pl.Float64, eager=True).alias(tag)
        wide = wide.with_columns(
            column.scatter(place[own], values.gather(own)) if len(own) else column
        )
    return wide


def without_fillers(
    wide: pl.DataFrame, judged: Collection[str], interval_s: float, measured_s: float
) -> pl.DataFrame:
    """Drop one unit's scans that only give the duty between two readings.

    They stay once a reading is overdue, so that a silent sensor shows. `measured_s` is the time of
    the last reading before these scans.
    """
    has_reading, clock_s = pl.any_horizontal(pl.col(list(judged)).is_not_null()), pl.col(CLOCK_S)
    last_s = pl.when(has_reading).then(clock_s).forward_fill().fill_null(measured_s)
    return wide.filter(has_reading | (clock_s - last_s > _OVERDUE * (interval_s or np.inf)))
