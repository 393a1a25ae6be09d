"""log.csv: its readings at the snapshots, and failure by a limit."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from rul_jax.errors import InputError


def test_a_snapshot_gets_the_last_reading_until_that_is_stale(plant):
    plant.snapshots("a", range(8))
    lines = (f"{plant.time(hour + 0.5)},{1000 + hour},{9 - hour}" for hour in range(3))
    plant.write("a/Log.csv", "Time,Speed (rpm),Flow (L/min)", *lines)
    (unit,) = plant.load()
    assert_array_equal(
        unit.covariates["speed_rpm"], [np.nan, 1000, 1001, 1002, 1002, 1002, np.nan, np.nan]
    )
    assert_array_equal(unit.readings["flow_l_min"][:3], [np.nan, 9, 8])
    (for_model,) = plant.read("a", unit.layout, ["flow_l_min"])
    assert (list(for_model.covariates), list(for_model.readings)) == (["flow_l_min"], ["speed_rpm"])


def test_a_covariate_that_some_units_lack_is_none(plant):
    for name in "ab":
        plant.snapshots(name, range(3))
    plant.write("a/log.csv", "elapsed_h,load_n", "0,5")
    first, second = plant.load()
    assert first.covariates == second.covariates == {}
    assert "other units lack it" in first.findings[-1].message


def test_a_log_that_nothing_needs_may_be_unreadable(plant):
    plant.snapshots("a", range(3))
    plant.write("a/log.csv", "started the rig", "changed the oil")
    assert "not used" in plant.load()[0].findings[-1].message
    with pytest.raises(InputError, match="needs a header row"):
        plant.load(failure_when="flow<8")


@pytest.mark.parametrize(
    ("flows", "outcome", "count"),
    [
        ([9, 9, 9, 9, 9, 9, 7], "running", 7),
        ([9, 7, 7, 9, 9, 7, 7], "running", 7),
        ([9, 9, 9, 0, 0, 0, 0], "running", 7),  # Switched off.
        ([9, 7, 9, 7, 7, 7, 7], "failed", 4),
    ],
)
@pytest.mark.parametrize("source", ["log", "trends"])
def test_failure_takes_three_readings_in_a_row(plant, source, flows, outcome, count):
    if source == "log":
        plant.snapshots("a", range(7))
    plant.write(
        f"a/{source}.csv", "time,flow", *(f"{plant.time(h)},{f}" for h, f in enumerate(flows))
    )
    plant.write("units.csv", "unit,outcome", "a,running")
    (unit,) = plant.load(failure_when="flow<8")
    assert (unit.outcome, len(unit.age_h)) == (outcome, count)
    with pytest.raises(InputError, match="Did you mean 'flow'"):
        plant.load(failure_when="flwo<8")


def test_each_life_has_its_own_failure(plant):
    levels = [1, 1, 5, 5, 5, 1, 1, 1, 5, 5, 5]
    plant.write("trends.csv", "unit,age_h,rms", *(f"a,{h},{x}" for h, x in enumerate(levels)))
    plant.write("events.csv", "unit,age_h,event", "a,4.5,replaced")
    assert [life.life_h for life in plant.load(failure_when="rms>4")] == [2, 3]


def test_a_local_log_beside_snapshots_in_utc(plant):
    plant.snapshots("a", range(12), "%Y%m%dT%H%M%SZ")
    lines = (f"{plant.time(hour - 6)},{9 if hour < 8 else 7}" for hour in range(12))
    plant.write("a/log.csv", "time,flow", *lines)
    with pytest.raises(InputError, match="time_zone"):
        plant.load(failure_when="flow<8")
    assert plant.load(failure_when="flow<8", time_zone="America/Chicago")[0].life_h == 8
