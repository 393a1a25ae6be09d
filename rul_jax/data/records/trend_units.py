"""Making a unit of its rows of trends."""

from typing import NamedTuple

import numpy as np
import polars as pl

from rul_jax.data import limits
from rul_jax.data.records.clocks import Clock
from rul_jax.data.records.readings import AGE_H, CLOCK_S, TAG, UNIT
from rul_jax.data.records.trend_columns import Choice
from rul_jax.data.unit import UNSTATED, Finding, Unit
from rul_jax.errors import InputError


class Progress(NamedTuple):
    """How far a unit's rows have been read."""

    origin_s: float  # The first row's `Unit.clock_s`.
    last_s: float  # The last row's time in the table,
    stated_h: float  # its age there, or NaN,
    age_h: float  # and its age in the unit.


def refuse_restarts(rows: pl.DataFrame, clock: Clock) -> None:
    """Refuse ages that start again with other values. Sorting would shuffle two lives together."""
    if clock.dated:
        return
    age, by = pl.col(CLOCK_S), [UNIT, TAG] if TAG in rows.columns else [UNIT]
    if rows.select((age.diff() < 0).over(by).any()).item():
        step = age.diff()
        runs = (
            rows.unique(maintain_order=True)
            .group_by(by)
            .agg(
                falls=(step < 0).sum(),
                rises=(step > 0).sum(),
                at_start=(age <= age.min() + 0.01 * (age.max() - age.min())).filter(step < 0).sum(),
                overlap=((age < age.cum_max()) & (age > age.first())).sum(),
            )
        )
        restarted = runs.filter(
            pl.col("rises") > 10 * pl.col("falls"), pl.col("at_start") > 0, pl.col("overlap") > 5
        )
        if len(restarted):
            raise InputError(
                f"{clock.path}: the ages of {restarted[UNIT].min()!s} start again. Give each life a "
                "name of its own, or let the ages run on and put the replacement in events.csv."
            )


def build(
    name: str, rows: pl.DataFrame, choice: Choice, clock: Clock, start_age_h: float,
    before: Progress | None, findings: list[Finding],
) -> tuple[Unit, Progress]:  # fmt: skip
    """Return the unit of some wide rows in order of time, and the progress after them."""
    limits.check(f"{clock.path}, {name}", "rows", len(rows), limits.SNAPSHOTS)
    clock_s, nothing = rows[CLOCK_S].to_numpy(), np.full(len(rows), np.nan)
    stated_h = rows[AGE_H].forward_fill().backward_fill().to_numpy()
    has_ages = np.isfinite(before.stated_h if before else stated_h[0])
    if not has_ages:
        origin_s = before.origin_s if before else clock_s[0]
        age_h = start_age_h + (clock_s - origin_s) / 3600
    else:
        stated_h = np.nan_to_num(stated_h, nan=before.stated_h if before else 0.0)
        age_h = _ages_h(stated_h, start_age_h, before)
        origin_s = before.origin_s if before else clock_s[0] if clock.dated else 3600 * age_h[0]
        if not clock.dated and stated_h[0] < 0:
            raise InputError(f"{clock.path}: {name} has the negative age {stated_h[0]:g} h.")
    labels = _labels(rows, clock.dated)
    falls = np.flatnonzero(np.diff(stated_h) < 0)[:1] + 1
    note = "the age falls, which counts as no time; if the unit was replaced, say so in events.csv"

    def column(key: str) -> np.ndarray:
        return rows[key].to_numpy() if key in rows.columns else nothing

    unit = Unit(
        name, None, age_h, 0.0, UNSTATED,
        readings={
            name: factor * column(key)
            for (name, key), factor in zip(choice.readings.items(), choice.factors, strict=True)
        },
        covariates={name: column(key) for name, key in choice.covariates.items()},
        time_s=clock_s if clock.dated else None,
        measures=choice.measures,
        files=labels,
        wall_clock=not has_ages,
        findings=(*findings, *(Finding("clock", labels[row], note) for row in falls)),
    )  # fmt: skip
    last_h = stated_h[-1] if has_ages else np.nan
    return unit, Progress(*map(float, (origin_s, clock_s[-1], last_h, age_h[-1])))


def _ages_h(stated_h: np.ndarray, start_age_h: float, before: Progress | None) -> np.ndarray:
    """Take ages as given. Only a greater `start_age_h`, or a meter that was reset, shifts them."""
    offset_h = before.age_h - before.stated_h if before else max(0, start_age_h - stated_h[0])
    steps_h = np.diff(stated_h, prepend=before.stated_h if before else stated_h[0])
    return np.maximum.accumulate(stated_h + offset_h - np.cumsum(np.minimum(steps_h, 0)))


def _labels(rows: pl.DataFrame, dated: bool) -> tuple[str, ...]:
    """Name each row by its time, which stays the same however the file is read or sorted."""
    if dated:
        moment = (pl.col(CLOCK_S) * 1000).round().cast(pl.Int64).cast(pl.Datetime("ms"))
        label = moment.dt.to_string("%Y-%m-%d %H:%M:%S%.f")
    else:
        label = pl.col(AGE_H).round(8).cast(pl.String).str.strip_suffix(".0") + " h"
    labels = rows.select(label).to_series()
    if labels.n_unique() < len(labels):
        count = pl.first().cum_count().over(pl.first())
        suffix = pl.when(count > 1).then(pl.format(" ({})", count)).otherwise(pl.lit(""))
        labels = labels.to_frame().select(pl.first() + suffix).to_series()
    return tuple(labels.to_list())
