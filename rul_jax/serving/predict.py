"""Applying a saved model to folders of snapshots."""

import dataclasses
import math
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import polars as pl
from absl import logging
from ml_collections import ConfigDict

from rul_jax.data.audit import summary
from rul_jax.data.folders import folder, user_files
from rul_jax.data.records import manifest
from rul_jax.data.sources.fleet import source_module
from rul_jax.data.unit import UNSTATED, Unit
from rul_jax.errors import InputError
from rul_jax.pipeline.apply import Forecaster, UnitState
from rul_jax.pipeline.model import Model


class Tracker:
    """Audits and forecasts one unit's snapshots as they come, at a constant cost per snapshot."""

    def __init__(self, model: Model, condition: str = "", wall_clock: bool = False) -> None:
        self._forecaster, self._condition = Forecaster(model), condition
        self._state: UnitState | None = None

    def __call__(self, part: Unit) -> tuple[Unit, pl.DataFrame]:
        """Take the unit's next snapshots. Return them audited, and a row for each."""
        part = dataclasses.replace(part, condition=self._condition)
        state = self._state or self._forecaster.init(part)
        self._state, part, table = self._forecaster.update(state, part)
        return part, table


class Target(NamedTuple):
    """A unit's folder, and how to read it."""

    path: Path
    form: folder.Format
    listing: folder.Listing
    facts: manifest.Facts
    simulated: bool


def find_targets(
    model: Model, path: Path, remember: Callable[[folder.Format], folder.Format] = lambda form: form
) -> list[Target]:
    """List a folder of units, or else one unit's folder.

    The format that the model was trained from is tried first, then the general one. `remember`
    may wrap a format, to spare it listing a folder again.
    """
    if not path.is_dir():
        raise InputError(
            f"--input must be a unit's folder or a folder of units, and {path} is not a folder."
        )
    path, data, source = path.resolve(), model.config.data, source_module(model.config.data.name)
    forms = dict.fromkeys([getattr(source, "FORMAT", user_files.FORMAT), user_files.FORMAT])
    condition = getattr(source, "condition", lambda name: "")
    for form in map(remember, forms):
        root, listings = _unit_listings(path, form, data)
        if listings:
            known = {name: manifest.Facts(condition=condition(name)) for name in listings}
            known |= manifest.read(root, listings)
            simulated = (root / manifest.SIMULATED_MARK).exists()
            return [Target(root / n, form, listings[n], known[n], simulated) for n in listings]
    return []


def _unit_listings(
    path: Path, form: folder.Format, data: ConfigDict
) -> tuple[Path, dict[str, folder.Listing]]:
    """Take a folder as a fleet or as one unit, whichever gives more snapshots. Return the fleet's root too."""
    listings = user_files.unit_folders(path, form, data)
    count = sum(len(entry.paths) for entry in listings.values())
    # A few loose tables beside the units' folders must not be judged as a unit.
    loose = sum(child.is_file() for child in path.iterdir()) if count else math.inf
    if loose > count and len((own := form.list_files(path, data)).paths) > count:
        return path.parent, {path.name: own}
    return path, listings


def refuse_mismatch(unit: Unit, path: Path) -> None:
    """Refuse a unit none of whose files has the model's rate, channels and length."""
    faults = [f for f in unit.findings if f.kind in ("rate", "channels", "short")]
    if faults and not len(unit.usable_rows):
        raise InputError(f"{path / faults[0].file} does not match the model: {faults[0].message}.")


def predict_folder(model: Model, path: Path) -> tuple[list[Unit], pl.DataFrame]:
    """Return the audited units under a path, and a row per snapshot."""
    targets = find_targets(model, path)
    if not targets:
        raise InputError(f"{path} holds no snapshot files, and no folders of them.")
    units, tables = [], []
    for target in targets:
        facts = target.facts._replace(outcome=target.facts.outcome or UNSTATED)._asdict()
        unit, _ = folder.read_unit(
            target.path, target.listing, target.form, model.layout, model.config.data,
            name=target.path.name, simulated=target.simulated, **facts,
        )  # fmt: skip
        unit, table = Tracker(model, unit.condition, unit.wall_clock)(unit)
        refuse_mismatch(unit, target.path)
        units.append(unit)
        tables.append(table)
    for line in summary.left_out_lines(units):
        logging.warning("%s", line)
    return units, pl.concat(tables)
