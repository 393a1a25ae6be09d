"""The fleet at a glance: a row per unit, most urgent first."""

import datetime
import math
import time
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from rul_jax.data.records import clocks
from rul_jax.forecast.alarms import HEALTHY, STATES, UNKNOWN
from rul_jax.pipeline import results
from rul_jax.serving.models import Served
from rul_jax.serving.status import LATEST_ROWS, UnitStatus

_SILENT_PERIODS = 5
_LEAST_SILENCE_S = 600.0
_SHARE_S = 28 * 86_400  # Whole weeks, so that weekends weigh as they do.
_FURTHEST_H = 100 * 8766
_EPOCH = datetime.datetime(1970, 1, 1)


class FleetRow(NamedTuple):
    """A row of NAME.fleet.csv. What is not known is None. Times are on the unit's own clock.

    Attributes:
        since: When the state began.
        silent_h: Hours from the last measurement to now.
        rul_h, rul_h_q05, rul_h_q95: Running hours left at the last measurement. None where the
            model has no ground for a date.
        running_share: The share of the last four weeks that counted as running time.
        replace_by: When `rul_h_q05` will have been run, at that share.
        since_h: The age at which the state began.
        rough: Whether the hours rest on the unit's own age and rise alone.
        silent: Whether a measurement is overdue.
    """

    unit: str
    state: str = UNKNOWN
    since: datetime.datetime | None = None
    fault: str | None = None
    last_measured: datetime.datetime | None = None
    silent_h: float | None = None
    age_h: float | None = None
    rul_h: float | None = None
    rul_h_q05: float | None = None
    rul_h_q95: float | None = None
    running_share: float | None = None
    replace_by: datetime.datetime | None = None
    reason: str | None = None
    since_h: float | None = None
    rough: bool = False
    silent: bool = False
    simulated: bool = False

    def plain(self) -> dict[str, Any]:
        """Return the row as JSON values."""
        return {
            name: str(value) if isinstance(value, datetime.datetime) else value
            for name, value in self._asdict().items()
        }


class Entry(NamedTuple):
    row: FleetRow
    status: UnitStatus


class Fleet(NamedTuple):
    """All that the page shows. `entries` are most urgent first; `notes` hold for every unit."""

    entries: tuple[Entry, ...]
    now: datetime.datetime
    notes: tuple[str, ...] = ()


def as_measured(status: UnitStatus) -> FleetRow:
    """Return a unit's row as it stood at its last snapshot."""
    rows = status.past.rows
    if rows.is_empty():
        return FleetRow(status.name, reason="no measurement yet", simulated=status.simulated)
    last = rows.row(-1, named=True)
    median_h, least_h, most_h = (
        _rounded(last[name]) if last["plannable"] else None
        for name in ("rul_h", "rul_h_q05", "rul_h_q95")
    )
    share = _running_share(rows["time_s"].to_numpy(), rows["age_h"].to_numpy())
    wait_h = least_h / share if share and least_h is not None else math.inf
    due_s = status.past.measured_s + 3600 * wait_h if wait_h < _FURTHEST_H else math.nan
    return FleetRow(
        unit=status.name,
        state=last["state"],
        since=last["since"] and last["since"].replace(microsecond=0),
        fault=last["fault"],
        last_measured=_moment(status.past.measured_s),
        age_h=_rounded(last["age_h"]),
        rul_h=median_h,
        rul_h_q05=least_h,
        rul_h_q95=most_h,
        running_share=_rounded(share),
        replace_by=_moment(due_s),
        reason=last["reason"],
        since_h=_rounded(last["since_h"]),
        rough=median_h is not None and not last["dated"],
        simulated=status.simulated,
    )


def _running_share(time_s: np.ndarray, age_h: np.ndarray) -> float | None:
    timed = np.isfinite(time_s)
    time_s, run_h = time_s[timed], np.cumsum(np.diff(age_h[timed], prepend=0).clip(0))
    if len(time_s) < 2 or time_s[-1] <= time_s[0]:
        return None
    start_s = max(time_s[0], time_s[-1] - _SHARE_S)
    hours = run_h[-1] - np.interp(start_s, time_s, run_h)
    return min(float(3600 * hours / (time_s[-1] - start_s)), 1.0)


def patience_s(status: UnitStatus) -> float:
    """Return how long a unit may go unmeasured: five usual periods, or two pauses between bursts."""
    if status.past.rows.is_empty():
        return math.inf
    latest = status.past.rows.tail(LATEST_ROWS)
    dated = latest["time_s"].drop_nulls().to_numpy()
    steps_s = np.diff(dated if len(dated) else 3600 * latest["age_h"].to_numpy())
    steps_s = np.sort(steps_s[steps_s > 0])
    if not len(steps_s):
        return 86_400.0
    recurring_s = steps_s[max(len(steps_s) - 3, 0)]  # One or two outages set no habit.
    return float(max(_SILENT_PERIODS * np.median(steps_s), 2 * recurring_s, _LEAST_SILENCE_S))


def clock_offset_s(zone: str, posix_s: float) -> float:
    """Return how far a zone's clock is ahead of UTC. With no name it is this computer's."""
    if not zone:
        return time.localtime(max(posix_s, 0)).tm_gmtoff
    in_utc, local = clocks.Clock(Path(), dated=True, zoned=True), clocks.Timeline(0, dated=True)
    return float(clocks.onto(local, in_utc, np.array([posix_s]), zone)[0] - posix_s)


def as_of_now(row: FleetRow, status: UnitStatus, now_s: float, silent: bool) -> FleetRow:
    """Allow for the time since. Silence and trouble end `healthy`, but lower no raised state."""
    elapsed_s = now_s + clock_offset_s(status.zone, now_s) - status.past.measured_s
    row = row._replace(silent_h=_rounded(max(elapsed_s, 0) / 3600), silent=silent)
    if not (silent or status.trouble):
        return row
    when = f"since {row.last_measured:%Y-%m-%d %H:%M}" if row.last_measured else "lately"
    cause = status.trouble or f"no measurement {when}"
    if row.state != HEALTHY:
        reasons = [cause, row.reason if status.past.snapshots else None]
        reasons = reasons if row.state == UNKNOWN else reasons[::-1]
        return row._replace(reason="; ".join(filter(None, reasons)))
    return row._replace(
        state=UNKNOWN,
        since=row.last_measured,
        since_h=row.age_h,
        reason=f"{cause}; it was healthy until then",
    )


def _by_urgency(entries: Iterable[Entry]) -> tuple[Entry, ...]:
    def urgency(entry: Entry) -> tuple[Any, ...]:
        row = entry.row
        left_h = math.inf if row.rul_h_q05 is None else row.rul_h_q05
        return -STATES.index(row.state), row.replace_by or datetime.datetime.max, left_h, row.unit

    return tuple(sorted(entries, key=urgency))


def assemble(entries: Iterable[Entry], served: Served, now_s: float) -> Fleet:
    ordered = _by_urgency(entries)
    is_simulated = any(entry.row.simulated for entry in ordered)
    now = datetime.datetime.fromtimestamp(round(now_s))
    return Fleet(ordered, now, (results.SIMULATED,) * is_simulated + served.notes)


def to_csv(fleet: Fleet) -> bytes:
    rows = [entry.row.plain() for entry in fleet.entries]
    return results.to_csv(pl.DataFrame(rows, FleetRow._fields, infer_schema_length=None))


def _rounded(value: float | None) -> float | None:
    return round(value, 3) if value is not None and math.isfinite(value) else None


def _moment(time_s: float) -> datetime.datetime | None:
    return _EPOCH + datetime.timedelta(seconds=round(time_s)) if math.isfinite(time_s) else None
