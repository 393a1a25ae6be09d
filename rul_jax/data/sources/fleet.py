"""Data sources by name, and loading an audited fleet from one."""

import itertools
from collections.abc import Sequence

from absl import logging
from ml_collections import ConfigDict

from rul_jax.data import limits
from rul_jax.data.audit import auditor, summary
from rul_jax.data.folders import folder
from rul_jax.data.records import lives, manifest, unit_names
from rul_jax.data.sources.discovery import source_module
from rul_jax.data.unit import UNSTATED, Unit, channel_index
from rul_jax.errors import InputError, listing

_CONDITIONS_COMPARED = 300


def load_fleet(config: ConfigDict) -> list[Unit]:
    """Read and audit the units that the config names."""
    return audit_fleet(source_module(config.data.name).load(config), config)


def load_for_training(config: ConfigDict) -> list[Unit]:
    """Load the fleet, and say what was left out. Failure is never assumed: print the file to fill in."""
    units = load_fleet(config)
    if unstated := [unit.name for unit in units if unit.outcome == UNSTATED]:
        root, names = folder.data_root(config.data), [unit.name for unit in units]
        known = manifest.read(root, names)
        raise InputError(
            f"The outcome of {listing(unstated)} is not known. Save the lines below as {root / manifest.NAME} and "
            f"fill in each outcome: failed, running or removed.\n\n"
            f"{manifest.template(dict.fromkeys([*known, *names]), known)}"
        )
    _refuse_misspelt_conditions(units)
    units = _without_idle_lives(units)
    require_usable(units)
    channel_index(units[0].channels, config.data.main_channel or "0")
    for line in summary.left_out_lines(units):
        logging.warning("%s", line)
    return units


def _without_idle_lives(units: Sequence[Unit]) -> list[Unit]:
    """Leave out what a logger recorded of a standing machine after its failure."""
    kept = []
    for unit in units:
        if len(unit.usable_rows) or unit.failed or not lives.is_later_life(unit.name):
            kept.append(unit)
        else:
            logging.warning("%s is left out: it has no usable snapshot.", unit.name)
    return kept


def _refuse_misspelt_conditions(units: Sequence[Unit]) -> None:
    """A misspelt condition would get a prior of its own."""
    examples = {unit.condition: unit.name for unit in units if unit.condition}
    for one, other in itertools.combinations(list(examples)[:_CONDITIONS_COMPARED], 2):
        if unit_names.is_misspelling(one, other):
            raise InputError(
                f"{examples[one]} has the condition {one!r} and {examples[other]} has {other!r}. "
                "Spell them alike if they are the same, and more unlike if they are not."
            )


def audit_fleet(units: Sequence[Unit], config: ConfigDict) -> list[Unit]:
    limits.check("The fleet", "units", len(units), limits.UNITS)
    return [auditor.audit_record(unit, config.data.max_gap_h) for unit in units]


def require_usable(units: Sequence[Unit]) -> None:
    """Refuse a unit that has no life, or of which the audit left nothing."""
    for unit in units:
        if unit.life_h == 0 and len(unit.usable_rows):
            raise InputError(
                f"{unit.name} failed at an age of 0 h. It needs snapshots from more than one moment, "
                "or its age at the first."
            )
        if not len(unit.usable_rows):
            reason = next(finding for finding in unit.findings if finding.left_out)
            raise InputError(
                f"{unit.name} has no usable snapshot. {reason.file}: {reason.message}."
            )
