"""When each row of a record was written: its date, its hours, or both."""

import datetime
import zoneinfo
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl

from rul_jax.data.text import date_columns, numbers
from rul_jax.data.text.sheets import Sheet
from rul_jax.errors import InputError

_STAMPS = (
    "time", "timestamp", "time_stamp", "datetime", "date_time", "date_and_time", "sample_time",
    "measurement_time", "measured_at", "recorded_at", "zeit", "uhrzeit",
)  # fmt: skip
_DAYS = ("date", "datum")
_DATES = tuple(
    name + suffix for suffix in ("", "_utc", "_local") for name in (*_STAMPS, "zeitstempel", *_DAYS)
) + ("local_time", "utc_time", "utc", "unix_time", "epoch", "ts")
_HOURS_IN = {"h": 1.0, "hours": 1.0, "hrs": 1.0, "min": 1 / 60, "s": 1 / 3600, "d": 24.0, "days": 24.0}  # fmt: skip
_HOURS = {
    f"{name}_{suffix}": hours
    for name in ("age", "running", "operating", "run", "runtime", "elapsed", "time")
    for suffix, hours in _HOURS_IN.items()
} | {"hours": 1.0}
COLUMNS = ("time or age_h", *_DATES, *_HOURS)

_DAY_S = 86_400
_SPREADSHEET_DAYS = (32_874, 73_051)  # 1990 to 2100,
_SPREADSHEET_1970 = 25_569  # counted from the end of 1899.
_UNIX_S = (6e8, 4.1e9)


class Clock(NamedTuple):
    """What a record's times are."""

    path: Path
    dated: bool
    zoned: bool = False
    elapsed: bool = False  # Its hours count from the first snapshot, and are not ages.
    date_order: str = "auto"


class Times(NamedTuple):
    clock: Clock
    time_s: np.ndarray  # NaN where there is none,
    hours: np.ndarray  # and so here.
    text: pl.Series

    @property
    def clock_s(self) -> np.ndarray:
        return self.time_s if self.clock.dated else 3600 * self.hours


def read(sheet: Sheet, date_order: str, habit: str = "auto", bare_hours: bool = False) -> Times:
    """Read the rows' times. With `bare_hours`, small numbers under `time` are ages."""
    filled = [key for key in COLUMNS if key in sheet.titles and sheet.cells[key].count()]
    dates = [key for key in filled if key in _DATES]
    hours_key = next((key for key in filled if key in _HOURS), "")
    time_s = hours = np.full(len(sheet.cells), np.nan)
    clock = Clock(sheet.path, False, elapsed=hours_key.startswith("elapsed"), date_order=date_order)
    text = pl.Series([None] * len(hours), dtype=pl.String)
    if hours_key:
        text, hours = sheet.cells[hours_key], _HOURS[hours_key] * _numbers(sheet, hours_key)
        if _posix_s(hours / _HOURS[hours_key], spreadsheet=False) is not None:
            dates, hours = dates or [hours_key], time_s
    if not dates:
        return Times(clock, time_s, hours, text)
    text = _joined(sheet, dates)
    if text.head(50).str.contains(r"^[-+]?\d*[.,]?\d+([eE][-+]?\d+)?$").mean() > 0.5:  # type: ignore[operator]
        values = _numbers(sheet, dates[0])
        if (found_s := _posix_s(values, spreadsheet=not bare_hours)) is not None:
            is_unix = bool(np.nanmax(values) > _UNIX_S[0])
            return Times(clock._replace(dated=True, zoned=is_unix), found_s, hours, text)
        if bare_hours and not hours_key and not (values > 1e7).any():
            return Times(clock, time_s, values, text)
    try:
        found = date_columns.parse(text, date_order, habit)
    except InputError as error:
        raise InputError(f"{sheet.path}: {error}") from None
    if np.isfinite(found.time_s).any():
        zoned = found.zoned or "utc" in dates[0]
        clock = clock._replace(dated=True, zoned=zoned, date_order=found.order)
    elif not hours_key:
        raise InputError(
            f"{sheet.path}: {text.drop_nulls()[0]!r} is not a date and time. Write it like "
            "2026-01-05 06:00, or name the column `age_h` if it holds running hours."
        )
    return Times(clock, found.time_s, hours, text)


def _numbers(sheet: Sheet, key: str) -> np.ndarray:
    mark = sheet.decimal_mark([key], list(sheet.titles))
    values = sheet.cells.select(numbers.parse(pl.col(key), mark)).to_series().to_numpy()
    return np.where(np.isfinite(values), values, np.nan)


def _joined(sheet: Sheet, keys: list[str]) -> pl.Series:
    """Join a column of days to one of times of day. A workbook adds a dummy to each."""
    day = next((key for key in keys if key.startswith(_DAYS)), keys[0])
    time_of_day = pl.col(keys[0]).str.replace(r"^1899-12-3\d ", "")
    is_alone = sheet.cells.select(time_of_day.str.contains(r"^\d\d?:\d\d").any()).item()
    if day == keys[0] or not is_alone:
        return sheet.cells[keys[0]]
    joined = pl.col(day).str.strip_suffix(" 00:00:00") + " " + time_of_day
    return sheet.cells.select(joined).to_series()


def _posix_s(values: np.ndarray, spreadsheet: bool) -> np.ndarray | None:
    """Read numbers as Unix times or as a spreadsheet's days, if all of them can be."""
    known = values[np.isfinite(values)]
    if not len(known):
        return None
    for per_second in (1, 1e3, 1e6, 1e9):
        if _UNIX_S[0] < known.min() / per_second and known.max() / per_second < _UNIX_S[1]:
            # 202601050600 is a date.
            is_date = 1.99e11 < known.min() < 2.1e11 or 1.99e13 < known.min() < 2.1e13
            return None if is_date else values / per_second
    if spreadsheet and _SPREADSHEET_DAYS[0] < known.min() and known.max() < _SPREADSHEET_DAYS[1]:
        return np.round((values - _SPREADSHEET_1970) * _DAY_S)
    return None


class Timeline(NamedTuple):
    """What a unit's `clock_s` is."""

    origin_s: float  # At its first snapshot.
    dated: bool
    zoned: bool = False


def onto(timeline: Timeline, clock: Clock, clock_s: np.ndarray, time_zone: str) -> np.ndarray:
    """Put a record's times on a unit's clock."""
    if not len(clock_s):
        return clock_s
    if not clock.dated:
        if timeline.dated and not clock.elapsed:
            raise InputError(
                f"{clock.path} gives ages but the snapshots have dates. "
                "Give it dates too, or `elapsed_h` since the first snapshot."
            )
        return clock_s + timeline.origin_s * clock.elapsed
    if not timeline.dated:
        raise InputError(
            f"{clock.path} has dates but the snapshots have none. "
            "Give it a column `age_h`, or `elapsed_h` since the first snapshot."
        )
    if clock.zoned == timeline.zoned:
        return clock_s
    if not time_zone:
        with_zone, without = (clock.path, "the snapshots")[:: 1 if clock.zoned else -1]
        raise InputError(
            f"The times of {with_zone} state their zone and those of {without} do not. Set "
            "--config.data.time_zone to the zone of the latter, such as Europe/Berlin or UTC."
        )
    return clock_s + _offsets_s(clock_s, time_zone, clock.zoned) * (1 if clock.zoned else -1)


def _offsets_s(clock_s: np.ndarray, time_zone: str, from_utc: bool) -> np.ndarray:
    """Return how far local time is ahead of UTC. It changes only at a quarter of an hour."""
    try:
        zone = zoneinfo.ZoneInfo(time_zone)
    except (zoneinfo.ZoneInfoNotFoundError, ValueError, OSError):
        raise InputError(
            f"data.time_zone must be a name such as Europe/Berlin or UTC, not {time_zone!r}."
        ) from None
    quarters, rows = np.unique(clock_s // 900, return_inverse=True)
    moments = (datetime.datetime.fromtimestamp(900 * q, datetime.UTC) for q in quarters)
    local = (m.astimezone(zone) if from_utc else m.replace(tzinfo=zone) for m in moments)
    return np.array([(m.utcoffset() or datetime.timedelta()).total_seconds() for m in local])[rows]
