"""The one way into a user's folder."""

import pytest

from rul_jax.data.sources.fleet import load_for_training
from rul_jax.data.unit import Layout
from rul_jax.errors import InputError


def test_one_bad_unit_need_not_stop_a_forecast(plant):
    plant.snapshots("a", range(3))
    plant.snapshots("b", range(3), "file %H")
    with pytest.raises(InputError, match="period_s"):
        plant.read()
    troubles = {}
    assert [unit.name for unit in plant.read("", None, None, troubles)] == ["a"]
    assert "period_s" in troubles["b"]
    with pytest.raises(InputError, match="period_s"):
        plant.read("b", None, None, {})


def test_a_model_needs_its_own_kind_of_input(plant):
    plant.snapshots("a", range(3))
    plant.write("b/trends.csv", "age_h,rms", "0,1")
    with pytest.raises(InputError, match="learnt from a table of trends"):
        plant.read("a", Layout(("rms",), 0, 0.0))
    with pytest.raises(InputError, match="learnt from waveforms"):
        plant.read("b", Layout(("x",), 128, 1000.0))
    assert "not read: b" in plant.load()[0].findings[-1].message


def test_old_exports_beside_the_trends_are_no_snapshots(plant):
    for name in ("trends.csv", "old/trends (1).csv", "old/trends (2).csv", "old/trends (3).csv"):
        plant.write(name, "unit,age_h,rms", *(f"a,{hour},1.5" for hour in range(100)))
    assert [(unit.name, unit.signals) for unit in plant.load()] == [("a", None)]


def test_training_leaves_out_the_standstill_after_a_failure(plant):
    rows = (f"a,{hour},{1 + hour / 100 if hour < 30 else ''}" for hour in range(40))
    plant.write("trends.csv", "unit,age_h,rms", *rows)
    plant.write("events.csv", "unit,age_h,event", "a,29,failed")
    assert [(u.name, u.life_h) for u in load_for_training(plant.config())] == [("a life 1", 29)]
