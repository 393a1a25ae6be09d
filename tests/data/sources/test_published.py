"""The published layouts: made-up folders with their quirks, and the real recordings where present."""

import numpy as np
import pytest
from helpers import config_of, flags, launch, noise, read_csv, read_snapshot

from rul_jax.data.sources.fleet import load_fleet
from rul_jax.pipeline import results


def write_phm(folder, count, separator=","):
    folder.mkdir(parents=True)
    signals = noise(count, 2560, 2, seed=count).round(3)
    for number, signal in enumerate(signals):
        clock = (
            np.tile([9, number // 6, number % 6 * 10, 0], (2560, 1))
            + [0, 0, 0, 39] * np.arange(2560)[:, None]
        )
        np.savetxt(folder / f"acc_{number + 1:05}.csv", np.hstack([clock, signal]), "%g", separator)
    (folder / "temp_00001.csv").write_text("9,0,0,0,70.1\n")
    return signals.swapaxes(1, 2)


def load(name, root, **overrides):
    return {
        unit.name: unit for unit in load_fleet(config_of(name, {"data.root": root} | overrides))
    }


def test_phm2012_layout(tmp_path):
    learning = write_phm(tmp_path / "Learning_set/Bearing2_1", 4)
    full = write_phm(tmp_path / "Full_Test_Set/Bearing1_4", 5, ";")
    write_phm(tmp_path / "Test_set/Bearing1_4", 3)
    write_phm(tmp_path / "Test_set/Bearing3_3", 2)
    units = load("phm2012", tmp_path)
    np.testing.assert_array_equal(units["Bearing2_1"].signals, learning)
    np.testing.assert_array_equal(units["Bearing1_4"].signals, full)
    assert [unit.outcome for unit in units.values()] == ["failed", "failed", "running"]
    assert units["Bearing1_4"].life_h == pytest.approx(40 / 3600)
    assert list(load("phm2012", tmp_path, **{"data.units": "2_1, bearing3_*"})) == [
        "Bearing2_1",
        "Bearing3_3",
    ]
    cut = load("phm2012", tmp_path, **{"eval.protocol": "challenge"})["Bearing1_4"]
    assert (cut.outcome, cut.life_h) == ("running", pytest.approx((20 + 339) / 3600))


def test_a_short_phm2012_file_does_not_shift_the_others(tmp_path):
    signals = write_phm(tmp_path / "Bearing1_1", 6)
    short, long = tmp_path / "Bearing1_1/acc_00002.csv", tmp_path / "Bearing1_1/acc_00004.csv"
    lines = short.read_text().splitlines(keepends=True)
    short.write_text("".join(lines[:-100]))
    long.write_text(long.read_text() + "".join(lines[-100:]))
    unit = load("phm2012", tmp_path)["Bearing1_1"]
    assert [(f.file, f.kind) for f in unit.findings] == [("acc_00002.csv", "short")]
    np.testing.assert_array_equal(unit.signals[2:], signals[2:])


def test_xjtu_sy_layout(tmp_path):
    signals = noise(11, 100, 2)
    for path in ("37.5Hz11kN/Bearing2_5", "Bearing3_1"):
        (tmp_path / path).mkdir(parents=True)
        for number, signal in enumerate(signals, 1):
            header = "Horizontal_vibration_signals,Vertical_vibration_signals"
            np.savetxt(
                tmp_path / path / f"{number}.csv",
                signal,
                delimiter=",",
                newline="\r\n",
                header=header,
                comments="",
            )
    units = load("xjtu_sy", tmp_path)
    assert [unit.condition for unit in units.values()] == ["37.5Hz11kN", "40Hz10kN"]
    np.testing.assert_array_equal(units["Bearing3_1"].signals, signals.swapaxes(1, 2))
    assert units["Bearing3_1"].life_h == pytest.approx(10 / 60)
    assert [unit.machine.speed_rpm for unit in units.values()] == [2250, 2400]


def test_ims_layout(tmp_path):
    for path, day, columns in (
        ("1st_test", "2003.10.22", 8),
        ("3rd_test/4th_test/txt", "2004.03.04", 4),
    ):
        (tmp_path / path).mkdir(parents=True)
        for minute in (10, 20):
            np.savetxt(
                tmp_path / path / f"{day}.12.{minute}.24",
                noise(20_480, columns, seed=minute),
                "%.3f",
                "\t",
            )
    units = load("ims", tmp_path)
    assert [name for name, unit in units.items() if unit.failed] == [
        "test1_bearing3",
        "test1_bearing4",
        "test3_bearing3",
    ]
    assert {unit.rig_run for unit in units.values()} == {"test1", "test3"}
    np.testing.assert_allclose(
        units["test1_bearing3"].signals[1, 0], noise(20_480, 8, seed=20)[:, 4], atol=6e-4
    )
    np.testing.assert_allclose(units["test3_bearing3"].age_h, [0, 1 / 6])
    assert units["test3_bearing3"].time_s[0] == np.datetime64("2004-03-04T12:10:24").astype(int)
    assert units["test3_bearing3"].machine.speed_rpm == 2000


def named(units, kind):
    return {f.file for unit in units.values() for f in unit.findings if f.kind == kind}


@pytest.mark.real_data
def test_the_audit_finds_the_known_faults_of_phm2012(real_data):
    units = load("phm2012", real_data / "phm2012", **{"data.units": "1_1,2_1"})
    assert named(units, "clock") == {"acc_02121.csv", "acc_02122.csv"}
    assert named(units, "stopped") == {"acc_00013.csv"}


@pytest.mark.real_data
def test_the_audit_finds_where_the_ims_rig_had_stopped(real_data):
    units = load("ims", real_data / "ims", **{"data.units": "test2_*"})
    assert named(units, "stopped") == {"2004.02.19.06.12.39", "2004.02.19.06.22.39"}
    assert units["test2_bearing1"].life_h == pytest.approx(163.5)


@pytest.mark.real_data
def test_the_general_reader_agrees_on_phm2012(real_data):
    path = real_data / "phm2012/Full_Test_Set/Bearing1_4/acc_00007.csv"
    np.testing.assert_array_equal(
        read_snapshot(path).signal, np.loadtxt(path, np.float32, delimiter=";")[:, 4:].T
    )


@pytest.mark.real_data
def test_the_challenge_and_prediction_on_real_bearings(real_data, tmp_path, capsys):
    settings = {
        "data.root": real_data / "phm2012",
        "data.units": "2_2,3_1,2_7",
        "eval.protocol": "challenge",
    }
    assert launch("--config=configs/phm2012.py", f"--workdir={tmp_path}", *flags(settings)) == 0
    assert "on 1 of the 11" in capsys.readouterr().out
    last = read_csv(tmp_path / "predictions.csv").filter(model="survival").row(-1, named=True)
    assert last["true_rul_h"] == pytest.approx(580 / 3600, abs=1e-6)
    answers = results.read_json(tmp_path / "metrics.json")["challenge"]["models"]["survival"][
        "answers_s"
    ]
    assert answers == {"Bearing2_7": pytest.approx(last["rul_h"] * 3600, abs=0.01)}
    bearing = real_data / "phm2012/Test_set/Bearing2_7"
    assert (
        launch(
            "predict", f"--workdir={tmp_path}", f"--input={bearing}", f"--output={tmp_path}/out.csv"
        )
        == 0
    )
    assert len(read_csv(tmp_path / "out.csv")) == 172
