"""Giving the units of a fleet the same columns, in one order."""

import dataclasses
import itertools

import numpy as np

from rul_jax.data.records import columns, slow_log
from rul_jax.data.records.annotation import TRENDS
from rul_jax.data.unit import Finding, Unit
from rul_jax.errors import listing


def _measures(unit: Unit) -> dict[str, str]:
    return dict(itertools.zip_longest(unit.channels, unit.measures, fillvalue=""))


def with_all_trends(units: list[Unit]) -> list[Unit]:
    """Give each unit the columns of all tables, in the first unit of measure that is stated."""
    wanted: dict[str, str] = {}
    for unit in units:
        wanted |= {key: wanted.get(key) or measure for key, measure in _measures(unit).items()}
    return [_with_trends(unit, wanted) for unit in units]


def _with_trends(unit: Unit, wanted: dict[str, str]) -> Unit:
    own, nothing = _measures(unit), np.full(len(unit.age_h), np.nan)
    if list(own.items()) == list(wanted.items()):
        return unit
    lacking = [key for key in wanted if key not in own]
    note = Finding("table", TRENDS, f"other units have {listing(lacking)}, and this one has not")
    return dataclasses.replace(
        unit,
        readings={
            key: unit.readings.get(key, nothing)
            * columns.factor(own.get(key, ""), measure, f"{unit.name}, {key}")
            for key, measure in wanted.items()
        },
        measures=tuple(wanted.values()) if any(wanted.values()) else (),
        findings=unit.findings + (note,) * bool(lacking),
    )


def with_shared_covariates(units: list[Unit]) -> list[Unit]:
    """Keep the covariates that every unit has."""
    shared = [key for key in units[0].covariates if all(key in u.covariates for u in units)]
    return [unit if list(unit.covariates) == shared else _with_only(unit, shared) for unit in units]


def _with_only(unit: Unit, shared: list[str]) -> Unit:
    own = {key: values for key, values in unit.covariates.items() if key not in shared}
    note = Finding("log", slow_log.NAME, f"{listing(own)}: not a covariate, as other units lack it")
    return dataclasses.replace(
        unit,
        covariates={key: unit.covariates[key] for key in shared},
        readings=unit.readings if unit.signals is None else {**unit.readings, **own},
        findings=unit.findings + (note,) * bool(own),
    )
