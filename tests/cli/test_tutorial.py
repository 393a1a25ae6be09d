"""The tutorial's commands, and what it says of them."""

import re
import shlex
import subprocess

from helpers import LAUNCH, ROOT, launch, read_csv, wait_for


def test_the_tutorial_runs_as_written(tmp_path, monkeypatch):
    text = (ROOT / "docs/tutorial.md").read_text("utf-8")
    lines = "".join(re.findall(r"```sh\n(.*?)```", text, re.DOTALL)).splitlines()
    *commands, monitor = (shlex.split(line.removeprefix("rul-jax ")) for line in lines)
    monkeypatch.chdir(tmp_path)
    pages = []
    for command in commands:
        assert launch(*command) == 0
        if "--output=pump5.csv" in command:
            pages.append((tmp_path / "pump5.html").read_text("utf-8"))
    untrained, with_life, with_limit = pages
    assert "Very roughly" in untrained
    assert "Very roughly" not in with_life
    assert "reaches its limit of 8" in with_limit
    assert read_csv(tmp_path / "pump5.fleet.csv")["fault"].to_list() == ["gear"]
    assert "Of 5 failures" in (tmp_path / "runs/rig/report.html").read_text("utf-8")

    with subprocess.Popen([*LAUNCH, *monitor], stdout=subprocess.PIPE, text=True) as process:
        next(line for line in process.stdout if line.startswith("In all"))
        wait_for(tmp_path / "live.html", process)
        process.terminate()
        process.communicate()
    assert process.returncode == 0
    assert read_csv(tmp_path / "live.fleet.csv")["silent"].to_list() == [True] * 6
