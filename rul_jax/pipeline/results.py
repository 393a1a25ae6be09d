"""The files of a run folder, and how forecasts are written as CSV."""

import io
import json
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from rul_jax.errors import InputError
from rul_jax.system import files, leader_disk

CONFIG, AUDIT, METRICS, REPORT = "config.json", "audit.json", "metrics.json", "report.html"
PREDICTIONS, DETAILS, TRAINING = "predictions.csv", "details.parquet", "training.json"
CHECKPOINTS, MODEL, PLOTS = "checkpoints", "checkpoints/model", "plots"
TENSORBOARD = "tensorboard"
ALL = (
    TENSORBOARD,
    CONFIG,
    AUDIT,
    METRICS,
    REPORT,
    PREDICTIONS,
    DETAILS,
    TRAINING,
    CHECKPOINTS,
    PLOTS,
)
_ENTRIES = {
    CONFIG: {"data", "model"},
    AUDIT: {"units"},
    METRICS: {"simulated", "models", "indicator", "notes"},
}

HOURS = ("rul_h", "rul_h_q05", "rul_h_q25", "rul_h_q75", "rul_h_q95")
_FIRST = ("model", "unit", "age_h", "health", "life_left", *HOURS, "state", "true_rul_h")
RUN_COLUMNS = (*_FIRST, "time", "fault")
PREDICT_COLUMNS = (*_FIRST, "file", "moved", "note", "time", "fault", "since_h", "reason", "level")
HEADER = ",".join(PREDICT_COLUMNS).encode() + b"\n"
SIMULATED = "Simulated data: these figures describe no real machine."


def as_text(column: pl.Expr) -> pl.Expr:
    """Put an apostrophe before text that a spreadsheet would take for a formula."""
    return column.str.replace(r"^([=+\-@\t\r])", "'$1")


def to_csv(table: pl.DataFrame, header: bool = True) -> bytes:
    tidy = table.with_columns(as_text(pl.col(pl.String)), pl.col(pl.Float64).round(6))
    return tidy.write_csv(
        include_header=header, float_scientific=False, datetime_format="%Y-%m-%d %H:%M:%S"
    ).encode()


_write = leader_disk.there(files.write_bytes)


def write_json(path: Path, value: Any) -> None:
    _write(path, json.dumps(jsonable(value), indent=1).encode() + b"\n")


def jsonable(value: Any) -> Any:
    """Turn arrays into lists, and what is not a finite number into None."""
    if isinstance(value, dict):
        return {key: jsonable(item) for key, item in value.items()}
    if isinstance(value, list | tuple | np.ndarray):
        return [jsonable(item) for item in value]
    value = value.item() if isinstance(value, np.generic) else value
    return None if isinstance(value, float) and not np.isfinite(value) else value


def read_json(path: Path) -> dict[str, Any]:
    try:
        content = json.loads(path.read_bytes())
    except ValueError as error:
        raise InputError(f"{path} is damaged: {error}") from None
    if not isinstance(content, dict) or not content.keys() >= _ENTRIES.get(path.name, set()):
        raise InputError(f"{path} is damaged: it lacks entries that a run writes.")
    return content


def write_run(folder: Path, table: pl.DataFrame, metrics: dict[str, Any]) -> None:
    _write(folder / PREDICTIONS, to_csv(table.select(RUN_COLUMNS)))
    details = io.BytesIO()
    table.write_parquet(details)
    _write(folder / DETAILS, details.getvalue())
    write_json(folder / METRICS, metrics)  # Last: it marks a finished run.
