"""Data sources by name, and loading an audited fleet from one."""

import importlib
from collections.abc import Sequence
from types import ModuleType

from ml_collections import ConfigDict

from rul_jax.data import audit, limits
from rul_jax.data.unit import Unit
from rul_jax.errors import InputError

# Each module has `load(config)`, and those that read files have a `FORMAT`.
SOURCES = {
    "pump": "rul_jax.data.pump_simulator",
    "phm2012": "rul_jax.data.phm2012",
    "xjtu_sy": "rul_jax.data.xjtu_sy",
    "ims": "rul_jax.data.ims",
    "custom": "rul_jax.data.custom",
}


def source(name: str) -> ModuleType:
    return importlib.import_module(SOURCES[name])


def load_fleet(config: ConfigDict) -> list[Unit]:
    """Read and audit the units that the config names."""
    return audit_fleet(source(config.data.name).load(config), config)


def audit_fleet(units: Sequence[Unit], config: ConfigDict) -> list[Unit]:
    limits.check("The fleet", "units", len(units), limits.UNITS)
    norms = audit.fleet_norms(units, config.data.max_gap_h)
    return [audit.audit(unit, norms) for unit in units]


def require_usable(units: Sequence[Unit]) -> None:
    """Refuse a unit of which the audit left nothing, giving the first reason."""
    for unit in units:
        if not len(unit.usable_rows):
            reason = next(finding for finding in unit.findings if finding.left_out)
            raise InputError(f"{unit.name} has no usable snapshot. {reason.file}: {reason.message}.")
