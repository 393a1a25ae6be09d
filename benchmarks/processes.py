"""Time a command in one process on one core, and in two such processes. Linux only.

    python benchmarks/processes.py [-- COMMAND]

The default command is the main job. Every process has an empty cache and folder of its own, as on
machines that share no disk.
"""

import functools
import os
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from absl import app

_LAUNCH = Path(__file__).resolve().parents[1] / "launch.py"


def _seconds(words: list[str], count: int) -> float:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        cluster = [f"--coordinator=127.0.0.1:{probe.getsockname()[1]}", f"--processes={count}"]
    with tempfile.TemporaryDirectory() as scratch:
        started, running = time.perf_counter(), []
        for number, core in enumerate(sorted(os.sched_getaffinity(0))[:count]):
            own = [*cluster, f"--process_id={number}"] if count > 1 else []
            process = subprocess.Popen(
                [sys.executable, _LAUNCH, *words, f"--workdir={scratch}/run{number}", *own],
                env=os.environ | {"RUL_JAX_CACHE": f"{scratch}/cache{number}"},
                stdout=subprocess.DEVNULL,
                preexec_fn=functools.partial(os.sched_setaffinity, 0, [core]),
            )
            running.append(process)
        statuses = [process.wait() for process in running]
        if any(statuses):
            sys.exit("The command failed.")
        return time.perf_counter() - started


def main(argv: list[str]) -> None:
    two_s, one_s = (_seconds(argv[1:] or ["--config=configs/pump.py"], count) for count in (2, 1))
    print(f"one process {one_s:.1f} s, two {two_s:.1f} s: {one_s / two_s:.2f} times as fast")


if __name__ == "__main__":
    app.run(main)
