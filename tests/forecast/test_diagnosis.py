import dataclasses

import flax.serialization
import numpy as np
import polars as pl
import pytest
from helpers import config_of, noise

from benchmarks import made_up
from benchmarks.made_up import MACHINES, Recipe
from rul_jax import api
from rul_jax.data import geometry
from rul_jax.data.sources import pump_simulator
from rul_jax.data.unit import Machine, Unit
from rul_jax.forecast import diagnosis

CONFIG = config_of("pump")
CWRU = geometry.parse(MACHINES[0])


def _diagnose(unit, config=CONFIG, state=None):
    state = state or diagnosis.init(unit.layout)
    return diagnosis.update(config, state, unit, np.arange(len(unit.age_h)))


def _damaged(fault, seed=1, **changes):
    return made_up.unit(Recipe(snapshots=4, fault=fault, fault_rms=2)._replace(**changes), seed)


def _of(signals, rate_hz=12_000, **facts):
    return Unit("a", signals, np.arange(len(signals)), rate_hz, "running", **facts)


@pytest.mark.parametrize("speed_error", [-0.03, 0.03])
@pytest.mark.parametrize("fault", geometry.BEARING_PARTS)
def test_each_part_is_named_and_never_from_one_snapshot(fault, speed_error):
    found = _diagnose(_damaged(fault, speed_error=speed_error, snapshots=6))[1]
    assert found.fault[0] == ""
    assert set(found.fault) == {"", fault}


def test_ten_files_at_98_khz_with_stated_orders_and_a_wandering_speed():
    unit = _damaged("inner_race", machine=MACHINES[4], rate_hz=97_656, seconds=2, wander=0.03)
    found = _diagnose(unit)[1]
    assert found.fault[-1] == "inner_race"
    assert list(found.strengths) == ["outer_race", "inner_race"]


@pytest.mark.parametrize("seed", range(12))
def test_a_sound_machine_gets_no_name(seed):
    recipe = Recipe(MACHINES[seed % 4], snapshots=12, speed_error=0.03 * (seed % 3 - 1))
    assert not any(_diagnose(made_up.unit(recipe, seed))[1].fault)


def test_a_shaft_harmonic_at_a_faults_stated_order_is_no_fault():
    turns = 35 * 1.0277 * np.arange(12_000) / 12_000  # Its third harmonic lies at 3.083.
    rubbing = noise(4, 12_000) * (1 + 6 * np.cos(np.pi * turns) ** 200)
    state, found = _diagnose(_of(rubbing, machine=MACHINES[1]))
    assert found.strengths["outer_race"].max() < 2
    assert state.spectra.now.shaft_hz == pytest.approx(35 * 1.0277, rel=0.002)


def test_a_single_strong_line_is_no_fault():
    wave = np.cos(2 * np.pi * CWRU.outer_race * 29.5 * np.arange(12_000) / 12_000)
    state, found = _diagnose(_of(noise(8, 12_000) * np.sqrt(1 + 0.6 * wave), machine=MACHINES[0]))
    assert diagnosis.spectra(state).now.strength.max() > 8
    assert not any(found.fault)


def test_short_snapshots_are_averaged_and_parts_too_close_for_them_get_no_name():
    short = {"machine": MACHINES[5]._replace(speed_rpm=1800), "rate_hz": 25_600, "seconds": 0.1}
    outer = _diagnose(_damaged("outer_race", snapshots=30, **short))[1]
    inner = _diagnose(_damaged("inner_race", snapshots=30, **short))[1]
    assert outer.fault[-1] == "outer_race"
    assert not any(inner.fault)
    assert np.isnan(inner.strengths["inner_race"]).all()


def test_a_fault_holds_until_another_is_much_stronger():
    stages = [
        _damaged("inner_race"),
        _damaged("", snapshots=12),
        _damaged("outer_race", snapshots=8),
    ]
    state, names = None, []
    for stage in stages:
        state, found = _diagnose(stage, state=state)
        names.append(found.fault[-1])
    assert names == ["inner_race", "inner_race", "outer_race"]


def test_the_strongest_channel_is_named_beside_dead_ones():
    strong, weak = (_damaged("outer_race", fault_rms=size) for size in (1.5, 0.7))
    dead = np.zeros_like(weak.signals)
    signals = np.concatenate([dead, weak.signals, strong.signals, dead * np.nan], 1)
    strong = dataclasses.replace(strong, signals=signals, channels=("a", "b", "c", "d"))
    state, found = _diagnose(strong)
    assert found.channel[-1] == "c"
    pictures = diagnosis.spectra(state)
    marks_hz = pictures.now.marks_hz["outer_race"]
    assert pictures.channel == 2
    assert marks_hz[0] == pytest.approx(
        CWRU.outer_race * strong.covariates["speed_rpm"][-1] / 60, rel=0.02
    )
    assert np.interp(marks_hz[0], pictures.now.frequency_hz, pictures.now.strength) > 5


@pytest.mark.parametrize("machine", [Machine(), Machine(1770), MACHINES[0]._replace(speed_rpm=0)])
def test_without_geometry_or_speed_the_line_is_given_in_hertz(machine):
    blows = np.cos(np.pi * 83.4 * np.arange(12_000) / 12_000) ** 50
    found = _diagnose(_of(noise(3, 12_000) * (1 + 3 * blows), machine=machine))[1]
    assert found.repeat_hz == pytest.approx([83.4] * 3, abs=0.3)
    assert not any(found.fault)
    assert ("machine.speed_rpm" in found.note[0]) == bool(machine.bearing)
    assert np.isnan(_diagnose(_of(noise(3, 12_000), machine=machine))[1].repeat_hz).all()


def test_a_missing_speed_falls_back_on_the_log_and_then_on_the_machine():
    unit = _damaged("outer_race", speed_range=0)
    nan = np.nan
    unit = dataclasses.replace(
        unit,
        covariates={"speed_rpm": np.array([1770, nan, nan, nan])},
        readings={"speed_rpm": np.array([1500, 1770, nan, 1500])},
    )
    assert (_diagnose(unit)[1].strengths["outer_race"] > 4).tolist() == [True, True, True, False]


@pytest.mark.parametrize("seconds", [0.25, 1])
def test_any_cutting_and_saving_gives_the_same(seconds):
    machine = MACHINES[0]._replace(teeth=12)
    unit = _damaged("outer_race", machine=machine, snapshots=12, seconds=seconds)
    unit.covariates["speed_rpm"][[0, 7]] = 700, 0
    unit = dataclasses.replace(unit, measures=("g",))
    end, whole = _diagnose(unit)
    state, pieces = diagnosis.init(unit.layout), []
    for start, stop in [(0, 1), (1, 3), (3, 8), (8, 9), (9, 12)]:
        state = diagnosis.update(CONFIG, state, unit, np.arange(0))[0]
        saved = flax.serialization.to_bytes(state)
        state = flax.serialization.from_bytes(diagnosis.init(unit.layout), saved)
        state, found = _diagnose(unit.part(start, stop), state=state)
        pieces.append(found)
    assert whole.fault[-1] == "outer_race"
    assert np.concatenate([piece.fault for piece in pieces]).tolist() == whole.fault.tolist()
    for part, strength in whole.strengths.items():
        joined = np.concatenate([piece.strengths[part] for piece in pieces])
        np.testing.assert_allclose(joined, strength, atol=1e-4)
    np.testing.assert_equal(diagnosis.spectra(state), diagnosis.spectra(end))


def test_only_the_gear_is_named_on_a_simulated_pump_and_not_while_it_is_sound():
    config = config_of("pump", {"data.period_s": 72_000, "data.simulator.pumps": 3})
    for unit in pump_simulator.load(config):
        machine = MACHINES[1]._replace(speed_rpm=2500, teeth=12)
        faults = _diagnose(dataclasses.replace(unit, machine=machine))[1].fault
        assert set(faults) == {"", "gear"}
        assert unit.true_wear[faults == "gear"].min() > 0.08


def test_mesh_sidebands_count_only_once_they_have_grown():
    turns = 41 * np.arange(12_000) / 12_000
    pump = Machine(41 * 60, teeth=12)

    def last_fault(depths):
        mesh = np.sin(24 * np.pi * turns) * (1 + np.outer(depths, np.cos(2 * np.pi * turns)))
        return _diagnose(_of(mesh + 0.2 * noise(12, 12_000), machine=pump))[1].fault[-1]

    assert last_fault([0.5] * 12) == ""
    assert last_fault([0.05] * 6 + [0.5] * 6) == "gear"


def test_velocity_limits_ignore_one_shock_and_say_when_they_cannot_apply():
    config = config_of("pump", {"machine.degrading_mm_s": 4.5, "machine.replace_mm_s": 7.1})
    readings = {"velocity": np.array([2, 30, 2, 2, 5, 5, np.nan, 8, 8])}
    unit = Unit("a", None, np.arange(9), 0, "running", readings=readings, measures=("mm/s",))
    state, found = _diagnose(unit, config)
    assert np.flatnonzero(found.over_degrading).tolist() == [5, 6, 7, 8]
    assert np.flatnonzero(found.over_replace).tolist() == [8]
    assert not any(found.note)
    assert diagnosis.spectra(state) is None
    assert not _diagnose(unit)[1].over_degrading.any()
    assert "not applied" in _diagnose(dataclasses.replace(unit, measures=()), config)[1].note[0]


@pytest.mark.parametrize("samples", [64, 256, 301])
@pytest.mark.parametrize("speed_rpm", [1e-9, 3000, 1e9])
def test_tiny_snapshots_and_wild_speeds_name_nothing(samples, speed_rpm):
    machine = MACHINES[0]._replace(speed_rpm=speed_rpm, teeth=200)
    assert not any(_diagnose(_of(noise(3, samples), machine=machine))[1].fault)


def test_a_fault_raises_the_state_from_the_first_few_files():
    unit = _damaged("inner_race")
    last = api.predict(api.generic(unit), unit).row(-1, named=True)
    assert (last["fault"], last["state"]) == ("inner_race", "degrading")


@pytest.mark.real_data
def test_every_cwru_fault_is_named_with_the_speed_three_percent_off(real_data):
    answers = pl.read_csv(real_data / "cwru_answers.csv")
    units = pl.read_csv(real_data / "cwru" / "units.csv").join(answers, "unit")
    for name, speed_rpm, fault in units.select("unit", "speed_rpm", "fault").rows():
        signals = np.stack(
            [np.load(f).ravel() for f in sorted((real_data / "cwru" / name).iterdir())]
        )
        for factor in (0.97, 1, 1.03):
            machine = MACHINES[0]._replace(speed_rpm=factor * speed_rpm)
            assert _diagnose(_of(signals, machine=machine))[1].fault[-1] == (fault or "")


def test_the_beats_of_noiseless_tones_are_no_lines():
    time_s = np.arange(12_000) / 12_000
    tones = [
        sum(np.sin(2 * np.pi * hz * k * time_s + k) for k in range(1, 9)) for hz in (677.3, 50)
    ]
    found = _diagnose(_of(sum(tones) + 1e-3 * noise(3, 12_000), machine=MACHINES[0]))[1]
    assert max(strength.max() for strength in found.strengths.values()) < 2


def test_a_rate_too_low_for_the_lines_is_noted():
    found = _diagnose(_of(noise(2, 4096), 700, machine=MACHINES[4]))[1]
    assert np.isnan(found.strengths["outer_race"]).all()
    assert "too coarse" in found.note[0]
