"""--on_change runs once per change, and no fault of the program stops the monitor."""

import json
import sys
import time

import psutil
import pytest

from benchmarks import plant
from rul_jax.errors import InputError
from rul_jax.serving.monitoring import hook

WEAR = plant.wear(80)
PROGRAM = """
import os, pathlib, sys, time
folder = pathlib.Path(sys.argv[1])
if (folder / "fail").exists():
    sys.exit(3)
if (folder / "hang").exists():
    (folder / "hang").write_text(str(os.getpid()))
    time.sleep(60)
with (folder / "calls").open("a") as file:
    file.write(sys.stdin.read())
"""


@pytest.fixture
def calls(site, tmp_path):
    site.command = [sys.executable, "-S", "-c", PROGRAM, str(tmp_path)]
    (path := tmp_path / "calls").touch()
    return lambda: [json.loads(line) for line in path.read_text().splitlines()]


def test_a_backlog_gives_one_call_for_each_unit_that_is_not_healthy(site, calls):
    site.write(range(80), "sound")
    site.write(range(80), "worn; echo $HOME", WEAR)
    fleet = site.once()
    site.once()
    assert calls() == [fleet["worn; echo $HOME"].plain() | {"silent_h": calls()[0]["silent_h"]}]
    assert calls()[0]["state"] == "replace"


def test_each_later_change_gives_one_call_across_restarts(site, calls):
    site.start = site.time(30)
    for hours in (range(50), range(50, 60), range(60, 80), ()):
        site.write(hours, levels=WEAR)
        site.once()
    spells = site.rows()["state"][49:].rle().struct.field("value").to_list()
    raised = [state for state in spells[1:] if state != "unknown"]
    assert [call["state"] for call in calls() if call["state"] != "unknown"] == raised
    assert raised == ["degrading", "replace"]


@pytest.mark.parametrize("fault", ["fail", "hang"])
def test_a_call_is_kept_until_the_program_succeeds(site, calls, fault, tmp_path, monkeypatch):
    monkeypatch.setattr(hook, "TIMEOUT_S", 1.0 if fault == "hang" else 30)
    site.write(range(80), levels=WEAR)
    (flag := tmp_path / fault).touch()
    site.once()
    assert (calls(), len(site.rows())) == ([], 80)
    assert not (flag.read_text() and psutil.pid_exists(int(flag.read_text())))
    flag.unlink()
    monkeypatch.undo()
    site.once()
    assert [call["state"] for call in calls()] == ["replace"]


def test_the_program_is_found_without_a_shell(tmp_path):
    (path := tmp_path / "tell me.sh").touch(0o755)
    assert hook.command_of(str(path)) == [str(path)]
    assert hook.command_of(f'"{path}" --to "day shift" $X') == [
        str(path),
        "--to",
        "day shift",
        "$X",
    ]
    with pytest.raises(InputError, match="'absent-program'"):
        hook.command_of("absent-program --now")


def test_a_running_monitor_goes_on_while_the_program_hangs_and_tries_again(
    site, calls, tmp_path, monkeypatch
):
    monkeypatch.setattr(hook, "FIRST_RETRY_S", 0.01)
    site.write(range(79), levels=WEAR)
    (flag := tmp_path / "hang").touch()
    with site.running() as look:
        while not flag.read_text():
            look()
        look(*site.write([79], levels=WEAR))
        assert (calls(), len(site.rows())) == ([], 80)
        program = psutil.Process(int(flag.read_text()))
        flag.unlink()
        program.kill()
        deadline_s = time.monotonic() + 30
        while not calls() and time.monotonic() < deadline_s:
            look()
    assert [call["state"] for call in calls()] == ["replace"]
