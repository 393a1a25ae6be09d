"""Two processes on loopback, with one device each."""

import os
import signal
import socket
import subprocess

import pytest
from helpers import LAUNCH, PUMP, TINY, flags, launch, read_csv, wait_for
from polars.testing import assert_frame_equal

ONE_CPU = {"JAX_PLATFORMS": "cpu", "JAX_NUM_CPU_DEVICES": "1"}
STUDY = """
from ml_collections import ConfigDict

def get_config():
    study = dict(title="Seeds", base="configs/pump.py", seeds="0,1,2", metrics="mae_h")
    return ConfigDict(study | dict(overrides="model.name=age_only", variants=[("rms", "health.name=rms")]))
"""


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def by_flags(number, port):
    return [f"--coordinator=127.0.0.1:{port}", "--processes=2", f"--process_id={number}"], {}


def by_slurm(number, port):
    return ["--scheduler=slurm"], {
        "SLURM_JOB_ID": "1",
        "SLURM_STEP_NODELIST": "127.0.0.1",
        "SLURM_NTASKS": "2",
        "SLURM_PROCID": str(number),
        "SLURM_LOCALID": str(number),
        "JAX_COORDINATOR_PORT": str(port),
        "JAX_COORDINATOR_BIND_ADDRESS": f"127.0.0.1:{port}",
    }


@pytest.fixture
def start_pair(tmp_path):
    """Each process has a working folder of its own, as on machines that share no disk."""
    started = []

    def start(introduce, second_also=(), command=PUMP):
        port = free_port()
        for number in range(2):
            words, environment = introduce(number, port)
            (tmp_path / str(number)).mkdir(exist_ok=True)
            process = subprocess.Popen(
                [*LAUNCH, *command, f"--workdir=run{number or ''}", *words, *second_also * number],
                cwd=tmp_path / str(number),
                env=os.environ | ONE_CPU | environment,
                stderr=subprocess.PIPE,
                text=True,
            )
            started.append(process)
        return started[-2:]

    yield start
    for process in started:
        process.kill()
        process.communicate()


def endings(pair):
    errors = [process.communicate(timeout=200)[1] for process in pair]
    return [process.returncode for process in pair], errors


def test_two_processes_stop_together_resume_and_equal_one(start_pair, pump_run, tmp_path):
    leader, other = start_pair(by_flags)
    wait_for(tmp_path / "0/run/checkpoints/fold-02/health", leader)
    other.send_signal(signal.SIGTERM)
    statuses, errors = endings([leader, other])
    assert statuses == [1, 1], "\n".join(errors)
    assert "Another process of this run has stopped" in errors[0]
    assert "Traceback" not in "".join(errors)

    statuses, errors = endings(start_pair(by_slurm))
    assert statuses == [0, 0], errors
    assert_frame_equal(
        read_csv(tmp_path / "0/run/predictions.csv"),
        read_csv(pump_run / "predictions.csv"),
        rel_tol=1e-3,
        abs_tol=1e-4,
    )
    assert (tmp_path / "0/run/report.html").exists()
    assert not list((tmp_path / "1").iterdir())
    for kept in ("checkpoints/*/*", "tensorboard/*/*"):  # Also of the other process's folds.
        assert names(tmp_path / "0/run", kept) == names(pump_run, kept)


def names(folder, pattern):
    return sorted(path.relative_to(folder) for path in folder.glob(pattern))


def test_a_study_over_two_processes_equals_one(start_pair, tmp_path):
    study = tmp_path / "study.py"
    study.write_text(STUDY)
    command = ["study", f"--config={study}", *flags(TINY | {"eval.max_folds": 2})]
    statuses, errors = endings(start_pair(by_flags, command=command))
    assert statuses == [0, 0], errors
    assert launch(*command, f"--workdir={tmp_path / 'one'}") == 0
    (shared,), (alone,) = (tmp_path.glob(f"{run}/study-*/table.csv") for run in ("0/run", "one"))
    assert_frame_equal(read_csv(shared), read_csv(alone), rel_tol=1e-3)
    assert len(names(tmp_path / "0/run", "runs/*/metrics.json")) == 3
    assert not list((tmp_path / "1").iterdir())


@pytest.mark.parametrize(
    ("flag", "message"),
    [
        ("--config.seed=1", "Processes 0 and 1 differ"),
        ("--config.data.units=pump9", "In process 1: Unknown unit"),
    ],
)
def test_a_fault_in_one_process_is_reported_by_all(start_pair, flag, message):
    statuses, errors = endings(start_pair(by_flags, (flag,)))
    assert statuses == [2, 2]
    assert all(message in error for error in errors)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("--processes=2", "Give --scheduler, or"),
        ("--coordinator=127.0.0.1 --processes=2 --process_id=0", "must be HOST:PORT"),
        ("--coordinator=127.0.0.1:9 --processes=2 --process_id=2", "below --processes"),
    ],
)
def test_mistakes(words, message, capsys):
    assert launch(*PUMP, *words.split()) == 2
    assert message in capsys.readouterr().err
