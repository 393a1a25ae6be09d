"""Forecasts for all that a folder holds, at once."""

import math
import time
from collections.abc import Collection
from pathlib import Path
from typing import NamedTuple

import polars as pl
from absl import logging

from rul_jax.data.audit import summary
from rul_jax.data.records import manifest
from rul_jax.data.records.annotation import TRENDS
from rul_jax.data.sources import custom
from rul_jax.data.text import sheets
from rul_jax.data.unit import Unit
from rul_jax.errors import InputError
from rul_jax.pipeline import results
from rul_jax.pipeline.apply import Forecaster
from rul_jax.serving import fleet_table, status
from rul_jax.serving.fleet_table import Entry, Fleet
from rul_jax.serving.models import Served
from rul_jax.serving.status import UnitStatus
from rul_jax.system import files

_MISMATCHES = ("rate", "channels", "short", "measure")
_LEAST_AGE_S = 7 * 86_400  # An export may be looked at days later.


class Prediction(NamedTuple):
    table: pl.DataFrame  # A row per snapshot, in the columns of the CSV.
    fleet: Fleet


def refuse_mismatch(unit: Unit, path: Path) -> None:
    """Refuse a unit of whose files none can be read, and some for a reason that will not pass."""
    faults = [finding for finding in unit.findings if finding.left_out]
    lasting = [finding for finding in faults if finding.kind in _MISMATCHES]
    if lasting and len({finding.file for finding in faults}) >= len(unit.files):
        raise InputError(
            f"{path / lasting[0].file} does not match the model: {lasting[0].message}."
        )


def expected_units(root: Path, found: Collection[str]) -> list[str]:
    """Return the units that `units.csv` has in service, but of which there is no data."""
    known = manifest.read(root, found)
    ended = ("failed", "removed")
    return [name for name in known if name not in found and known[name].outcome not in ended]


def predict_folder(served: Served, path: Path) -> Prediction:
    """A unit that cannot be read is `unknown`. If that is true of all, the first fault is raised."""
    troubles: dict[str, str] = {}
    units = custom.read_folder(
        path, served.config.data, served.layout, served.covariates, troubles, served.rate_is_given
    )
    statuses, tables = [], []
    while units:  # One at a time, so that each unit's files are let go.
        unit = units.pop(0)
        try:
            found, table = _forecast(served, unit, path)
        except InputError as error:
            troubles[unit.name] = str(error)
        else:
            statuses.append(found)
            tables.append(table)
    if not tables:
        raise InputError(next(iter(troubles.values())))
    statuses += [
        UnitStatus(files.printable(name), trouble=text.rstrip("."))
        for name, text in troubles.items()
    ]
    if not served.config.data.units or served.saved:
        statuses += map(UnitStatus, expected_units(path, [each.name for each in statuses]))
    return Prediction(pl.concat(tables), _fleet(served, statuses))


def _forecast(served: Served, unit: Unit, path: Path) -> tuple[UnitStatus, pl.DataFrame]:
    place = path / unit.name if (path / unit.name).is_dir() else path
    refuse_mismatch(unit, place)
    forecaster = Forecaster(model := served.model_for(unit))
    state, audited, table = forecaster.update(forecaster.init(unit), unit)
    for line in summary.left_out_lines([audited]):
        logging.warning("%s", line)
    found = UnitStatus(
        unit.name, status.extended(status.Past(), audited, table)[0], state, model, unit.layout,
        unit.machine, model.simulated or unit.simulated, zone=served.config.data.time_zone,
        heard_s=_changed_s(unit, place),
    )  # fmt: skip
    return found, table.select(results.PREDICT_COLUMNS)


def _changed_s(unit: Unit, place: Path) -> float:
    """Return when a unit's data last changed, as far as the files' own times tell."""
    last = sheets.find(place, TRENDS) if unit.signals is None else place / unit.files[-1]
    return (last if last and last.is_file() else place).stat().st_mtime


def _fleet(served: Served, statuses: list[UnitStatus]) -> Fleet:
    """A unit is silent if the others went on without it, or if its data has long lain unchanged."""
    now_s = time.time()
    times_s = [each.past.measured_s for each in statuses if each.past.measured_s < math.inf]
    newest_s = min(
        max(times_s, default=0.0),
        now_s + fleet_table.clock_offset_s(served.config.data.time_zone, now_s),
    )
    entries = []
    for each in statuses:
        patience_s = fleet_table.patience_s(each)
        is_silent = newest_s - each.past.measured_s > patience_s
        is_silent |= now_s - each.heard_s > max(patience_s, _LEAST_AGE_S)
        row = fleet_table.as_of_now(fleet_table.as_measured(each), each, now_s, is_silent)
        entries.append(Entry(row, each))
    return fleet_table.assemble(entries, served, now_s)
