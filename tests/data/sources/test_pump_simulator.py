"""The simulated rig."""

import numpy as np
import pytest
from helpers import tiny_config

from rul_jax.data.sources import example_rig, pump_simulator
from rul_jax.data.sources.fleet import load_fleet


def test_simulated_pumps_wear_ever_faster_and_differ():
    pumps = [pump_simulator.build_pump(0, number) for number in range(30)]
    for pump in pumps:
        start, middle, end = np.interp(
            pump.life_h * np.array([0, 0.5, 1]), pump.time_h, pump.flow_l_min
        )
        assert 0 < start - middle < middle - end
        assert end == pytest.approx(8, abs=0.1)
    assert np.log([pump.life_h for pump in pumps]).std() > 0.15
    assert np.log([pump.gain[2] for pump in pumps]).std() > 0.15


def test_simulated_vibration_has_the_mesh_tone_and_is_strongest_in_z():
    (signal,) = pump_simulator.record(
        pump_simulator.build_pump(0, 0), np.zeros(1), 12_000, 12_000, 2500, [0]
    )
    assert np.abs(np.fft.rfft(signal[2])).argmax() == pytest.approx(500, abs=4)
    assert signal.std(1).argmax() == 2


def test_the_simulator_is_seeded_and_censors_as_asked():
    fleet = load_fleet(tiny_config({"data.simulator.pumps": 8, "data.simulator.censored": 3}))
    assert [unit.outcome for unit in fleet].count("running") == 3
    whole, other = (load_fleet(tiny_config({"seed": seed}))[0] for seed in (0, 1))
    np.testing.assert_array_equal(fleet[0].signals[:5], whole.signals[:5])
    assert not np.array_equal(other.signals[:5], whole.signals[:5])


def test_changing_duty_moves_the_mesh_tone_and_the_level_but_not_the_life():
    steady = load_fleet(tiny_config({"data.simulator.samples": 2400}))[0]
    changing = load_fleet(
        tiny_config({"data.simulator.samples": 2400, "data.simulator.duty_swing": 0.2})
    )[0]
    assert not steady.covariates
    np.testing.assert_array_equal(changing.true_wear, steady.true_wear)
    speed, pressure = changing.covariates["speed_rpm"], changing.covariates["load_bar"]
    assert 2000 <= speed.min() < 2200
    assert 2800 < speed.max() <= 3000
    spectrum = np.abs(np.fft.rfft(changing.signals[:10, 2]))[:, :140]
    np.testing.assert_allclose(5 * spectrum.argmax(1), 12 * speed[:10] / 60, atol=7)
    gain = changing.signals[:10, 2].std(1) / steady.signals[:10, 2].std(1)
    np.testing.assert_allclose(gain, (speed / 2500 * pressure / 200)[:10], rtol=0.08)


def test_a_simulated_unit_states_its_build_and_its_flow():
    unit = load_fleet(tiny_config())[0]
    assert (unit.machine.teeth, unit.machine.speed_rpm) == (12, 2500)
    assert unit.readings["flow_l_min"][0] == pytest.approx(9.3, abs=0.15)
    assert 8 <= unit.readings["flow_l_min"][-1] < 8.5


def test_the_written_rig_reads_back_with_its_duty_and_build(tmp_path):
    settings = {"data.simulator.pumps": 1, "data.simulator.duty_swing": 0.2}
    (made,) = example_rig.write(tiny_config(settings), tmp_path)
    (read,) = load_fleet(tiny_config({"data.name": "custom", "data.root": str(tmp_path)}))
    assert (read.machine, read.outcome) == (made.machine, "failed")
    assert read.covariates.keys() == made.covariates.keys()
    for name, values in made.covariates.items():
        np.testing.assert_allclose(read.covariates[name], values)
