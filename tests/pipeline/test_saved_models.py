"""Models and runs of every released format must load and predict as they did.

The fixtures are tiny, and were fitted on simulated pumps. Never regenerate them.
"""

import shutil

import numpy as np
import pytest
from helpers import ROOT, flags, launch, read_csv
from polars.testing import assert_frame_equal

from rul_jax import api
from rul_jax.training import loop

FORMAT_1, FORMAT_2 = (ROOT / f"tests/fixtures/format-{version}" for version in (1, 2))


@pytest.mark.parametrize("name", ["survival", "bilstm"])
def test_format_1(name):
    signals = np.load(FORMAT_1 / "simulated-pump.npy")
    unit = api.Unit("pump", signals, 60 * np.arange(len(signals)), 12_000, "running")
    expected = read_csv(FORMAT_1 / name / "expected.csv").drop("state")  # States have new rules.
    table = api.predict(api.load(FORMAT_1 / name), unit).select(expected.columns)
    assert_frame_equal(table, expected, rel_tol=1e-3, abs_tol=1e-4)


def unit_of_format_2(name, rows=slice(None), outcome="running"):
    signals = np.load(FORMAT_1 / "simulated-pump.npy")[rows]
    age_h = 60 * np.arange(len(signals))
    if name != "trends":
        return api.Unit("pump", signals, age_h, 12_000, outcome, simulated=True)
    load = 1 + np.arange(len(signals)) % 3 / 10
    columns = {"readings": {"rms": signals[:, 0].std(-1) * load}, "covariates": {"load": load}}
    return api.Unit("pump", None, age_h, 0, outcome, simulated=True, **columns)


@pytest.mark.parametrize("name", ["survival", "bilstm", "trends"])
def test_format_2(name):
    expected = read_csv(FORMAT_2 / name / "expected.csv")
    table = api.predict(api.load(FORMAT_2 / name), unit_of_format_2(name)).select(expected.columns)
    assert_frame_equal(table, expected, rel_tol=1e-3, abs_tol=1e-4)


def write_rig(root):
    signals = np.load(FORMAT_1 / "simulated-pump.npy")
    for name, rows in (("a", signals), ("b", signals[::2]), ("c", 2 * signals[3:])):
        (root / name).mkdir(parents=True)
        for number, signal in enumerate(rows):
            np.save(root / name / f"{number}.npy", signal)
    (root / "units.csv").write_text("unit,outcome\na,failed\nb,failed\nc,running\n")
    (root / "SIMULATED.txt").touch()


RUN = {
    "data.root": "rig",
    "data.period_s": 216_000,
    "data.sample_rate_hz": 12_000,
    "model.inner_folds": 1,
    "model.survival.train.steps": 50,
    "eval.protocol": "none",
}


def test_a_run_of_format_1_resumes_without_training_again(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(loop, "train", None)
    write_rig(tmp_path / "rig")
    shutil.copytree(FORMAT_1 / "run", "run")
    assert launch("inspect", "--workdir=run") == 0
    assert launch("--config=configs/custom.py", "--workdir=run", *flags(RUN)) == 0
    tables = [read_csv(run / "run/predictions.csv") for run in (tmp_path, FORMAT_1)]
    assert_frame_equal(*tables, rel_tol=1e-3, abs_tol=1e-4)
