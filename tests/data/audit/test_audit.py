"""The audit: what is left out, which channels work, and how old the unit is."""

import itertools

import numpy as np
import pytest
from flax import serialization
from helpers import noise
from hypothesis import given, settings
from hypothesis import strategies as st

from rul_jax.data import quantities
from rul_jax.data.audit import auditor
from rul_jax.data.unit import Change, Event, Unit
from rul_jax.errors import InputError


def recorded(signals, clock_h=None, **facts):
    clock_h = np.arange(len(signals)) if clock_h is None else np.array(clock_h)
    files = tuple(map(str, range(len(signals))))
    return Unit("u", signals, clock_h, 1000, "running", wall_clock=True, files=files, **facts)


def at_levels(*levels):
    levels = np.concatenate(levels)
    return recorded(levels[:, None, None] * noise(len(levels), 1, 500))


def trends(clock_h=None, **columns):
    clock_h = np.arange(len(next(iter(columns.values())))) if clock_h is None else clock_h
    return Unit("u", None, clock_h, 0, "running", readings=columns, wall_clock=True)


def found(unit):
    return {(int(f.file), f.kind, f.left_out) for f in unit.findings}


def live(unit, **norms):
    norms = auditor.Norms(**norms)
    return auditor.update(auditor.init(len(unit.channels), norms), unit, norms, 0)[1]


def test_each_fault_is_named_with_its_file():
    signals = noise(16, 2, 500)
    signals[0] *= 0.01
    signals[3] = signals[2]
    signals[4, 0, 7] = signals[9, :, 7] = np.nan
    signals[5, 1] = 4.2
    signals[6] = signals[6].clip(-2, 2)
    signals[11] = 3 + 0.1 * signals[11]
    signals[12] *= 30
    unit = auditor.audit_record(recorded(signals), 0)
    assert found(unit) == {
        (0, "stopped", True), (3, "duplicate", True), (4, "not_a_number", False),
        (5, "dead_channel", False), (6, "clipping", False), (9, "not_a_number", True),
        (11, "stopped", True),
    }  # fmt: skip
    assert unit.audited.working[[4, 5]].tolist() == [[False, True], [True, False]]
    assert unit.age_h[10:13].tolist() == [10, 10, 11]


@pytest.mark.parametrize("knocks", [1, 3])
def test_a_loud_start_does_not_make_the_rest_stopped(knocks):
    assert auditor.audit_record(at_levels(np.full(knocks, 10), np.ones(40)), 0).usable.all()


def test_the_loudest_channel_may_die_without_stopping_the_rig():
    signals = noise(40, 2, 500) * np.array([[[20], [1]]])
    signals[25:, 0] *= 1e-3
    unit = auditor.audit_record(recorded(signals), 0)
    assert found(unit) == {(25, "dead_channel", False)}


@pytest.mark.parametrize(
    ("quiet", "floor", "started", "unexplained"),
    [
        (1, 0, [4], False),
        (12, 0, [15], False),
        (40, 0.05, [43], False),
        (40, 0, [43], True),
        (40, 1e-4, [], False),
    ],
)
def test_a_record_that_begins_at_standstill(quiet, floor, started, unexplained):
    audit = live(at_levels(np.full(quiet, 0.02), np.ones(30)), floor_rms=floor).audited
    assert np.flatnonzero(audit.change == Change.STARTED).tolist() == started
    assert audit.unexplained[-1] == unexplained


def test_wear_is_never_taken_for_a_start():
    assert not live(at_levels(np.ones(8), np.geomspace(1, 100, 20))).audited.change.any()


def test_a_lasting_step_is_named_and_a_shock_or_a_ramp_is_not():
    (finding,) = auditor.audit_record(at_levels(np.full(30, 2), np.full(30, 0.8)), 0).findings
    assert (finding.kind, finding.file) == ("step", "35")
    assert "0.4 times" in finding.message
    others = at_levels(np.ones(30), np.full(3, 5), np.ones(10), np.geomspace(1, 9, 15))
    assert not auditor.audit_record(others, 0).findings


def test_age_is_running_time():
    unit = recorded(noise(11, 1, 500), [100, 101, 102, 103, 105, 169, 170, 170, 164, 172, 173])
    audited = auditor.audit_record(unit, 0)
    assert audited.age_h.tolist() == [100, 101, 102, 103, 105, 106, 107, 107, 108, 109, 110]
    assert {entry[:2] for entry in found(audited)} == {
        (4, "gap"), (5, "gap"), (7, "clock"), (8, "clock"), (9, "gap"),
    }  # fmt: skip
    assert np.flatnonzero(audited.audited.note != "").tolist() == [5, 9]
    assert auditor.audit_record(unit, 70).age_h[5] == 169


@pytest.mark.parametrize(("files", "minutes", "every_h"), [(5, 1, 5), (10, 10, 4), (20, 1, 24)])
def test_bursts_are_refused_until_the_setting_decides(files, minutes, every_h):
    clock_h = (np.arange(8)[:, None] * every_h + np.arange(files)[None] * minutes / 60).ravel()
    unit = recorded(noise(len(clock_h), 1, 100), clock_h)
    with pytest.raises(InputError, match=r"age is ambiguous.*data\.max_gap_h"):
        auditor.audit_record(unit, 0)
    assert auditor.audit_record(unit, 30).age_h[-1] == pytest.approx(clock_h[-1])
    assert auditor.audit_record(unit, 1).age_h[-1] == pytest.approx((8 * files - 1) * minutes / 60)


def test_shifts_and_weekends_are_stops():
    clock_h = [24 * day + hour for day in range(21) if day % 7 < 5 for hour in range(9)]
    assert auditor.audit_record(recorded(noise(135, 1, 100), clock_h), 0).age_h[-1] == 134


def test_a_logger_with_uneven_times_loses_few_hours():
    clock_h = np.cumsum(np.random.default_rng(0).exponential(1, 3000))
    unit = auditor.audit_record(trends(clock_h, rms=2 + noise(3000) / 10), 0)
    assert unit.age_h[-1] == pytest.approx(clock_h[-1], rel=0.04)


def test_trend_rows_that_are_off_empty_or_frozen_are_left_out():
    rms, temperature = 2 + noise(100) / 10, 50 + noise(100, seed=1)
    rms[30:35], rms[35:40], rms[50], temperature[50] = 0, 0.05, np.nan, np.nan
    rms[70:], temperature[70:] = rms[70], temperature[70]
    unit = auditor.audit_record(trends(rms_mm_s=rms, temperature_c=temperature), 0)
    assert np.flatnonzero(~unit.usable).tolist() == [*range(30, 40), 50, *range(80, 100)]
    assert [f.kind for f in unit.findings] == ["stopped", "not_a_number", "duplicate"]


def test_a_replacement_restarts_the_age_also_when_it_is_reported_late():
    unit = recorded(noise(30, 1, 100), events=(Event(9.5 * 3600, "replaced"),))
    assert live(unit).age_h[[9, 10, 29]].tolist() == [9, 0, 19]
    norms = auditor.Norms()
    state, _ = auditor.update(auditor.init(1, norms), recorded(unit.signals[:20]), norms, 0)
    assert auditor.update(state, unit.part(20, 30), norms, 0)[1].age_h[-1] == 19.5


@settings(max_examples=25)
@given(st.sets(st.integers(1, 119), max_size=10))
def test_the_audit_is_the_same_however_the_snapshots_arrive(cuts):
    level = np.r_[np.full(25, 0.01), np.ones(40), np.full(5, 0.01), np.full(50, 0.4)]
    signals = level[:, None, None] * noise(120, 2, 100)
    signals[50], signals[100:, 1] = signals[40], 0
    events = (Event(90.5 * 3600, "sensor_changed"), Event(130 * 3600, "replaced"))
    unit, norms = (
        recorded(signals, np.arange(120) + 30 * (np.arange(120) > 95), events=events),
        auditor.Norms(),
    )
    start, parts = auditor.init(2, norms), []
    state = start
    for bounds in itertools.pairwise([0, *sorted(cuts), 120]):
        state = serialization.from_bytes(start, serialization.to_bytes(state))
        state, part = auditor.update(state, unit.part(*bounds), norms, 0)
        parts.append((part.age_h, part.usable, *part.audited))
    whole = live(unit)
    for pieces, expected in zip(
        zip(*parts, strict=True), (whole.age_h, whole.usable, *whole.audited), strict=True
    ):
        np.testing.assert_array_equal(np.concatenate(pieces), expected)


@pytest.mark.parametrize(
    ("kind", "names"),
    [
        (
            "rms",
            [
                "rms_g",
                "Velocity (mm/s)",
                "VibDE",
                "rms 10-1000 Hz",
                "overall_db",
                "pressure pump rms",
            ],
        ),
        ("peak", ["peak_g", "acc pk-pk", "P2P"]),
        ("band", ["band_01", "amp 1x", "bpfo"]),
        ("shape", ["horizontal_kurtosis", "crest factor"]),
        ("signed", ["temperature_c", "bearing_temp", "skewness"]),
        ("reading", ["flow_l_min", "motor current rms", "sensor_11", "VT-101"]),
    ],
)
def test_a_columns_kind(kind, names):
    assert {quantities.kind_of(name, np.ones(3)) for name in names} == {kind}


def test_a_column_with_negative_values_is_signed_unless_it_is_in_decibels():
    kinds = [quantities.kind_of(name, np.array([-3.0, 1])) for name in ("acc_x", "vibration_db")]
    assert kinds == ["signed", "rms"]
