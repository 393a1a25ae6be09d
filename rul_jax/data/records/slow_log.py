"""A unit's log of slow readings, such as flow, and failure defined by a threshold on one of them."""

import dataclasses
import re
from pathlib import Path

import numpy as np
from ml_collections import ConfigDict

from rul_jax.data.folders.user_files import LOG_NAME
from rul_jax.data.text import sheets, timestamps
from rul_jax.data.unit import Finding, Unit
from rul_jax.errors import InputError


def parse_rule(text: str) -> tuple[str, str, float]:
    match = re.fullmatch(r"\s*(.+?)\s*([<>])\s*([^<>=]+?)\s*", text)
    if not match:
        raise InputError(f"data.failure_when must look like 'flow<8', not {text!r}.")
    return sheets.column_key(match[1]), match[2], sheets.number(match[3], "data.failure_when")


def apply(unit: Unit, folder: Path, clock_s: np.ndarray, data: ConfigDict) -> Unit:
    """End the unit as failed where its readings cross the threshold for good.

    That takes three readings in a row, or all that remain, so that one dip is not a failure.
    `clock_s` holds the snapshots' times.
    """
    path = sheets.find(folder, LOG_NAME)
    if path is None:
        return unit
    column, sign, threshold = parse_rule(data.failure_when)
    rows = [row for row in sheets.read_sheet(path, [column]) if row[column]]
    readings = np.array([sheets.number(row[column], f"{path}, {column}") for row in rows])
    times_s = _times_s(path, rows, clock_s, data.date_order)
    order = np.argsort(times_s, kind="stable")
    beyond = (readings < threshold if sign == "<" else readings > threshold)[order]
    first = next((i for i in np.flatnonzero(beyond) if beyond[i : i + 3].all()), None)
    if first is None:
        return unit
    failed_s, known_s = times_s[order[first]], clock_s[np.isfinite(clock_s)]
    if failed_s < known_s[0]:
        raise InputError(f"{path}: {data.failure_when} holds before the first snapshot.")
    if len(known_s) > 1 and failed_s > known_s[-1] + 5 * np.median(np.diff(known_s)):
        late = Finding(
            "log",
            LOG_NAME,
            f"{data.failure_when} only long after the last snapshot, so it is censored",
        )
        return dataclasses.replace(unit, outcome="removed", findings=(*unit.findings, late))
    count = int(np.flatnonzero(clock_s <= failed_s)[-1]) + 1
    note = Finding(
        "log",
        unit.files[count - 1],
        f"failed here by {data.failure_when}; {len(clock_s) - count} later files are not used",
    )
    return dataclasses.replace(unit.first(count), outcome="failed", findings=(*unit.findings, note))


def _times_s(
    path: Path, rows: list[dict[str, str]], clock_s: np.ndarray, date_order: str
) -> np.ndarray:
    if rows and "elapsed_h" in rows[0]:
        return np.nanmin(clock_s) + 3600 * np.array(
            [sheets.number(row["elapsed_h"], f"{path}, elapsed_h") for row in rows]
        )
    texts = [
        " ".join(row.get(name, "") for name in ("timestamp", "datetime", "date", "time")).strip()
        for row in rows
    ]
    times_s = timestamps.parse_times(texts, date_order)
    if np.isnan(times_s).any():
        raise InputError(
            f"{path}: {texts[np.isnan(times_s).argmax()]!r} is not a date and time. "
            "Each reading needs a column `time`, or `elapsed_h` since the first file."
        )
    if len(times_s) and np.nanmin(clock_s) == 0:
        raise InputError(
            f"{path} has dates but the snapshots have none. Give it a column `elapsed_h`."
        )
    return times_s
