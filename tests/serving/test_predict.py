"""predict and monitor on a user's folders."""

import datetime
import json
import os
import re
import shutil
import subprocess
import sys
import time

import hdf5storage
import nptdms
import numpy as np
import polars as pl
import pytest
import scipy.io
import scipy.signal
import soundfile
from helpers import LAUNCH, config_of, flags, launch, read_csv
from polars.testing import assert_frame_equal

from rul_jax.data.sources.fleet import load_fleet

NAMES, RATE = ("X", "Y", "Z"), 12_000


def predict(run, source, output, *words):
    assert (
        launch("predict", f"--workdir={run}", f"--input={source}", f"--output={output}", *words)
        == 0
    )
    return read_csv(output)


@pytest.fixture(scope="module")
def expected(rig, rig_run, tmp_path_factory):
    return predict(rig_run, rig / "pump1", tmp_path_factory.mktemp("out") / "out.csv")


def snapshots(folder):
    return sorted(folder.glob("2*.csv"))


def write_tdms(path, signal, time):
    properties = {"wf_increment": 1 / RATE, "wf_start_time": np.datetime64(time, "us")}
    with nptdms.TdmsWriter(path) as writer:
        channels = [
            nptdms.ChannelObject("rig", n, s, properties)
            for n, s in zip(NAMES, signal, strict=True)
        ]
        writer.write_segment([*channels, nptdms.ChannelObject("rig", "spare", np.zeros(0))])


def write_labview(path, signal, time):
    lines = [
        "LabVIEW Measurement\t", "Writer_Version\t2", "Reader_Version\t2", "Separator\tTab", "Decimal_Separator\t,",
        "Multi_Headings\tNo", "X_Columns\tOne",
        f"Date\t{time:%Y/%m/%d}", f"Time\t{time:%H:%M:%S},0", "***End_of_Header***\t", "\t",
        "Channels\t3\t\t\t", "Samples\t100\t100\t100\t", "Delta_X" + "\t8,333333E-5" * 3 + "\t",
        "***End_of_Header***\t\t\t\t",
        "X_Value\tX\tY\tZ\tComment",
        *("\t".join(map(str, [f"{i / RATE:.6f}", *row])).replace(".", ",") for i, row in enumerate(signal.T)),
    ]  # fmt: skip
    lines.insert(40, " ")
    path.write_text(" \r\n".join(lines) + "\r\n" * 3)


def by_name(signal):
    return dict(zip(NAMES, signal, strict=True))


WRITERS = {
    "{time:%Y%m%d_%H%M%S}.npy": lambda path, signal, _: np.save(path, signal.T),
    "{time:%d-%b-%Y %H.%M}.npz": lambda path, signal, _: np.savez(path, fs=RATE, **by_name(signal)),
    "{time:%Y.%m.%d.%H.%M.%S}": lambda path, signal, _: np.savetxt(path, signal.T, delimiter="\t"),
    "{time:%d.%m.%Y %H-%M}.parquet": lambda path, signal, _: pl.DataFrame(
        by_name(signal)
    ).write_parquet(path, metadata={"sample_rate": str(RATE)}),
    "{time:%Y-%m-%dT%H%M}.WAV": lambda path, signal, _: soundfile.write(
        path, signal.T, RATE, "FLOAT"
    ),
    "v5_{number}.mat": lambda path, signal, time: scipy.io.savemat(
        path, {"rec": {"data": signal.T, "Fs": RATE, "date": str(time)}}
    ),
    "v73_{time:%Y%m%d%H%M}.mat": lambda path, signal, _: hdf5storage.savemat(
        str(path), by_name(signal) | {"fs": float(RATE)}
    ),
    "run{number}.tdms": write_tdms,
    "run{number}.lvm": write_labview,
}


@pytest.mark.parametrize("name", WRITERS)
def test_every_format_gives_the_same_forecasts(name, rig, rig_run, expected, tmp_path):
    unit = load_fleet(config_of("custom", {"data.root": rig, "data.units": "pump1"}))[0]
    (folder := tmp_path / "pump1").mkdir()
    shutil.copy(rig / "units.csv", tmp_path)
    for number, (signal, age_h) in enumerate(zip(unit.signals, unit.age_h, strict=True)):
        time = datetime.datetime.fromisoformat(expected["time"][0]) + datetime.timedelta(
            hours=age_h
        )
        WRITERS[name](folder / name.format(time=time, number=number), np.array(signal), time)
    before = sorted(folder.iterdir())
    rate = flags({"data.sample_rate_hz": RATE}) if name.endswith(("npy", "}")) else []
    assert_frame_equal(
        predict(rig_run, folder, tmp_path / "out.csv", *rate).drop("file"), expected.drop("file")
    )
    assert sorted(folder.iterdir()) == before


def test_removing_later_files_leaves_earlier_forecasts_unchanged(
    rig_copy, rig_run, expected, tmp_path
):
    for path in snapshots(rig_copy / "pump1")[25:]:
        path.unlink()
    table = predict(rig_run, rig_copy, tmp_path / "out.csv")
    assert table["unit"].n_unique() == 5
    assert table.filter(unit="pump1").rows() == expected[:25].rows()


def test_a_stopped_rig_keeps_the_last_forecast_and_never_reads_as_healthy(
    rig_copy, rig_run, tmp_path
):
    clean = predict(rig_run, rig_copy / "pump5", tmp_path / "out.csv")
    first, *_, last = snapshots(rig_copy / "pump5")
    for path in (first, last):
        pl.read_csv(path).with_columns(pl.col(NAMES) / 100).write_csv(path)
    table = predict(rig_run, rig_copy / "pump5", tmp_path / "out.csv")
    assert table["state"][0] == "unknown"
    sound = clean["state"].is_in(["healthy", "unknown"])
    assert set(table["state"].filter(sound)) == {"healthy", "unknown"}
    assert table["state"][-1] != "healthy"
    assert table["rul_h"][-1] == table["rul_h"][-2]
    assert "stopped" in table["note"][-1]


@pytest.mark.parametrize("command", [["predict"], ["monitor", "--once"]])
@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda t: t.rename({"Z": "W"}), "channels are X, Y, W, not X, Y, Z"),
    ],
)
def test_input_that_does_not_match_is_refused_by_name(
    rig_copy, rig_run, tmp_path, command, change, message, capsys
):
    for path in snapshots(rig_copy / "pump1"):
        change(pl.read_csv(path)).write_csv(path)
    assert (
        launch(
            *command,
            f"--workdir={rig_run}",
            f"--input={rig_copy}/pump1",
            f"--output={tmp_path}/out.csv",
        )
        == 2
    )
    assert message in capsys.readouterr().err


@pytest.mark.parametrize("command", [["predict"], ["monitor", "--once"]])
def test_half_the_sample_rate_is_taken_with_a_note(rig_copy, rig_run, expected, tmp_path, command):
    for path in snapshots(rig_copy / "pump1"):
        table = pl.read_csv(path)
        halved = scipy.signal.resample_poly(table.select(NAMES).to_numpy(), 1, 2)
        table[::2].with_columns(**by_name(halved.T)).write_csv(path)
    words = [f"--workdir={rig_run}", f"--input={rig_copy}/pump1", f"--output={tmp_path}/out.csv"]
    assert launch(*command, *words) == 0
    table = read_csv(tmp_path / "out.csv")
    assert "sampled at 6000 Hz" in table["note"][-1]
    assert table["age_h"].equals(expected["age_h"])
    assert table["state"][-1] in ("degrading", "replace")


def test_a_users_file_is_never_overwritten(rig_copy, rig_run):
    before = (rig_copy / "units.csv").read_bytes()
    assert (
        launch(
            "predict",
            f"--workdir={rig_run}",
            f"--input={rig_copy}",
            f"--output={rig_copy}/units.csv",
        )
        == 2
    )
    assert (rig_copy / "units.csv").read_bytes() == before


def test_forecasts_and_other_tables_among_the_units_are_not_units(rig_copy, rig_run, tmp_path):
    def predict(output):
        assert (
            launch("predict", f"--workdir={rig_run}", f"--input={rig_copy}", f"--output={output}")
            == 0
        )
        return output.read_bytes()

    before = predict(rig_copy / "forecasts/all.csv")
    np.savetxt(rig_copy / "calibration.csv", np.sin(np.arange(500)))
    assert predict(tmp_path / "again.csv") == before


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such names")
@pytest.mark.parametrize("command", [["predict"], ["monitor", "--once"]])
def test_names_that_are_not_utf8_are_spelled_out(rig, rig_run, tmp_path, command):
    unit = shutil.copytree(rig / "pump5", tmp_path / os.fsdecode(b"S\xfcd"))
    first = min(unit.iterdir())
    first.rename(first.with_stem(first.stem + os.fsdecode(b"\xe9")))
    words = [f"--workdir={rig_run}", f"--input={unit}", f"--output={tmp_path / 'out.csv'}"]
    assert launch(*command, *words) == 0
    row = read_csv(tmp_path / "out.csv").row(0, named=True)
    assert (row["unit"], row["file"]) == (r"S\xfcd", rf"{first.stem}\xe9.csv")


def test_a_units_name_stays_text(rig, rig_run, tmp_path):
    name = '=1+1 <img src=x onerror="alert(1)"> $\\x$'
    folder = shutil.copytree(rig / "pump1", tmp_path / name)
    assert predict(rig_run, folder, tmp_path / "out.csv")["unit"][0] == f"'{name}"
    page = (tmp_path / "out.html").read_text("utf-8")
    assert "<img src=x" not in page
    assert "&lt;img src=x" in page
    assert not re.search(r"(src|href)=\"(?!data:|#)", page)


def test_a_killed_monitor_loses_and_repeats_no_row(rig, rig_run, expected, tmp_path, capsys):
    (live := tmp_path / "pump1").mkdir()
    shutil.copy(rig / "units.csv", tmp_path)
    output, paths = tmp_path / "live.csv", snapshots(rig / "pump1")
    words = ["monitor", f"--workdir={rig_run}", f"--input={live}", f"--output={output}", "--json"]
    with subprocess.Popen([*LAUNCH, *words, "--poll_s=0.05"], stdout=subprocess.PIPE) as process:
        for path in paths[:10]:
            shutil.copy(path, live)
            assert json.loads(process.stdout.readline())["file"] == path.name
        for path in paths[10:]:
            shutil.copy(path, live)
            time.sleep(0.002)
        process.kill()
    output.write_bytes(output.read_bytes()[:-9])
    assert launch(*words, "--once") == 0
    assert_frame_equal(read_csv(output), expected)
