"""absl's and ml_collections' habits on the command line."""

import json

import numpy as np
import pytest
from absl import logging
from helpers import launch

from rul_jax.cli import arguments
from rul_jax.config import SETTINGS, flatten

SMALL = "--config.data.simulator.samples=480 --config.data.window=240 --config.data.period_s=72000"
CHECK = ["check", "--config=configs/pump.py", *SMALL.split()]


def overrides(*words):
    return arguments.parse(["--config=x.py", *words]).overrides()


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        ("--config.seed 3", {"seed": "3"}),
        ("-config.seed=-3", {"seed": "-3"}),
        ("--config.seed -3 --workdir w", {"seed": "-3"}),
        ("--config.data.units=1_1,a=b", {"data.units": "1_1,a=b"}),
        ("--config.health.dcae.pools=2,3 --config.health.dcae.pools=4", {"health.dcae.pools": "4"}),
        ("--noconfig.eval.final_fit", {"eval.final_fit": "False"}),
        ("--config.eval.final_fit false", {"eval.final_fit": "False"}),
        ("--config.eval.final_fit --workdir w", {"eval.final_fit": "True"}),
    ],
)
def test_spellings_of_an_override(words, expected):
    assert overrides(*words.split()) == expected


@pytest.mark.parametrize("start", ["", "\ufeff", "\ufeff# The rig\r\n"])
def test_a_flag_file_holds_the_config_and_overrides(start, tmp_path, capsys):
    lines = ["--config.data.simulator.pumps=2", "  # two", "", "--config configs/pump.py"]
    (path := tmp_path / "flags").write_bytes((start + "\r\n".join(lines + SMALL.split())).encode())
    assert launch("check", f"--flagfile={path}", "--json") == 0
    assert len(json.loads(capsys.readouterr().out)["units"]) == 2
    assert launch("check", "--flagfile", path, "--config.data.simulator.pumps=3", "--json") == 0
    assert len(json.loads(capsys.readouterr().out)["units"]) == 3


def test_a_missing_or_binary_flag_file_is_named(tmp_path, capsys):
    assert launch("check", f"--flagfile={tmp_path}/absent") == 2
    assert "absent" in capsys.readouterr().err
    (tmp_path / "wide").write_text("--json", "utf-16")
    assert launch("check", f"--flagfile={tmp_path}/wide") == 2
    assert "UTF-8" in capsys.readouterr().err


def test_one_call_leaves_nothing_to_the_next(capsys):
    assert launch(*CHECK, "--json", "--nojson", "--verbosity=1", "--alsologtostderr") == 0
    assert capsys.readouterr().out.startswith("4 simulated units")
    assert logging.get_verbosity() == 1
    assert launch("check") == 2
    assert logging.get_verbosity() == 0


def test_helpfull_lists_every_setting(capsys):
    assert launch("--helpfull") == 0
    text = " ".join(capsys.readouterr().out.split())
    assert all(f"--config.{name}=" in text for name in flatten(SETTINGS))
    assert f"--config.seed=0 {SETTINGS['seed'].help} From 0 to 4,294,967,295." in text


def test_check_fails_on_nothing_usable_and_prints_no_control_character(tmp_path, capsys):
    (folder := tmp_path / "pump\x1b[2J\x07").mkdir()
    for day in range(1, 4):
        np.savez(folder / f"2026-01-0{day}_00-00.npz", data=np.zeros(512), fs=1000)
    assert launch("check", "--config=configs/custom.py", f"--config.data.root={tmp_path}") == 2
    shown = "".join(capsys.readouterr())
    assert r"pump\x1b[2J\x07" in shown
    assert not {"\x1b", "\x07"} & set(shown)
