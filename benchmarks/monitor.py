"""Time the monitor, and soak it. The data is made up, and the built-in model answers.

    python -m benchmarks.monitor [--only=times|soak] [--scratch=FOLDER]

A new file's time is that of the look that reads it, with its row, the ledger and the fleet's table
written. The page is drawn apart from that, and timed by itself.
"""

import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from absl import app, flags

from benchmarks import plant, soak
from rul_jax.report import fleet_page
from rul_jax.serving import models, outputs
from rul_jax.serving.monitoring import loop

_ONLY = flags.DEFINE_list("only", ["times", "soak"], "The parts to run.")
_SCRATCH = flags.DEFINE_string("scratch", None, "Where the files go.")
_SIZES = flags.DEFINE_list(
    "sizes", ["1x20", "1x20000", "500x40"], "Units x files of each, to time."
)
_UNITS = flags.DEFINE_integer("units", 100, "Of the soak.")
_HOURS = flags.DEFINE_integer("hours", 400, "Of the soak.")
_KILLS = flags.DEFINE_integer("kills", 10, "Of the soak.")
_SEED = flags.DEFINE_integer("seed", 0, "Of the soak.")
_LAUNCH = Path(__file__).resolve().parents[1] / "launch.py"
_NEW_FILES = 30


def _once_s(root: Path, output: Path) -> float:
    words = ["monitor", "--once", f"--input={root}", f"--output={output}"]
    start_s = time.perf_counter()
    subprocess.run([sys.executable, _LAUNCH, *words], check=True, capture_output=True)
    return time.perf_counter() - start_s


def _time(folder: Path, units: int, count: int) -> str:
    root, output, start = folder / "rig", folder / "out.csv", plant.ending_now(count)
    for unit in range(units):
        for hour in range(count):
            plant.write(root / f"pump{unit}", start, hour)
    first_s, restart_s = _once_s(root, output), min(_once_s(root, output) for _ in range(3))
    served, looks_s, pages_s = models.choose(None, {}), [], []
    places = outputs.choose("monitor", root, None, output)
    with loop.opened(served, root, places, 0.0, loop.Audience()) as monitor:
        monitor.look(final=True)
        for hour in range(count, count + _NEW_FILES):
            path = plant.write(root.resolve() / "pump0", start, hour)
            start_s = time.perf_counter()
            monitor.look([path])
            looks_s.append(time.perf_counter() - start_s)
            assert monitor.fleet
            fleet_page.render(monitor.fleet, served.config)
            pages_s.append(time.perf_counter() - start_s - looks_s[-1])
    assert output.read_bytes().count(b"\n") == 1 + units * count + _NEW_FILES
    look_ms, page_ms = (1000 * statistics.median(each) for each in (looks_s, pages_s))
    return f"| {units} | {count:,} | {look_ms:.0f} ms | {page_ms:.0f} ms | {restart_s:.1f} s | {first_s:.1f} s |"


def main(_: list[str]) -> int:
    if "times" in _ONLY.value:
        print("| Units | Files of each | A new file | The page | A restart | The first start |")
        print("| --- " * 6 + "|")
        for size in _SIZES.value:
            with tempfile.TemporaryDirectory(dir=_SCRATCH.value) as folder:
                print(_time(Path(folder), *map(int, size.split("x"))), flush=True)
    if "soak" not in _ONLY.value:
        return 0
    with tempfile.TemporaryDirectory(dir=_SCRATCH.value) as folder:
        found = soak.run(Path(folder), _UNITS.value, _HOURS.value, _KILLS.value, _SEED.value)
    print(", ".join(f"{count:,} {what}" for what, count in sorted(found.done.items())))
    print(
        f"{found.rows:,} rows of {found.expected_rows:,}; {found.differing_rows} differ from predict's."
    )
    print("Memory in MB since the last kill:", *(f"{mb:.0f}" for mb in found.memory_mb))
    return int(found.rows != found.expected_rows or found.differing_rows > 0)


if __name__ == "__main__":
    app.run(main)
