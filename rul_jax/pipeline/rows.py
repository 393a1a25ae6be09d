"""The table of forecasts, with a row for every snapshot, judged or not."""

from typing import Any

import numpy as np
import polars as pl

from rul_jax.data import quantities
from rul_jax.data.audit.remarks import joined
from rul_jax.data.geometry import PARTS
from rul_jax.data.unit import Unit
from rul_jax.forecast import alarms
from rul_jax.forecast.diagnosis import Diagnosis
from rul_jax.observations import Observations, Schema
from rul_jax.pipeline import hours, matching
from rul_jax.pipeline.model import Model
from rul_jax.signals import filters

Row = dict[str, Any]  # By column: one row's values, or an array of them. `blank` lists the columns.

DOUBTS = ("suspicion", "unfamiliar", "caveat")  # The columns that, with the audit's, make `note`.

_MOVED = np.log(1.25)
_UNKNOWN_DUTY = "its speed or load is missing, or outside all that has been seen"
_OF_DIAGNOSIS = {
    "fault": "", "fault_channel": "", "repeat_hz": np.nan, "velocity_mm_s": np.nan,
    **{f"{part}_line": np.nan for part in PARTS},
}  # fmt: skip
_SINCE = dict.fromkeys(("since_h", "since_s", "fault_since_h", "fault_since_s"), np.nan)


def blank(schema: Schema) -> Row:
    """Return the row of a unit of which nothing is known."""
    return {
        **dict.fromkeys(("health", "indicator", "rise"), np.nan),
        **hours.Outlook()._asdict(),
        **alarms.Verdict()._asdict(),
        **_OF_DIAGNOSIS,
        **_SINCE,
        "moved": "",
        "measurements": 0,  # Since the baseline began.
        "unfamiliar": "",
        **dict.fromkeys(("levels", "baseline"), np.full(len(schema.features), np.nan, np.float32)),
    }


def cleared(row: Row) -> Row:
    return row | alarms.Verdict()._asdict() | _OF_DIAGNOSIS | _SINCE


def of_levels(seen: Observations) -> Row:
    """`levels` and `baseline` have an entry for each feature."""
    return {
        "levels": np.where(seen.measured, seen.levels, np.nan), "baseline": seen.baseline,
        "measurements": seen.count.max(1), "moved": _moved(seen),
    }  # fmt: skip


def _moved(seen: Observations) -> np.ndarray:
    """Name up to three features that lie furthest from the unit's baseline, with their factors."""
    change = seen.trend[:, filters.LEVEL] - seen.baseline
    change[:, seen.columns(quantities.SIGNED, quantities.OTHER)] = 0
    texts, rows = np.full(len(change), "", object), np.abs(change).max(1) >= _MOVED
    order = np.argsort(-np.abs(change[rows]), axis=1, kind="stable")[:, :3]
    sizes = np.take_along_axis(change[rows], order, axis=1)
    names = [feature.name for feature in seen.features]
    factors = np.where(np.abs(sizes) >= _MOVED, np.exp(sizes), 0)
    texts[rows] = [
        "; ".join([f"{names[i]} x{factor:.2f}" for i, factor in zip(*row, strict=True) if factor])
        for row in zip(order.tolist(), factors.tolist(), strict=True)
    ]
    return texts


def of_diagnosis(found: Diagnosis) -> Row:
    """Unlike the other columns, these have an entry for every usable snapshot, whatever its duty."""
    return {
        "fault": found.fault, "fault_channel": found.channel, "repeat_hz": found.repeat_hz,
        "velocity_mm_s": found.velocity_mm_s,
        **{f"{part}_line": strength for part, strength in found.strengths.items()},
    }  # fmt: skip


def diagnosed(found: Diagnosis) -> tuple[np.ndarray, np.ndarray]:
    """Return the reasons that the diagnosis gives for `replace` and for `degrading`."""
    replace, degrading = np.full((2, len(found.fault)), "", object)
    replace[found.over_replace] = "its velocity is over the limit for replacement"
    degrading[found.over_degrading] = "its velocity is over the limit"
    for part in PARTS:
        degrading[found.fault == part] = f"the {part.replace('_', ' ')} shows damage"
    return replace, degrading


def table(
    model: Model, last: Row, part: Unit, judged: np.ndarray, columns: Row
) -> tuple[Row, pl.DataFrame]:
    """Return the latest row and all rows. A snapshot that was not judged repeats the one before."""
    count = len(part.age_h)
    is_judged, is_usable = (
        np.isin(np.arange(count), judged),
        np.isin(np.arange(count), part.usable_rows),
    )
    carried = {}
    for name, before in last.items():
        known = is_usable if name in _OF_DIAGNOSIS else is_judged
        start = np.array([before], object if isinstance(before, str) else None)
        fresh = np.broadcast_to(columns.get(name, start), (known.sum(), *start.shape[1:]))
        carried[name] = np.concatenate([start, fresh], dtype=start.dtype)[np.cumsum(known)]
    why = np.where(is_usable, _UNKNOWN_DUTY, part.audited.note)
    _allow_for_unjudged(carried, is_judged, why)
    time_s = np.full(count, np.nan) if part.time_s is None else part.time_s
    for prefix, name in (("since", "state"), ("fault_since", "fault")):
        is_new = carried[name] != np.append(last[name], carried[name][:-1])
        is_new[0] |= np.isnan(last[f"{prefix}_h"])
        for suffix, values in (("h", part.age_h), ("s", time_s)):
            since = filters.latest(is_new, values, last[f"{prefix}_{suffix}"])
            carried[f"{prefix}_{suffix}"] = np.where(carried[name] == "", np.nan, since)
    last = {name: v[-1].copy() if v.ndim > 1 else v[-1:].tolist()[0] for name, v in carried.items()}
    rate = np.full(count, matching.rate_note(part, model.layout), object)
    carried["unfamiliar"] = joined(carried["unfamiliar"], rate)
    notes = joined(part.audited.note, *(carried[name] for name in DOUBTS))
    notes[~is_judged] = "left out, last forecast kept: " + why[~is_judged]
    return last, _frame({
        "model": np.full(count, model.config.model.name, object),
        "unit": np.full(count, part.name, object),
        "file": np.array(part.files, object),
        "age_h": part.age_h, "time_s": time_s, "usable": is_judged, "note": notes,
        "true_rul_h": np.full(count, np.nan),
        "plannable": _is_plannable(carried, model.config.data.baseline),
        **carried,
    })  # fmt: skip


def _allow_for_unjudged(rows: Row, is_judged: np.ndarray, why: np.ndarray) -> None:
    """Only a fresh measurement shows a unit to be healthy. A raised state stays, and a fault raises it."""
    is_quiet = ~is_judged & ((rows["state"] == alarms.HEALTHY) | (rows["state"] == alarms.UNKNOWN))
    has_fault = rows["fault"][is_quiet] != ""
    rows["state"][is_quiet] = np.where(has_fault, alarms.DEGRADING, alarms.UNKNOWN).tolist()
    rows["reason"][is_quiet] = np.where(has_fault, "a part shows damage", why[is_quiet])


def _is_plannable(rows: Row, baseline: int) -> np.ndarray:
    """Whether the hours are worth showing. Without a scale they need wear, and a past to judge it by."""
    is_raised = (rows["state"] == alarms.DEGRADING) | (rows["state"] == alarms.REPLACE)
    return rows["dated"] | (is_raised & (rows["measurements"] >= baseline))


def _frame(columns: Row) -> pl.DataFrame:
    """An empty text and NaN become null, and POSIX times become dates."""
    series = []
    for name, values in columns.items():
        if values.dtype == object:
            series.append(pl.Series(name, [text or None for text in values.tolist()], pl.String))
        elif name.endswith("_s") and not name.endswith("_mm_s"):
            series.append(
                pl.Series(name.removesuffix("_s"), np.round(1000 * values).astype("datetime64[ms]"))
            )
        else:
            series.append(pl.Series(name, values, nan_to_null=values.ndim == 1))
    return pl.DataFrame(series)
