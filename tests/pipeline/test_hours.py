"""`generic`, `survival`, the known limit and the baselines, on made-up trend tables."""

import dataclasses
import subprocess
import sys

import jax
import numpy as np
import polars as pl
import pytest

from rul_jax import api
from rul_jax.config import apply_overrides, default_config
from rul_jax.data.sources.fleet import audit_fleet, load_fleet
from rul_jax.data.unit import Event, Machine, Unit
from rul_jax.evaluation import run
from rul_jax.models import generic, signs, survival, survival_training
from rul_jax.pipeline import fit_hours, settings
from rul_jax.pipeline.apply import Forecaster
from rul_jax.pipeline.measured import measure_fleet
from rul_jax.pipeline.model import built_in

HOURS = ["rul_h_q05", "rul_h", "rul_h_q95"]
LIVES_H = (150, 190, 240, 300, 380, 470, 600, 750)


def life(hours, name="pump", gain=1.0, outcome="failed", onset=0.7, **facts):
    """Flat, then rising fourfold. The flow falls steadily from 10 to 8."""
    used = np.linspace(0, 1, hours + 1)
    noise = np.random.default_rng(hours).lognormal(0, 0.03, (3, hours + 1))
    wear = 1 + 3 * np.clip((used - onset) / (1 - onset), 0, 1) ** 2
    readings = {"rms_x": gain * wear * noise[0], "rms_y": gain * wear * noise[1]}
    if facts.pop("flow", False):
        readings["flow_l_min"] = (10 - 2 * used) * noise[2] ** 0.1
    return Unit(name, None, used * hours, 0.0, outcome, readings=readings, **facts)


def config_with(overrides=None):
    return settings.resolve(apply_overrides(default_config(), overrides or {}))


def forecast(unit, model=None, overrides=None, cuts=()):
    forecaster = Forecaster(model or built_in(config_with(overrides), unit))
    state, tables = forecaster.init(unit), []
    for start, stop in zip([0, *cuts], [*cuts, len(unit.age_h)], strict=True):
        state, _, table = forecaster.update(state, unit.part(start, stop))
        tables.append(table)
    return pl.concat(tables)


@pytest.fixture(scope="module")
def fleet():
    return [life(hours, f"u{hours}", 1 + hours % 3, condition="steady") for hours in LIVES_H]


@pytest.fixture(scope="module")
def model(fleet):
    return api.fit(fleet)


def test_generic_sees_the_end_coming_and_says_that_it_has_no_date():
    table = forecast(life(400))
    assert table["life_left"][200] > 0.5 > 0.3 > table["life_left"][395]
    assert (table["state"][200], table["state"][385]) == ("healthy", "replace")
    assert not table["dated"].any()
    assert "expected_life_h" in table["note"][200]


def test_generic_reads_the_same_on_any_clock_and_nearly_so_at_any_period():
    unit = life(1000)
    table, slow = forecast(unit), forecast(dataclasses.replace(unit, age_h=1000 * unit.age_h))
    assert slow["state"].equals(table["state"])
    np.testing.assert_allclose(slow["life_left"][1:], table["life_left"][1:], atol=1e-6)
    np.testing.assert_allclose(slow["rul_h"][1:], 1000 * table["rul_h"][1:], rtol=1e-5)
    fifths = {name: values[::5] for name, values in unit.readings.items()}
    thin = forecast(Unit("pump", None, unit.age_h[::5], 0.0, "failed", readings=fifths))
    assert (thin["life_left"] - table["life_left"][::5]).abs().mean() < 0.02


def test_an_expected_life_gives_a_date_and_a_units_own_comes_first():
    unit, stated = life(400).first(30), {"machine.expected_life_h": 20_000.0}
    table = forecast(unit, overrides=stated)
    assert table["rul_h"][0] == pytest.approx(20_000, rel=0.02)
    assert table["dated"].all()
    assert table["note"][-1] is None
    own = dataclasses.replace(unit, machine=Machine(expected_life_h=3000))
    assert forecast(own, overrides=stated)["rul_h"][0] == pytest.approx(3000, rel=0.02)


def test_the_built_in_model_imports_no_training_library():
    code = (
        "import sys, numpy as np; from rul_jax.pipeline import apply, model, settings;"
        "from rul_jax.config import default_config; from rul_jax.data.unit import Unit;"
        "u = Unit('a', None, np.arange(9.0), 0.0, 'running', readings={'rms': np.arange(9.0) + 5});"
        "f = apply.Forecaster(model.built_in(settings.resolve(default_config()), u));"
        "assert f.update(f.init(u), u)[2]['rul_h'][-1] > 0;"
        "assert not {'flax', 'optax', 'orbax'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize("name", ["survival", "age_only"])
def test_with_no_failure_a_model_is_generic(name):
    running = [life(300, f"u{i}").first(100 + i) for i in range(2)]
    found = forecast(life(400), api.fit(running, {"model.name": name}))
    np.testing.assert_allclose(found[HOURS], forecast(life(400))[HOURS])


def test_weights_that_saw_a_training_unit_are_not_used():
    bearing = dataclasses.replace(life(122, "Bearing1_1"), age_h=np.arange(123) / 60)
    kernel = api.fit([bearing], {"model.name": "generic"}).fitted.hours.members["0"]["kernel"]
    for without, is_same in (("xjtu_sy", True), ("none", False)):
        shipped = generic.weights(config_with({"model.generic.without": without}))
        assert np.array_equal(kernel, shipped["kernel"]) == is_same


def test_survival_beats_its_control_and_age_alone(fleet, tmp_path):
    config = config_with({"eval.max_folds": 2, "eval.final_fit": False, "model.inner_folds": 2})
    scores = run.evaluate(config, audit_fleet(fleet, config), tmp_path)["models"]
    for baseline in ("no_signal", "age_only"):
        assert scores["survival"]["against"][baseline]["late_error"]["verdict"] == "better"
    assert scores["survival"]["late_error"] < scores["no_signal"]["late_error"] / 3
    assert scores["survival"]["replaced_in_time"] == 1
    # The level doubles where 1 + 3 x^2 = 2, in the last three tenths.
    assert scores["doubling"]["life_used"] == pytest.approx(0.7 + 0.3 / np.sqrt(3), abs=0.01)
    assert "life_rmse" not in scores["doubling"]


def test_gain_and_cutting_change_nothing(model):
    table = forecast(life(333), model)
    np.testing.assert_allclose(forecast(life(333, gain=5), model)[HOURS], table[HOURS], rtol=1e-6)
    cut = forecast(life(333), model, cuts=(1, 2, 3, 50, 51, 300))
    np.testing.assert_allclose(cut[HOURS], table[HOURS], rtol=1e-6)
    assert cut["overdue"].equals(table["overdue"])


@pytest.mark.parametrize(
    "missing", [slice(None), slice(100, None), slice(None, 60), slice(0, None, 2)]
)
def test_a_channel_with_missing_values_moves_the_hours_little(model, missing):
    unit = life(333)
    gappy = unit.readings["rms_y"].copy()
    gappy[missing] = np.nan
    found = forecast(dataclasses.replace(unit, readings=unit.readings | {"rms_y": gappy}), model)
    assert (found["life_left"] - forecast(unit, model)["life_left"]).abs().mean() < 0.03
    assert found["life_left"][-5] < 0.1


@pytest.mark.parametrize("rows", [1, 2, 3])
@pytest.mark.parametrize("factor", [0.01, 0.2, 10])
def test_odd_first_snapshots_are_soon_forgotten(model, rows, factor):
    unit = life(333)
    odd = {
        name: v * np.where(unit.age_h < rows - 0.5, factor, 1) for name, v in unit.readings.items()
    }
    found = forecast(dataclasses.replace(unit, readings=odd), model)
    assert not found["due"][:200].any()
    assert (found["life_left"] - forecast(unit, model)["life_left"])[30:].abs().max() < 0.05


def test_lives_of_a_dozen_rows_are_enough():
    def monthly(rows):
        return dataclasses.replace(life(rows, f"u{rows}"), age_h=730.0 * np.arange(rows + 1))

    found = forecast(monthly(15), api.fit([monthly(rows) for rows in (4, 9, 12, 14, 18, 25)]))
    assert found["life_left"][-1] < 0.25 < 0.4 < found["life_left"][7]


def test_a_step_early_in_life_is_not_called_for_replacement(model):
    unit = life(333).first(150)
    stepped = {name: v * np.where(unit.age_h > 50, 2, 1) for name, v in unit.readings.items()}
    states = forecast(dataclasses.replace(unit, readings=stepped), model)["state"]
    assert set(states[60:80]) == {"degrading"}


def test_a_condition_that_the_model_lacks_is_named(model):
    known, unstated, misspelt = (
        forecast(life(333, condition=name).first(30), model) for name in ("STEADY", "", "stedy")
    )
    assert known["note"][-1] is unstated["note"][-1] is None
    assert known["rul_h"].equals(unstated["rul_h"])
    assert "'stedy' (it knows 'steady')" in misspelt["note"][-1]


def test_a_new_sensor_is_no_wear_in_training():
    unit = life(300, onset=0.99, events=(Event(150.5 * 3600, "sensor_changed"),))
    louder = {name: v * np.where(unit.age_h > 150.5, 4, 1) for name, v in unit.readings.items()}
    config = config_with()
    units = audit_fleet([dataclasses.replace(unit, readings=louder)], config)
    assert signs.SIGNS(measure_fleet(config, units)[0].seen).signs[:290, 0].max() < 0.1


def test_the_numpy_members_equal_the_flax_modules(model, fleet):
    member = model.fitted.hours.members["0"]
    inputs = signs.SIGNS(measure_fleet(model.config, audit_fleet(fleet[:1], model.config))[0].seen)
    outputs = survival.SURVIVAL.predict(model.config, member, inputs)
    x = survival.scaled(member["scaler"], inputs)
    aged = np.concatenate([x, survival.log_age(inputs.age_h, member["scale_h"])], axis=1)
    network = survival_training.Network(model.config.model.survival.width)
    with jax.default_matmul_precision("highest"):
        linear = survival_training.Linear().apply({"params": member["close"]["params"]}, x)
        deep = network.apply({"params": member["network"]["params"]}, aged)
    assert np.abs(deep).max() > 0.1
    outputs[..., :3] -= generic.predict(model.config, member["generic"], inputs)[:, None]
    np.testing.assert_allclose(outputs[:, 0, :3], linear, atol=1e-4)
    np.testing.assert_allclose(outputs[:, 2], deep, rtol=1e-3, atol=1e-3)


def test_training_is_stopped_by_its_own_units_and_only_if_it_has_enough(fleet):
    measured = measure_fleet(config_with(), audit_fleet(fleet, config_with()))
    assert len(fit_hours._stopping_units(measured, 0)) == 2
    assert not fit_hours._stopping_units(measured[:3], 0)


def test_a_known_limit_gives_a_date_with_no_failures():
    unit = life(400, onset=0.999, flow=True).first(396)
    table = forecast(unit, overrides={"data.failure_when": "flow_l_min<8"})
    left_h = 400 - unit.age_h
    np.testing.assert_allclose(table["rul_h"][120:350], left_h[120:350], rtol=0.15)
    assert (table["rul_h_q05"][100:350] < left_h[100:350]).all()
    assert table["dated"][100:].all()
    assert "replace" not in table["state"][:300]
    assert table["state"][380] == "replace"


def test_a_limit_on_a_reading_that_is_absent_is_noted():
    table = forecast(life(400).first(40), overrides={"data.failure_when": "velocity_mm_s>7.1"})
    assert "names no reading" in table["note"][-1]


def test_a_limit_on_the_velocity_of_waveforms():
    """A 50 Hz tone whose velocity grows by 0.05 mm/s an hour from 2 reaches 7.1 at 102 h."""
    age_h, time_s = np.arange(60.0), np.arange(2000) / 4000
    peak_g = (2 + 0.05 * age_h) * np.sqrt(2) * 2 * np.pi * 50 / 9806.65
    signals = peak_g[:, None] * np.sin(2 * np.pi * 50 * time_s)
    signals += np.random.default_rng(0).normal(0, 0.002, signals.shape)
    unit = Unit("pump", signals, age_h, 4000.0, "running", measures=("g",))
    table = forecast(unit, overrides={"data.failure_when": "velocity_mm_s>7.1"})
    assert table["limit_h"][-1] == pytest.approx(102 - 59, rel=0.1)


def test_the_model_of_format_1_bears_another_gain_and_a_missing_channel(fleet):
    old = api.fit(fleet[2:6], {"model.name": "linear_tilt", "model.inner_folds": 2})
    far = life(333, gain=100)
    dead = dataclasses.replace(far, readings=far.readings | {"rms_y": np.full(334, np.nan)})
    for unit in (far, dead):
        assert forecast(unit, old)["life_left"][100] == pytest.approx(0.7, abs=0.12)


@pytest.mark.real_data
def test_generic_beats_a_uniform_guess_on_a_rig_that_it_never_saw(real_data):
    root = str(real_data / "xjtu_sy_trends")
    config = config_with({"data.root": root, "model.generic.without": "xjtu_sy"})
    units = load_fleet(config)
    scores = run.score_saved(built_in(config, units[0]), units)[1]["models"]["generic"]
    assert scores["life_rmse"] < 0.9 / np.sqrt(12)
    assert 0.85 < scores["coverage_90"] < 0.95
