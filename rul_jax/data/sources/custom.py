"""A user's own plant: a folder of snapshot files per unit or `trends.csv`, and the records beside them."""

import dataclasses
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from ml_collections import ConfigDict

from rul_jax.data.folders import folder, user_files
from rul_jax.data.folders.units import why_empty
from rul_jax.data.records import columns, common_columns, lives, manifest, slow_log, unit_names
from rul_jax.data.records.annotation import TRENDS, Records
from rul_jax.data.records.trend_reader import TrendReader
from rul_jax.data.sources import discovery
from rul_jax.data.sources.discovery import Site, Troubles, noting
from rul_jax.data.text import sheets
from rul_jax.data.unit import UNSTATED, Finding, Layout, Unit, select
from rul_jax.errors import InputError, listing, unknown_name

FORMAT = user_files.FORMAT


def read_folder(
    path: Path,
    data: ConfigDict,
    layout: Layout | None = None,
    covariates: Sequence[str] | None = None,
    troubles: Troubles = None,
    rate_is_given: bool = False,
) -> list[Unit]:
    """Read a fleet's folder or a unit's for a forecast. Each unit is whole, with its events.

    Args:
        layout, covariates: Those of a saved model. Without, each unit's files decide.
        troubles: If given, it takes the message of each unit that cannot be read, and the rest go on.
        rate_is_given: `data.sample_rate_hz` was set for this input, and not saved with the model.
    """
    site = discovery.find(path, data, layout, troubles)
    records = Records(site.root, data, covariates)
    wanted = "" if layout else data.units  # A saved model's setting chose its training units.
    units = _read_trends(site, records, layout, troubles)
    names = [*site.listings, *(unit.name for unit in units), *(troubles or ())]
    chosen = set(select(names, wanted) if names else ())
    units = [unit for unit in units if unit.name in chosen]
    for name in filter(chosen.__contains__, site.listings):
        with noting(troubles, name):
            own = discovery.input_layout(
                site.listings[name], site.form, data, layout, rate_is_given
            )
            units.append(_read_snapshots(name, site, records, own))
    if troubles and not units:
        raise InputError(next(iter(troubles.values())))
    return _checked(units, names, path, site, records)


def load(config: ConfigDict) -> list[Unit]:
    """Read the lives to learn from. One whose outcome the user has not given is `UNSTATED`."""
    data, path = config.data, folder.data_root(config.data)
    site = discovery.find(path, data)
    records = Records(site.root, data)
    units = common_columns.with_all_trends(_read_trends(site, records))
    names = [*site.listings, *(unit.name for unit in units)]
    chosen = select(names, data.units) if names else []
    if names and site.root == path and not data.units:
        _refuse_absent(site, names, data)
    if site.listings:
        layout = folder.probe_layout([site.listings[name] for name in chosen], site.form, data)
        units = [_read_snapshots(name, site, records, layout) for name in chosen]
    else:
        by_name = {unit.name: unit for unit in units}
        units = [by_name[name] for name in chosen]
    units = _checked(units, names, path, site, records)
    return common_columns.with_shared_covariates(_lives(units, records))


def _read_snapshots(name: str, site: Site, records: Records, layout: Layout) -> Unit:
    files, data = site.listings[name], records.data
    unit, _ = folder.read_unit(
        site.root / name, files, site.form, layout, data, records.facts(name).start_age_h,
        name=name, outcome=UNSTATED, **discovery.known_facts(data, name),
    )  # fmt: skip
    return records.annotate(unit, np.fmin.reduce(unit.clock_s), files.zoned)


def _read_trends(
    site: Site, records: Records, layout: Layout | None = None, troubles: Troubles = None
) -> list[Unit]:
    if site.trends and layout and layout.samples:
        raise InputError(
            f"The model learnt from waveforms, and {site.trends[0]} holds trends. Train on trends, "
            "or leave out --workdir to use the built-in model."
        )
    units: dict[str, Unit] = {}
    for path in site.trends:
        with noting(troubles if path.parent != site.root else None, path.parent.name):
            parts = TrendReader(path, records, layout).read(final=True)
            if not parts:
                raise InputError(f"{path} has no rows.")
            if twice := [part.name for part in parts if part.name in units]:
                raise InputError(f"{listing(twice)} has rows in {path} and in another {TRENDS}.")
            units |= {part.name: part for part in parts}
    return list(units.values())


def _refuse_absent(site: Site, names: list[str], data: ConfigDict) -> None:
    present = set(names)
    if absent := [name for name in manifest.read(site.root, names) if name not in present]:
        lack = f"rows in {TRENDS}" if site.trends else "folder with snapshots"
        folders = [child for child in user_files.subfolders(site.root) if child.name == absent[0]]
        why = "".join(f" {why_empty(child, data)}" for child in folders).rstrip()
        raise InputError(
            f"{manifest.NAME} names {listing(absent)}, but {site.root} has no such {lack}.{why}"
        )


def _checked(
    units: list[Unit], names: list[str], path: Path, site: Site, records: Records
) -> list[Unit]:
    """Refuse or note what only the whole folder shows. `names` are those of all its units."""
    if not units:
        why = why_empty(path, records.data) or "It needs one folder per unit: see docs/own-data.md."
        raise InputError(
            f"{path} holds no snapshot files, no folders of them and no {TRENDS}. {why}"
        )
    for name in records.covariates or ():
        if not any(np.isfinite(unit.covariates[name]).any() for unit in units):
            found = listing(dict.fromkeys(key for unit in units for key in unit.readings), 20)
            raise InputError(
                f"The covariate {name!r} has no values in {path}. It must be a column of {TRENDS} "
                f"or {slow_log.NAME}, at the times of the snapshots. There are: {found or 'none'}."
            )
    if site.root != path.resolve():
        return units
    records.refuse_strangers([*names, *manifest.read(site.root, names)])
    if site.listings and (others := _units_of_trends(site, records, names)):
        message = f"not read: {listing(others)}, with trends but no snapshots; give them a fleet of their own"
        findings = (*units[0].findings, Finding("table", TRENDS, message))
        return [dataclasses.replace(units[0], findings=findings), *units[1:]]
    return units


def _units_of_trends(site: Site, records: Records, names: list[str]) -> list[str]:
    """Return the units that have only trends, in a fleet of waveforms."""
    spell = unit_names.Speller(names)
    folders = (child for child in user_files.subfolders(site.root) if child.name not in spell)
    with_table = [child.name for child in folders if sheets.find(child, TRENDS)]
    return with_table + [name for name in records.units_of_trends() if spell(name) not in spell]


def _lives(units: list[Unit], records: Records) -> list[Unit]:
    if not records.data.failure_when:
        return [life for unit in units for life in lives.split(unit)]
    rule = lives.parse_rule(records.data.failure_when)
    logs = [_series(unit, records) for unit in units]
    limited = [log.get(columns.matching(rule.column, log)) for log in logs]
    if not any(limited):
        known = dict.fromkeys(key for log in logs for key in log) or [
            f"(there is no {slow_log.NAME})"
        ]
        raise unknown_name("reading in data.failure_when:", rule.column, known)
    return [life for pair in zip(units, limited, strict=True) for life in lives.split(*pair, rule)]


def _series(unit: Unit, records: Records) -> dict[str, slow_log.Series]:
    """Return all of a unit's readings. A log keeps its own times, which may go on after the snapshots."""
    own = {**unit.covariates, **unit.readings} if unit.signals is None else {}
    at_rows = {key: slow_log.Series(unit.clock_s, values) for key, values in own.items()}
    return at_rows | records.logged(unit)[0]
