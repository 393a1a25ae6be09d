"""A user's own plant: a folder of snapshot files per unit or `trends.csv`, and the records beside them."""

import dataclasses
import importlib
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from ml_collections import ConfigDict

from rul_jax.data.folders import folder, user_files
from rul_jax.data.records import columns, lives, manifest, slow_log, unit_names
from rul_jax.data.records.annotation import TRENDS, Records
from rul_jax.data.records.trend_reader import TrendReader
from rul_jax.data.sources import SOURCES, discovery
from rul_jax.data.text import sheets
from rul_jax.data.unit import Finding, Layout, Unit, select
from rul_jax.errors import InputError, listing, unknown_name

FORMAT = user_files.FORMAT


def read_folder(
    path: Path,
    data: ConfigDict,
    layout: Layout | None = None,
    covariates: Sequence[str] | None = None,
) -> list[Unit]:
    """Read a fleet's folder or a unit's, with a saved model's layout and covariates if there is one.

    Each unit is whole, with its events. One whose outcome the user has not given is `UNSTATED`.
    """
    site = discovery.find(path, data, layout)
    records = Records(site.root, data, covariates)
    # A saved model's `data.units` chose its training units.
    units, _ = _read(path, site, records, layout, "" if layout else data.units)
    return units


def load(config: ConfigDict) -> list[Unit]:
    """Read the lives to learn from."""
    data, path = config.data, folder.data_root(config.data)
    site = discovery.find(path, data)
    records = Records(site.root, data)
    units, names = _read(path, site, records, None, data.units)
    known = manifest.read(site.root, names) if site.root == path and not data.units else {}
    if absent := [name for name in known if name not in names]:
        lack = (
            f"{TRENDS} has no such rows"
            if site.trends
            else f"{path} has no such folder with snapshots"
        )
        raise InputError(f"{manifest.NAME} names {listing(absent)}, but {lack}.")
    if not data.failure_when:
        return _with_shared_covariates([life for unit in units for life in lives.split(unit)])
    rule = lives.parse_rule(data.failure_when)
    logs = [_series(unit, records) for unit in units]
    if not any(columns.matching(rule.column, log) for log in logs):
        logged = dict.fromkeys(key for log in logs for key in log)
        raise unknown_name("reading in data.failure_when:", rule.column, logged or ["(no log.csv)"])
    limited = [log.get(columns.matching(rule.column, log)) for log in logs]
    pairs = zip(units, limited, strict=True)
    return _with_shared_covariates([life for pair in pairs for life in lives.split(*pair, rule)])


def _read(
    path: Path, site: discovery.Site, records: Records, layout: Layout | None, wanted: str
) -> tuple[list[Unit], list[str]]:
    """Return the wanted units, and the names of all."""
    if site.listings:
        names = list(site.listings)
        units = _read_waveforms(site, select(names, wanted), records, layout)
        if site.root == path.resolve():
            units[0] = _with_units_of_trends_noted(units[0], site, records)
    else:
        units = _read_trends(site, records, layout)
        names = [unit.name for unit in units]
        chosen = set(select(names, wanted)) if units else set()
        units = [unit for unit in units if unit.name in chosen]
    if not units:
        raise InputError(
            f"{site.trends[0]} has no rows." if site.trends else
            f"{path} holds no snapshot files, no folders of them and no {TRENDS}: see docs/own-data.md."
        )  # fmt: skip
    if site.root == path.resolve():
        records.refuse_strangers([*names, *manifest.read(site.root, names)])
    for name in records.covariates or ():
        if not any(np.isfinite(unit.covariates[name]).any() for unit in units):
            found = listing(dict.fromkeys(key for unit in units for key in unit.readings), 20)
            raise InputError(
                f"The covariate {name!r} has no values in {path}. It must be a column of "
                f"{TRENDS} or {slow_log.NAME}, at the times of the snapshots. There are: {found or 'none'}."
            )
    return units, names


def _read_waveforms(
    site: discovery.Site, names: list[str], records: Records, layout: Layout | None
) -> list[Unit]:
    data, form, units = records.data, site.form, []
    shared = None if layout else folder.probe_layout([site.listings[n] for n in names], form, data)
    condition = getattr(importlib.import_module(SOURCES[data.name]), "condition", lambda name: "")
    for name in names:
        files = site.listings[name]
        unit, _ = folder.read_unit(
            site.root / name, files, form, shared or discovery.input_layout(files, form, data, layout),
            data, records.facts(name).start_age_h, name=name, outcome="running",
            condition=condition(name),
        )  # fmt: skip
        if unit.time_s is None and folder.origin_s(files) > 1e8:
            unit = dataclasses.replace(unit, time_s=files.clock_s)
        origin_s = np.fmin.reduce(unit.clock_s)
        units.append(records.annotate(unit, origin_s, getattr(files, "zoned", False)))
    return units


def _with_units_of_trends_noted(unit: Unit, site: discovery.Site, records: Records) -> Unit:
    folders = (child for child in discovery.subfolders(site.root) if child.name not in site.listings)
    spell = unit_names.Speller(site.listings)
    others = [child.name for child in folders if sheets.find(child, TRENDS)]
    others += [name for name in records.units_of_trends() if spell(name) not in spell]
    message = f"not read: {listing(others)}, with trends but no snapshots. Give them a fleet's folder of their own"
    note = Finding("table", TRENDS, message)
    return dataclasses.replace(unit, findings=(*unit.findings, note)) if others else unit


def _read_trends(site: discovery.Site, records: Records, layout: Layout | None) -> list[Unit]:
    if site.trends and layout and layout.samples:
        raise InputError(
            f"The model learnt from waveforms, and {site.trends[0]} holds trends. Train on trends, "
            "or leave out --workdir to use the built-in model."
        )
    units = [u for path in site.trends for u in TrendReader(path, records, layout).read(final=True)]
    names = [unit.name for unit in units]
    if len(set(names)) < len(names):
        twice = next(name for name in names if names.count(name) > 1)
        raise InputError(f"{twice} has rows in more than one {TRENDS} under {site.root}.")
    measures = {
        key: measure
        for unit in units
        for key, measure in zip(
            unit.channels, unit.measures or [""] * len(unit.channels), strict=True
        )
    }
    return [_with_columns(unit, measures) for unit in units]


def _with_columns(unit: Unit, measures: dict[str, str]) -> Unit:
    """Give a unit the columns of all tables, in one order."""
    if unit.channels == tuple(measures):
        return unit
    nothing = np.full(len(unit.age_h), np.nan)
    lacking = [key for key in measures if key not in unit.readings]
    note = Finding("table", TRENDS, f"other units have {listing(lacking)}, and this one has not")
    return dataclasses.replace(
        unit,
        readings={key: unit.readings.get(key, nothing) for key in measures},
        measures=tuple(measures.values()) if any(measures.values()) else (),
        findings=unit.findings + (note,) * bool(lacking),
    )


def _with_shared_covariates(units: list[Unit]) -> list[Unit]:
    """Keep the covariates that every unit has, in one order."""
    shared = [key for key in units[0].covariates if all(key in u.covariates for u in units)]
    alike = []
    for unit in units:
        own = {key: values for key, values in unit.covariates.items() if key not in shared}
        note = Finding(
            "log", slow_log.NAME, f"{listing(own)}: not a covariate, as other units lack it"
        )
        if list(unit.covariates) != shared:
            unit = dataclasses.replace(
                unit,
                covariates={key: unit.covariates[key] for key in shared},
                readings=unit.readings if unit.signals is None else {**unit.readings, **own},
                findings=unit.findings + (note,) * bool(own),
            )
        alike.append(unit)
    return alike


def _series(unit: Unit, records: Records) -> dict[str, slow_log.Series]:
    """Return all of a unit's readings. A log keeps its own times, which may go on after the snapshots."""
    own = {**unit.covariates, **unit.readings} if unit.signals is None else {}
    at_rows = {key: slow_log.Series(unit.clock_s, values) for key, values in own.items()}
    return at_rows | records.logged(unit)[0]
