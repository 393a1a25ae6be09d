"""The audit."""

import numpy as np
from helpers import config_of, noise

from rul_jax.data.sources.fleet import audit_fleet
from rul_jax.data.unit import Unit


def audited(signals, clock_h=None, **overrides):
    clock_h = np.arange(len(signals)) if clock_h is None else clock_h
    unit = Unit(
        "u",
        signals,
        clock_h,
        1000,
        "running",
        wall_clock=True,
        files=tuple(map(str, range(len(signals)))),
    )
    (unit,) = audit_fleet(
        [unit], config_of("custom", {f"data.{k}": v for k, v in overrides.items()})
    )
    return unit, {(int(f.file), f.kind, f.left_out) for f in unit.findings}


def test_each_fault_is_named_with_its_file():
    signals = noise(12, 2, 500)
    signals[0] *= 0.01
    signals[3] = signals[2]
    signals[4, 0, 7] = np.nan
    signals[5, 1] = 4.2
    signals[6] = signals[6].clip(-2, 2)
    signals[7] = 3 + 0.1 * signals[7]
    signals[8] *= 30
    unit, findings = audited(signals)
    assert findings == {
        (0, "stopped", True), (3, "duplicate", True), (4, "not_a_number", True),
        (5, "dead_channel", True), (6, "clipping", False), (7, "stopped", True),
    }  # fmt: skip
    assert unit.usable_rows.tolist() == [1, 2, 6, 8, 9, 10, 11]
    assert unit.age_h[6:9].tolist() == [6, 6, 7]


def test_age_is_running_time():
    clock_h = [100, 101, 102, 104, 168, 169, 163, 171, 172]
    unit, findings = audited(noise(9, 1, 500), clock_h)
    assert unit.age_h.tolist() == [100, 101, 102, 104, 105, 106, 107, 108, 109]
    assert {(row, kind) for row, kind, _ in findings} == {
        (3, "gap"),
        (4, "gap"),
        (6, "clock"),
        (7, "gap"),
    }
    assert audited(noise(9, 1, 500), clock_h, max_gap_h=70)[0].age_h[4] == 168
