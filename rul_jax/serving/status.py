"""What is known of one unit now. `predict` and the monitor build it alike, and its size is bounded."""

import collections
import math
from typing import NamedTuple

import numpy as np
import polars as pl

from rul_jax.data.unit import Finding, Layout, Machine, Unit
from rul_jax.pipeline.apply import UnitState
from rul_jax.pipeline.model import Model

LATEST_ROWS = 48
_SPREAD_ROWS = 256
_CHANGES = 32
_FINDINGS = 20


class Past(NamedTuple):
    """A unit's record in brief.

    Attributes:
        rows: The Forecaster's rows: the latest, an even spread of all, and the latest changes of
            state. Added columns: `row`, its number from 0; `time_s`, null without dates; and
            `changed`, whether the state or the fault differs from the row before.
        findings: The latest findings.
        kinds: How many findings there were of each kind.
        measured_s: The time of the last usable snapshot; NaN without one, or without dates.
    """

    rows: pl.DataFrame = pl.DataFrame()
    snapshots: int = 0
    left_out: int = 0
    findings: tuple[Finding, ...] = ()
    kinds: tuple[tuple[str, int], ...] = ()
    measured_s: float = math.nan


class UnitStatus(NamedTuple):
    """One unit, as the fleet table and the page need it.

    Attributes:
        state, model, layout: None until a snapshot is read. The layout is the unit's own.
        zone: That of its times; empty for this computer's.
        heard_s: When this computer last got data from it, in POSIX time.
        trouble: Why its data cannot be read just now.
    """

    name: str
    past: Past = Past()
    state: UnitState | None = None
    model: Model | None = None
    layout: Layout | None = None
    machine: Machine = Machine()
    simulated: bool = False
    zone: str = ""
    heard_s: float = -math.inf
    trouble: str = ""


def extended(past: Past, audited: Unit, table: pl.DataFrame) -> tuple[Past, pl.DataFrame]:
    """Add a unit's next snapshots. Also return their rows, with the added columns."""
    verdict = pl.concat_str("state", "fault", separator=" ", ignore_nulls=True)
    before = past.rows.tail(1).select(verdict).item() if past.snapshots else ""
    rows = table.with_columns(
        row=pl.int_range(past.snapshots, past.snapshots + len(table)),
        time_s=pl.col("time").dt.epoch("ms") / 1000,
        changed=verdict != verdict.shift(fill_value=before),
    )
    kinds = collections.Counter(dict(past.kinds))
    kinds.update(finding.kind for finding in audited.findings)
    time_s, usable = rows["time_s"].to_numpy(), np.flatnonzero(rows["usable"].to_numpy())
    return Past(
        _thinned(pl.concat([past.rows, rows]) if past.snapshots else rows),
        past.snapshots + len(table),
        past.left_out + len(table) - len(usable),
        tuple(dict.fromkeys((*past.findings, *audited.findings)))[-_FINDINGS:],
        tuple(kinds.items()),
        float(time_s[usable[-1]]) if len(usable) else past.measured_s,
    ), rows


def _thinned(rows: pl.DataFrame) -> pl.DataFrame:
    number, changed = rows["row"].to_numpy(), rows["changed"].to_numpy()
    stride = 2 ** int(number[-1] // _SPREAD_ROWS).bit_length()
    keep = (number % stride == 0) | (number > number[-1] - LATEST_ROWS)
    changes = np.flatnonzero(changed)[-_CHANGES:]
    keep[changes] = keep[changes - 1] = True
    return rows.filter(keep).rechunk()
