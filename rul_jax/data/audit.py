"""Which snapshots can be trusted, and how old the unit was at each.

The auditor sees one snapshot at a time, so training, prediction and monitoring agree.
"""

import collections
import dataclasses
import statistics
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import xxhash

from rul_jax import files
from rul_jax.data.unit import Finding, Unit

_REFERENCE_SNAPSHOTS = 20
_STOPPED = 0.15  # Of the unit's own early RMS, on its strongest channel.
_DEAD = 0.05  # The same, on one channel.
_FLEET_FLOOR = 0.05  # Of the fleet's early RMS.
_GAP_PERIODS = 5
_LARGEST_VALUE = 1e12


class Norms(NamedTuple):
    """What a fleet leads the auditor to expect before a unit has a past of its own."""

    floor_rms: float
    period_h: float
    max_gap_h: float = 0.0  # With 0, five usual periods.


class _Verdict(NamedTuple):
    age_h: float
    usable: bool
    findings: list[Finding]


def fleet_norms(units: Sequence[Unit], max_gap_h: float = 0.0) -> Norms:
    """Take the medians over a fleet's first snapshots."""
    levels, periods = [], []
    for unit in units:
        with np.errstate(invalid="ignore", over="ignore"):
            rms = unit.signals[:_REFERENCE_SNAPSHOTS].std(-1).max(-1)
        steps = np.diff(unit.age_h[:_REFERENCE_SNAPSHOTS])
        levels += list(rms[np.isfinite(rms) & (rms > 0)])
        periods += list(steps[steps > 0])
    return Norms(
        _FLEET_FLOOR * float(np.median(levels or [0])), float(np.median(periods or [0])), max_gap_h
    )


class Auditor:
    """Judges one unit's snapshots in order."""

    def __init__(self, channels: Sequence[str], norms: Norms, wall_clock: bool) -> None:
        self._channels, self._norms, self._wall_clock = channels, norms, wall_clock
        self._seen: dict[int, str] = {}
        self._early_rms: list[np.ndarray] = []
        self._reference = np.zeros(len(channels))
        self._steps = collections.deque([norms.period_h] if norms.period_h else [], maxlen=9)
        self._clock_h, self._age_h = np.nan, 0.0
        self._content = xxhash.xxh3_64()

    def audit(self, unit: Unit) -> Unit:
        """Take a unit's next snapshots. Add their running ages, usability, findings and fingerprint."""
        unreadable = {finding.file for finding in unit.findings if finding.left_out}
        verdicts = [
            self._check(file, signal, float(clock_h), file not in unreadable)
            for file, signal, clock_h in zip(unit.files, unit.signals, unit.age_h, strict=True)
        ]
        age_h = [verdict.age_h for verdict in verdicts]
        facts = [unit.name, unit.outcome, unit.condition, unit.rig_run, unit.layout, age_h]
        return dataclasses.replace(
            unit,
            age_h=np.array(age_h),
            wall_clock=False,
            usable=np.array([verdict.usable for verdict in verdicts]),
            findings=unit.findings + tuple(f for verdict in verdicts for f in verdict.findings),
            fingerprint=files.digest(facts, self._content.hexdigest()),
        )

    def _check(
        self, file: str, signal: np.ndarray, clock_h: float, readable: bool = True
    ) -> _Verdict:
        """Judge the next snapshot, [channels, samples]. An unreadable one only moves the clock."""
        findings = (
            self._check_signal(file, np.ascontiguousarray(signal, np.float32)) if readable else []
        )
        usable = readable and not any(finding.left_out for finding in findings)
        if not self._wall_clock:
            return _Verdict(clock_h, usable, findings)
        if np.isnan(self._clock_h):
            self._age_h = float(np.nan_to_num(clock_h))
        elif not np.isnan(clock_h - self._clock_h):
            step_h = self._running_time(file, clock_h - self._clock_h, findings)
            self._age_h += 0 if any(f.kind == "stopped" for f in findings) else step_h
        self._clock_h = self._clock_h if np.isnan(clock_h) else clock_h
        return _Verdict(self._age_h, usable, findings)

    def _running_time(self, file: str, step_h: float, findings: list[Finding]) -> float:
        usual_h = statistics.median_low(self._steps or [max(step_h, 0)])
        counted = f"counted as one usual period, {usual_h:.4g} h"
        if step_h <= 0:
            findings.append(Finding("clock", file, f"the clock moves by {step_h:.4g} h; {counted}"))
            return usual_h
        self._steps.append(step_h)
        if step_h > (self._norms.max_gap_h or _GAP_PERIODS * usual_h):
            findings.append(
                Finding(
                    "gap", file, f"follows a gap of {step_h:.4g} h, taken as a stop and {counted}"
                )
            )
            return usual_h
        if step_h > 1.5 * usual_h:
            findings.append(
                Finding(
                    "gap", file, f"follows a gap of {step_h:.4g} h, counted in full as running time"
                )
            )
        return step_h

    def _check_signal(self, file: str, signal: np.ndarray) -> list[Finding]:
        def leave_out(kind: str, message: str) -> list[Finding]:
            return [Finding(kind, file, message, left_out=True)]

        digest = xxhash.xxh3_64_intdigest(signal.data)
        self._content.update(digest.to_bytes(8, "little"))
        size = np.abs(signal)
        peak = size.max(-1, keepdims=True)
        if not peak.max() < _LARGEST_VALUE:
            bad = np.count_nonzero(~(size < _LARGEST_VALUE))
            return leave_out(
                "not_a_number", f"{bad} values are missing, not numbers or out of range"
            )
        centred = signal - signal[:, :1]  # Exact for a flat channel.
        centred -= centred.mean(-1, keepdims=True)
        rms = np.sqrt(np.vecdot(centred, centred) / signal.shape[1])
        if rms.max() <= self._norms.floor_rms:
            return leave_out(
                "stopped",
                f"RMS {rms.max():.3g} is under a twentieth of the fleet's: the rig is stopped, "
                "or the gain or unit of measure differs",
            )
        if rms.max() < _STOPPED * self._reference.max():
            return leave_out(
                "stopped",
                f"the rig is stopped: RMS {rms.max():.3g} against {self._reference.max():.3g}",
            )
        dead = rms <= _DEAD * self._reference
        if dead.any():
            return leave_out("dead_channel", f"channel {self._channels[dead.argmax()]} is dead")
        if digest in self._seen:
            return leave_out("duplicate", f"holds the same signal as {self._seen[digest]}")
        self._seen[digest] = file
        if len(self._early_rms) < _REFERENCE_SNAPSHOTS:
            self._early_rms.append(rms)
            self._reference = np.sort(self._early_rms, axis=0)[(len(self._early_rms) - 1) // 2]
        at_peak = (size == peak).sum(-1)
        if at_peak.max() >= max(4, signal.shape[1] / 1000):
            worst = at_peak.argmax()
            message = f"channel {self._channels[worst]} has {at_peak[worst]} samples at {peak[worst, 0]:g}; kept"
            return [Finding("clipping", file, message)]
        return []
