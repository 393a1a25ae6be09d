"""Kills, damage, and run folders that must be refused."""

import json
import os
import shutil
import signal
import subprocess
import sys
import time

import numpy as np
import pytest
from helpers import LAUNCH, PUMP, ROOT, TINY, flags, launch, wait_for

from rul_jax.data.sources import example_rig, pump_simulator
from rul_jax.system import files
from rul_jax.training import checkpoints, loop


@pytest.fixture
def run_copy(pump_run, tmp_path):
    return shutil.copytree(pump_run, tmp_path / "run")


def assert_finishes_like(folder, unbroken):
    assert launch(*PUMP, f"--workdir={folder}") == 0
    assert (folder / "predictions.csv").read_bytes() == (unbroken / "predictions.csv").read_bytes()


def test_a_finished_run_trains_nothing_again(run_copy, pump_run, monkeypatch):
    trained, real = [], loop.train
    monkeypatch.setattr(loop, "train", lambda *a, **k: trained.append(a[4].name) or real(*a, **k))
    assert_finishes_like(run_copy, pump_run)
    assert all("no_signal" in name for name in trained)  # A baseline is not saved.


def start(*words, before=(), **environment):
    return subprocess.Popen(
        [*before, *LAUNCH, *map(str, words)],
        env=os.environ | {name: str(value) for name, value in environment.items()},
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        text=True,
    )


def ending(process):
    error = process.communicate(timeout=300)[1]
    assert "Traceback" not in error
    return process.returncode, error


# Saving at every step makes a kill likely to strike a training that has a checkpoint.
SAVING_OFTEN = "from rul_jax import cli; from rul_jax.training import loop; loop.SAVE_EVERY_S = 0; exit(cli.main())"


def test_kills_at_random_moments_change_no_prediction(rig, tmp_path, request):
    """Each run starts from an empty cache, and is killed and resumed until it finishes."""
    settings = {name: value for name, value in TINY.items() if "simulator" not in name}
    settings |= {"data.root": rig, "model.name": "bilstm", "eval.max_folds": 2}

    def run(name, limit_s=None):
        words = ["--config=configs/custom.py", f"--workdir={tmp_path / name}", *flags(settings)]
        environment = os.environ | {"RUL_JAX_CACHE": str(tmp_path / f"{name}-cache")}
        try:
            command = [sys.executable, "-c", SAVING_OFTEN, *words]
            subprocess.run(command, cwd=ROOT, env=environment, timeout=limit_s, check=True)
        except subprocess.TimeoutExpired:  # The child has had a SIGKILL.
            return None
        return (tmp_path / name / "predictions.csv").read_bytes()

    started = time.monotonic()
    unbroken, whole_s = run("unbroken"), time.monotonic() - started
    rng, kills_left, number = np.random.default_rng(0), request.config.getoption("kills"), 0
    while kills_left:
        number += 1
        while not (
            ended := run(str(number), whole_s * rng.uniform(0.05, 0.6) if kills_left else None)
        ):
            kills_left -= 1
        assert ended == unbroken


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_stops_cleanly_and_the_run_resumes(pump_run, tmp_path, stop):
    process = start(*PUMP, f"--workdir={tmp_path}")
    wait_for(tmp_path / "checkpoints/fold-02/health", process)
    process.send_signal(stop)
    status, error = ending(process)
    assert (status, error.splitlines()[-1][:8]) == (1, "Stopped.")
    assert_finishes_like(tmp_path, pump_run)


def test_a_run_from_two_devices_resumes_on_one(run_copy):
    kept = (run_copy / "checkpoints/fold-01/health/_CHECKPOINT_METADATA").read_bytes()
    shutil.rmtree(run_copy / "checkpoints/fold-01/forecast")
    assert ending(start(*PUMP, f"--workdir={run_copy}", JAX_NUM_CPU_DEVICES=1))[0] == 0
    assert (run_copy / "checkpoints/fold-01/health/_CHECKPOINT_METADATA").read_bytes() == kept
    assert (run_copy / "checkpoints/fold-01/forecast").exists()


def test_a_stopped_simulation_is_finished_by_the_same_command_only(tmp_path, monkeypatch):
    command = ["simulate", f"--output={tmp_path}", *flags(TINY)]
    with monkeypatch.context() as patch:
        patch.setattr(example_rig, "_write_log", lambda *_: signal.raise_signal(signal.SIGINT))
        assert launch(*command) == 1
    assert launch(*command, "--config.seed=1") == 2
    assert launch(*command) == 0
    assert len(list(tmp_path.glob("pump*/log.csv"))) == 6
    assert launch(*command) == 2


def cut_off(folder):
    for path in folder.rglob("*"):
        if path.is_file() and path.parent.name == "d":
            path.write_bytes(path.read_bytes()[:20])


def test_damaged_stages_and_compiled_programs_are_computed_again(run_copy, pump_run, tmp_path):
    cut_off(run_copy / "checkpoints/fold-01/health")
    cut_off(run_copy / "checkpoints/model")
    (run_copy / "checkpoints/fold-02/member-1/_CHECKPOINT_METADATA").write_text("{")
    (run_copy / "predictions.csv").write_text("model,un")
    cache = tmp_path / "cache"
    assert ending(start(*PUMP, f"--workdir={run_copy}", RUL_JAX_CACHE=cache))[0] == 0
    for path in (cache / "compiled").glob("*-cache"):
        os.truncate(path, 50)
    status, error = ending(start(*PUMP, f"--workdir={run_copy}", RUL_JAX_CACHE=cache))
    assert (status, "Warning" in error, "damaged" in error) == (0, False, False)
    assert (run_copy / "predictions.csv").read_bytes() == (
        pump_run / "predictions.csv"
    ).read_bytes()


@pytest.mark.parametrize("content", ["", '{"units', "[1]"])
@pytest.mark.parametrize("name", ["config.json", "audit.json"])
def test_a_damaged_record_of_the_run_is_named(run_copy, name, content, capsys):
    (run_copy / name).write_text(content)
    assert launch(*PUMP, f"--workdir={run_copy}") == 2
    assert f"{name} is damaged" in capsys.readouterr().err


@pytest.mark.parametrize("name", ["run [1]", "a*?", "a\\b", "pump #3 é", "gs:/b"])
def test_a_checkpoint_loads_whatever_its_folder_is_called(tmp_path, name):
    for value in (1.0, 2.0):
        checkpoints.save(tmp_path / name / "model", {"a": np.array([value])})
        assert checkpoints.load(tmp_path / name / "model")[0]["a"] == value
    assert checkpoints.find(tmp_path) == [tmp_path / name / "model"]


def test_loading_runs_nothing_that_a_model_names(run_copy, rig, tmp_path, monkeypatch):
    (tmp_path / "planted.py").write_text("Handler = METHOD = None")
    monkeypatch.syspath_prepend(tmp_path)
    marker = run_copy / "checkpoints/model/_CHECKPOINT_METADATA"
    original = marker.read_text()
    handler = json.loads(original)["item_handlers"]
    for old, new in (
        (handler, "planted.Handler"),
        ('"name": "bilstm"', '"name": "planted:METHOD"'),
    ):
        assert old in original
        marker.write_text(original.replace(old, new))
        assert launch("inspect", f"--workdir={run_copy}") in (0, 2)
        assert launch("predict", f"--workdir={run_copy}", f"--input={rig / 'pump5'}") in (0, 2)
    assert "planted" not in sys.modules


def test_a_damaged_or_newer_model_is_refused_by_name(run_copy, rig, capsys):
    cut_off(run_copy / "checkpoints/model")
    assert launch("predict", f"--workdir={run_copy}", f"--input={rig}") == 2
    assert "is damaged" in capsys.readouterr().err
    checkpoints.save(run_copy / "checkpoints/model", {"a": np.ones(1)}, {"format_version": 99})
    assert launch("predict", f"--workdir={run_copy}", f"--input={rig}") == 2
    assert "format version 99" in capsys.readouterr().err


@pytest.mark.skipif(not shutil.which("prlimit"), reason="needs prlimit")
@pytest.mark.parametrize("lost", ["checkpoints/fold-02/health", "report.html"])
def test_a_failing_write_stops_with_the_cause_and_loses_nothing(run_copy, pump_run, lost):
    """A cap on file size makes writes fail half way, as a full disk does."""
    shutil.move(run_copy / lost, run_copy.parent / "lost")
    shutil.rmtree(
        run_copy / "tensorboard/fold-02"
    )  # A stage that trains again replaces its losses.
    before = {path: path.read_bytes() for path in run_copy.rglob("*") if path.is_file()}
    status, error = ending(
        start(*PUMP, f"--workdir={run_copy}", before=["prlimit", "--fsize=20000"])
    )
    assert status == 1
    assert f"File too large: {run_copy}" in error
    assert all(path.read_bytes() == content for path, content in before.items())
    assert_finishes_like(run_copy, pump_run)


def test_a_cache_without_room_is_named_before_any_work(tmp_path, monkeypatch, capsys):
    usage = shutil.disk_usage(tmp_path)._replace(free=1000)
    monkeypatch.setenv("RUL_JAX_CACHE", str(tmp_path))
    monkeypatch.setattr(shutil, "disk_usage", lambda path: usage)
    monkeypatch.setattr(pump_simulator, "record", None)
    assert launch("check", *PUMP) == 1
    assert "No space for a unit" in capsys.readouterr().err


@pytest.mark.skipif(not shutil.which("setpriv"), reason="needs setpriv")
@pytest.mark.parametrize("locked", ["run", "cache"])
def test_an_unwritable_folder_is_named(tmp_path, locked):
    (tmp_path / locked).mkdir(mode=0o555)
    # Root must give up its right to ignore permissions.
    before = ["setpriv", "--bounding-set=-dac_override"] if os.geteuid() == 0 else []
    workdir = f"--workdir={tmp_path / 'run'}"
    status, error = ending(start(*PUMP, workdir, before=before, RUL_JAX_CACHE=tmp_path / "cache"))
    assert status == 2
    assert f"Permission denied: {tmp_path / locked}" in error


def test_two_runs_fill_one_cache_at_the_same_time(rig, rig_run, tmp_path):
    settings = flags({"data.root": rig, "model.inner_folds": 2, "eval.max_folds": 2})
    words, cache = ["--config=configs/custom.py", *settings], tmp_path / "cache"
    pair = [start(*words, f"--workdir={tmp_path / name}", RUL_JAX_CACHE=cache) for name in "ab"]
    assert [ending(process)[0] for process in pair] == [0, 0]
    results = {
        (run / "predictions.csv").read_bytes() for run in (tmp_path / "a", tmp_path / "b", rig_run)
    }
    assert len(results) == 1


def test_a_workdir_with_another_run_or_in_use_is_refused(run_copy, tmp_path, capsys):
    assert launch(*PUMP, f"--workdir={run_copy}", "--config.seed=1") == 2
    assert "seed is 0 there and 1 here" in capsys.readouterr().err
    with files.exclusive(run_copy):
        assert launch(*PUMP, f"--workdir={run_copy}") == 2
    assert "Another process" in capsys.readouterr().err
    (tmp_path / "predictions.csv").write_text("mine")
    assert launch(*PUMP, f"--workdir={tmp_path}") == 2
    assert (tmp_path / "predictions.csv").read_text() == "mine"


def test_a_workdir_with_other_data_is_refused(rig_run, rig_copy, capsys):
    min((rig_copy / "pump2").iterdir()).unlink()
    settings = flags({"data.root": rig_copy, "model.inner_folds": 2, "eval.max_folds": 2})
    assert launch("--config=configs/custom.py", f"--workdir={rig_run}", *settings) == 2
    assert "pump2 has changed" in capsys.readouterr().err
