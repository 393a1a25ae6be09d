"""units.csv as people really save it."""

import pytest

from rul_jax.data.records import manifest, unit_names
from rul_jax.data.sources.fleet import load_for_training
from rul_jax.data.unit import Machine
from rul_jax.errors import InputError


@pytest.mark.parametrize(
    "content",
    [
        "unit,outcome,rig_run,start_age_h\nP1,failed,a,1.5\n007,running,,\n",
        "\ufeffOur pumps\r\n\r\nUnit;Outcome;Rig run;Start age (h);Owner\r\n"
        ";;;h\r\np1; Failed ;A;1,5;x\r\n;;;\r\n7;RUNNING\r\n",
    ],
)
def test_units_csv(tmp_path, content):
    (tmp_path / "Units.csv").write_bytes(content.encode())
    assert manifest.read(tmp_path, ["P1", "007"]) == {
        "P1": manifest.Facts("failed", "", "a", 1.5),
        "007": manifest.Facts("running"),
    }


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("name,state\na,failed", "columns: unit"),
        ("unit,outcome\n,failed", "no unit"),
        ("unit,outcome,age_h\na,failed,1e300", "must be from 0"),
        ("unit,outcome\na,faild", "Did you mean 'failed'"),
        ("unit,outcome\na,failed\nA,running", "two different rows"),
        ("unit,outcome,age_h\na,failed,1,5", "more cells"),
        ("unit,outcome,age_h\na,failed,old", "not a number"),
        ("unit,outcome,age (days)\na,failed,3", "Unknown column"),
        ("unit;outcome;age_h\na;failed;2.000", "as 2000 or as 2.0000"),
        ("unit,outcom\na,failed", "Did you mean .outcome"),
        ("unit,teeth\na,2.5", "whole number"),
        ("unit,speed_rpm\na,-5", "must be from 0"),
    ],
)
def test_faults_in_units_csv(tmp_path, content, message):
    (tmp_path / "units.csv").write_text(content)
    with pytest.raises(InputError, match=message):
        manifest.read(tmp_path, ["a"])


def test_facts_of_the_machine_need_no_outcome(tmp_path):
    (tmp_path / "units.csv").write_text(
        "unit;speed_rpm;machine.bearing;teeth;expected_life_h\na;1797,5;9,7.9,39,0;;2.000\n"
    )
    assert manifest.read(tmp_path, ["a"])["a"].machine == Machine(1797.5, "9,7.9,39,0", "", 0, 2000)


@pytest.mark.parametrize(
    ("one", "other", "alike"),
    [
        ("high load", "High-Load", True), ("heavy", "haevy", True), ("normal", "norml", True),
        ("1500 rpm", "1500rpm", True), ("35Hz12kN", "37.5Hz11kN", False), ("PumpA", "PumpB", False),
        ("line 1", "line 2", False), ("north", "south", False), ("-20 C", "20 C", False),
        ("1.5 bar", "15 bar", False), ("wet", "dry", False), ("zone II", "zone III", False),
    ],
)  # fmt: skip
def test_misspellings(one, other, alike):
    assert unit_names.is_misspelling(one, other) == unit_names.is_misspelling(other, one) == alike


def test_training_refuses_a_misspelt_condition(plant):
    plant.write("trends.csv", "unit,age_h,rms", "a,1,1", "b,1,1")
    plant.write("units.csv", "unit,outcome,condition", "a,failed,heavy", "b,failed,haevy")
    with pytest.raises(InputError, match="'heavy' and b has 'haevy'"):
        load_for_training(plant.config())


@pytest.mark.parametrize("note", ["SKF 6205", "6205-2RS", "drive end"])
def test_a_bearings_part_number_is_no_geometry(tmp_path, note):
    (tmp_path / "units.csv").write_text(f"unit,outcome,bearing\na,failed,{note}\n")
    assert manifest.read(tmp_path, ["a"])["a"] == manifest.Facts("failed")
