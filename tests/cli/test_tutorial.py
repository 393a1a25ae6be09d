"""The tutorial's commands."""

import re
import shlex
import subprocess

from helpers import LAUNCH, ROOT


def test_the_tutorial_runs_as_written(tmp_path):
    text = (ROOT / "docs/tutorial.md").read_text("utf-8")
    *commands, last = re.findall(
        r"^rul-jax (.*)", "".join(re.findall(r"```sh\n(.*?)```", text, re.DOTALL)), re.MULTILINE
    )
    assert len(commands) >= 4
    for command in commands:
        subprocess.run([*LAUNCH, *shlex.split(command)], cwd=tmp_path, check=True)
    with subprocess.Popen(
        [*LAUNCH, *shlex.split(last)], cwd=tmp_path, stdout=subprocess.PIPE, text=True
    ) as process:
        assert " h left, most likely " in process.stdout.readline()
        process.terminate()
        process.communicate()
    assert process.returncode == 0
