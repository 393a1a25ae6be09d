"""What a unit keeps when its saved state cannot be used: its rows, its age and a raised state.

That is so after a change of model or settings, and for a CSV that has no ledger.
"""

import csv
import io
import math
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from rul_jax.data.text import timestamps
from rul_jax.data.unit import Unit
from rul_jax.forecast.alarms import STATES
from rul_jax.pipeline import results
from rul_jax.serving.monitoring import journal
from rul_jax.serving.monitoring.ledger import Ledger
from rul_jax.serving.status import Past

KEY = "legacy/"
_HELD = "it was so before the files of its sound running were deleted"
_NUMBERS = ("age_h", "health", "life_left", *results.HOURS, "since_h", "level")


class Legacy(NamedTuple):
    """A unit's snapshots that have their rows, in order.

    Attributes:
        times_s: Empty without dates.
        until_s: Trend rows up to this time have theirs too, though only some are listed.
        verdict: The last state and fault, and when that state began.
    """

    labels: list[str]
    times_s: list[float]
    ages_h: list[float]
    verdict: tuple[str, str | None, float]
    until_s: float = -math.inf

    def has_row(self, part: Unit) -> np.ndarray:
        if (own_s := times_s(part)) is not None and self.times_s:
            return np.isin(own_s.round(), np.round(self.times_s)) | (own_s <= self.until_s)
        return pl.Series(part.files, dtype=pl.String).is_in(self.labels).to_numpy()

    def age_at_h(self, label: str, time_s: float) -> float | None:
        """Return the age at the first snapshot that is left, or None if it was always the first."""
        step_h = float(np.median(np.diff(self.ages_h[-10:]))) if len(self.ages_h) > 1 else 0.0
        next_h = self.ages_h[-1] + step_h
        if self.times_s and math.isfinite(time_s):
            order = np.argsort(self.times_s)
            known_s, ages_h = np.take(self.times_s, order), np.take(self.ages_h, order)
            is_first = time_s < known_s[0] + 1
            return None if is_first else float(np.interp(time_s, known_s, ages_h, right=next_h))
        if label not in self.labels:
            return next_h
        return self.ages_h[self.labels.index(label)] if label != self.labels[0] else None


def times_s(part: Unit) -> np.ndarray | None:
    """Return what tells snapshots apart. The ages of files count from the first that is left."""
    return part.clock_s if part.signals is None else part.time_s


def of_files(past: Past, labels: list[str], dates_s: list[float]) -> Legacy:
    numbers = np.arange(len(labels)) + past.snapshots - len(labels)
    ages_h = np.interp(numbers, past.rows["row"].to_numpy(), past.rows["age_h"].to_numpy())
    return Legacy(labels, dates_s, ages_h.tolist(), _verdict(past))


def of_table(past: Past, until_s: float) -> Legacy:
    clock_s = past.rows["time_s"].fill_null(3600 * past.rows["age_h"])
    return Legacy([], clock_s.to_list(), past.rows["age_h"].to_list(), _verdict(past), until_s)


def _verdict(past: Past) -> tuple[str, str | None, float]:
    since_s = pl.coalesce(pl.col("since").dt.epoch("s"), 3600 * pl.col("since_h"), 0)
    return past.rows.select("state", "fault", since_s).row(-1)


def with_held(table: pl.DataFrame, part: Unit, verdict: Sequence[Any]) -> pl.DataFrame:
    """A baseline from a worn machine shows no wear, so the old state holds until an event."""
    state, fault, since_s = verdict
    ends_s = [s for s, kind in part.events if s >= since_s and kind != "sensor_changed"]
    is_before = pl.Series(~(part.clock_s > min(ends_s, default=math.inf)))
    holds = is_before & table["state"].is_in(STATES[: STATES.index(state)])
    since = None if part.time_s is None else round(1000 * since_s)
    values = {"state": state, "reason": _HELD, "fault": fault, "since": since, "since_h": None}
    return table.with_columns(
        pl.when(holds).then(pl.lit(value).cast(table[name].dtype)).otherwise(name).alias(name)
        for name, value in values.items()
    )


def take_over(ledger: Ledger, path: Path, date_order: str) -> tuple[bytes, bool]:
    """Note what an earlier CSV holds of each unit.

    Return its lines in today's columns, and whether it holds more than those.
    """
    table, is_edited = _read(path.read_bytes() if path.exists() else b"")
    for (unit,), rows in table.group_by("unit"):
        rows = rows.with_columns(pl.col("age_h").cast(pl.Float64))
        labels = [_as_typed(label or "") for label in rows["file"]]
        stamps = [t or Path(label).stem for t, label in zip(rows["time"], labels, strict=True)]
        dates_s = timestamps.parse_times(stamps, date_order)
        is_dated = np.isfinite(dates_s).all() and 2 * len(np.unique(dates_s)) > len(dates_s)
        state, fault = rows.select("state", "fault").row(-1)
        since_s = dates_s[-rows["state"].rle().struct.field("len")[-1]] if is_dated else 0.0
        verdict = (state, fault, float(since_s))
        legacy = Legacy(labels, dates_s.tolist() * bool(is_dated), rows["age_h"].to_list(), verdict)
        ledger.set_note(KEY + _as_typed(str(unit)), legacy)
    return journal.to_text(table), is_edited


def _as_typed(text: str) -> str:
    return re.sub(r"^'(?=[=+\-@])", "", text)


def _read(content: bytes) -> tuple[pl.DataFrame, bool]:
    """Read whole rows as text. A kill may have cut the last short, or a spreadsheet saved them.

    Also return whether the file holds anything more, such as a column of the user's.
    """
    text = content.decode("utf-8-sig", "replace")
    separator = next(iter(re.findall("[,;\t]", text[:200])), ",")
    lines = list(csv.reader(io.StringIO(text, ""), delimiter=separator, skipinitialspace=True))
    header, *rows = lines or [[]]
    header, rows = [name.strip() for name in header], rows[: len(rows) - (text[-1:] not in "\r\n")]
    cells = [dict(zip(header, row, strict=True)) for row in rows if len(row) == len(header)]
    table = pl.DataFrame(cells, dict.fromkeys(results.PREDICT_COLUMNS, pl.String))
    table = table.with_columns(pl.all().replace("", None))
    table = table.with_columns(pl.col(_NUMBERS).str.replace(",", ".", literal=True))
    age_h = pl.col("age_h").cast(pl.Float64, strict=False)
    table = table.filter(pl.col("unit").is_not_null(), age_h.is_not_null())
    return table, len(table) < len(rows) or bool(rows and set(header) - set(table.columns))
