"""Which snapshots can be trusted, and how old the unit was at each.

The auditor sees one snapshot at a time, so training, prediction and monitoring agree.
"""

import dataclasses
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import xxhash

from rul_jax.data.audit.running_time import RunningTime
from rul_jax.data.audit.signal_check import REFERENCE_SNAPSHOTS, SignalCheck, measure
from rul_jax.data.unit import Unit
from rul_jax.system import files

_FLEET_FLOOR = 0.05  # Of the fleet's early RMS.


class Norms(NamedTuple):
    """What a fleet leads the auditor to expect before a unit has a past of its own."""

    floor_rms: float
    period_h: float
    max_gap_h: float = 0.0  # With 0, five usual periods.


def fleet_norms(units: Sequence[Unit], max_gap_h: float = 0.0) -> Norms:
    """Take the medians over a fleet's first snapshots."""
    levels, periods = [], []
    for unit in units:
        with np.errstate(invalid="ignore", over="ignore"):
            rms = np.array([signal.std(-1).max() for signal in unit.signals[:REFERENCE_SNAPSHOTS]])
        steps = np.diff(unit.age_h[:REFERENCE_SNAPSHOTS])
        levels += list(rms[np.isfinite(rms) & (rms > 0)])
        periods += list(steps[steps > 0])
    return Norms(
        _FLEET_FLOOR * float(np.median(levels or [0])), float(np.median(periods or [0])), max_gap_h
    )


class Auditor:
    """Judges one unit's snapshots in order."""

    def __init__(self, channels: Sequence[str], norms: Norms, wall_clock: bool) -> None:
        self._check = SignalCheck(channels, norms.floor_rms)
        self._clock = RunningTime(norms.period_h, norms.max_gap_h) if wall_clock else None
        self._content = xxhash.xxh3_64()

    def audit(self, unit: Unit) -> Unit:
        """Take a unit's next snapshots. Add their running ages, usability, findings and fingerprint."""
        unreadable = {finding.file for finding in unit.findings if finding.left_out}
        age_h, usable, findings = unit.age_h.tolist(), [], list(unit.findings)
        for row, (file, measures) in enumerate(zip(unit.files, measure(unit.signals), strict=True)):
            of_signal = of_clock = None
            if file not in unreadable:
                self._content.update(measures.digest.to_bytes(8, "little"))
                of_signal = self._check(file, measures, unit.signals.shape[2])
            if self._clock:
                stopped = of_signal is not None and of_signal.kind == "stopped"
                age_h[row], of_clock = self._clock(file, age_h[row], stopped)
            usable.append(file not in unreadable and not (of_signal and of_signal.left_out))
            findings += filter(None, (of_signal, of_clock))
        facts = [unit.name, unit.outcome, unit.condition, unit.rig_run, unit.layout[:3], age_h]
        return dataclasses.replace(
            unit,
            age_h=np.array(age_h),
            wall_clock=False,
            usable=np.array(usable),
            findings=tuple(findings),
            fingerprint=files.digest(facts, self._content.hexdigest()),
        )
