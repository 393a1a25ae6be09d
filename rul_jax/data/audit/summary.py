"""The audit as JSON and as text."""

import collections
import math
from collections.abc import Mapping, Sequence
from typing import Any

from tabulate import tabulate

from rul_jax.data.unit import Unit
from rul_jax.errors import listing


def summarise(units: Sequence[Unit]) -> dict[str, Any]:
    return {
        "simulated": any(unit.simulated for unit in units),
        **units[0].layout._asdict(),
        "covariates": list(dict.fromkeys(name for unit in units for name in unit.covariates)),
        "units": [
            {
                "unit": unit.name,
                "outcome": unit.outcome,
                "condition": unit.condition,
                "snapshots": len(unit.age_h),
                "left_out": len(unit.age_h) - len(unit.usable_rows),
                "age_h": float(unit.age_h[-1]),
                "rms_first": _levels(unit, 0),
                "rms_last": _levels(unit, -1),
                "fingerprint": unit.fingerprint,
                "findings": [finding._asdict() for finding in unit.findings],
            }
            for unit in units
        ],
    }


def _levels(unit: Unit, position: int) -> list[float | None]:
    """Each channel's RMS in the first or the last usable snapshot."""
    if not len(unit.usable_rows):
        return []
    levels = unit.audited.level[unit.usable_rows[position]].tolist()
    return [None if math.isnan(level) else level for level in levels]


def describe_layout(layout: Mapping[str, Any]) -> str:
    measures = layout.get("measures") or [""] * len(layout["channels"])
    pairs = zip(layout["channels"], measures, strict=True)
    names = listing((f"{name} [{measure}]" if measure else name for name, measure in pairs), 24)
    duty = f"; duty from {listing(layout['covariates'])}" if layout.get("covariates") else ""
    if not layout["samples"]:
        return f"trend columns {names}{duty}"
    return f"channels {names}; {layout['samples']} samples at {layout['sample_rate_hz']:g} Hz{duty}"


def describe(summary: dict[str, Any]) -> str:
    """List every unit and name every file with a finding."""
    columns = ("unit", "outcome", "condition", "snapshots", "left_out", "age_h")
    rows = [[unit[column] for column in columns] for unit in summary["units"]]
    lines = [
        f"{len(rows)} {'simulated ' * summary['simulated']}units; {describe_layout(summary)}.",
        tabulate(rows, columns, floatfmt=".2f", disable_numparse=[0, 2]),
    ]
    findings = [
        f"{unit['unit']}/{f['file']}: [{f['kind']}] {f['message']}{' (left out)' * f['left_out']}"
        for unit in summary["units"]
        for f in unit["findings"]
    ]
    return "\n".join([*lines, "", *(findings or ["The audit found nothing."])])


def left_out_lines(units: Sequence[Unit]) -> list[str]:
    """Say briefly what was left out, and what else may change a forecast."""
    lines = []
    for unit in units:
        files = collections.defaultdict(list)
        for finding in unit.findings:
            if finding.left_out or finding.kind != "clipping":
                files[f"{'left out' if finding.left_out else 'noted'} ({finding.kind})"].append(
                    finding.file
                )
        lines += [f"{unit.name}: {what}: {listing(names, 3)}" for what, names in files.items()]
    return lines
