"""Run the monitor through kills and housekeeping, and compare its rows with those of `predict`."""

import contextlib
import dataclasses
import subprocess
import sys
import time
from collections import Counter, defaultdict
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl
import psutil

from benchmarks import plant

# As on Windows, the CSV can be neither opened nor replaced while a spreadsheet holds it.
_PROGRAM = """
import os, sys
from rul_jax.cli import main

def refuse(event, arguments):
    if event in ("open", "os.rename") and os.path.exists("locked"):
        if any(str(each).endswith("live.csv") for each in arguments[:2]):
            raise PermissionError(13, "It is open in another program")

sys.addaudithook(refuse)
sys.exit(main())
"""
_HOURS_PER_ROUND = 10
_KEPT_HOURS = 160  # The logger deletes older files.
_PATIENCE_S = 600


class Result(NamedTuple):
    rows: int
    expected_rows: int
    differing_rows: int
    done: Counter[str]
    memory_mb: list[float]  # After each round since the last kill.


@dataclasses.dataclass
class _Logger:
    """Writes each file to `whole` as it should be, and to `live` as plants do."""

    folder: Path
    units: int
    hours: int
    rng: np.random.Generator

    def __post_init__(self) -> None:
        self.start, self.done = plant.ending_now(self.hours), Counter[str]()
        self._owed: dict[int, list[tuple[Path, bytes]]] = defaultdict(list)
        self._files: dict[tuple[str, int], Path] = {}

    def record(self, number: int) -> None:
        last = self.hours // _HOURS_PER_ROUND - 1
        for path, content in self._owed.pop(number, ()):
            path.write_bytes(content)
        for unit in range(self.units):
            levels = plant.wear(self.hours) if unit % 3 == 0 else np.ones(self.hours)
            for hour in range(number * _HOURS_PER_ROUND, (number + 1) * _HOURS_PER_ROUND):
                whole = plant.write(
                    self.folder / f"whole/pump{unit}", self.start, hour, levels[hour]
                )
                path, content = self.folder / f"live/pump{unit}" / whole.name, whole.read_bytes()
                path.parent.mkdir(parents=True, exist_ok=True)
                can_lag = number < last and (hour + 1) % _HOURS_PER_ROUND
                kind = (
                    self.rng.choice(["late", "partial", ""], p=[0.02, 0.02, 0.96])
                    if can_lag
                    else ""
                )
                if kind:
                    self.done[f"{kind} files"] += 1
                    self._owed[min(number + self.rng.integers(1, 4), last)].append((path, content))
                else:
                    self._files[f"pump{unit}", hour] = path
                if kind != "late":
                    path.write_bytes(content[: len(content) // 2] if kind else content)

    def tidy(self, number: int) -> None:
        for (unit, hour), path in list(self._files.items()):
            chance = self.rng.random()
            if hour < number * _HOURS_PER_ROUND - _KEPT_HOURS:
                self._files.pop((unit, hour)).unlink()
                self.done["deletions"] += 1
            elif chance < 0.02 and path.parent.name == unit:
                (archive := path.parent / "archive").mkdir(exist_ok=True)
                target = (
                    archive / path.name if chance < 0.01 else path.with_stem(f"{path.stem}_sent")
                )
                self._files[unit, hour] = path.rename(target)
                self.done["renames"] += 1


def _start(folder: Path, *words: str) -> subprocess.Popen[bytes]:
    with (folder / "log.txt").open("ab") as log:
        command = [sys.executable, "-c", _PROGRAM, *words]
        return subprocess.Popen(command, cwd=folder, stdout=log, stderr=log)


def _wait_for(folder: Path, units: int, newest: str, process: subprocess.Popen[bytes]) -> None:
    deadline_s = time.monotonic() + _PATIENCE_S
    while process.poll() is None and time.monotonic() < deadline_s:
        with contextlib.suppress(FileNotFoundError):
            times = pl.read_csv(folder / "live.fleet.csv", infer_schema=False)["last_measured"]
            if times.to_list() == [newest] * units:
                return
        time.sleep(0.05)
    raise RuntimeError(f"The monitor did not reach {newest}: {(folder / 'log.txt').read_text()}")


def run(folder: Path, units: int, hours: int, kills: int, seed: int) -> Result:
    """The kills fall in the first half, so that the second shows whether the memory grows."""
    rng, rounds = np.random.default_rng(seed), hours // _HOURS_PER_ROUND
    logger, memory_mb = _Logger(folder, units, hours, rng), list[float]()
    killed = set(rng.choice(np.arange(1, rounds // 2), kills, replace=False).tolist())
    monitor = ("monitor", "--input=live", "--output=live.csv")
    (folder / "live").mkdir()
    process, took_s = _start(folder, *monitor, "--poll_s=0.1"), 0.0
    try:
        for number in range(rounds):
            (folder / "locked").unlink(missing_ok=True)
            if number and rng.random() < 0.2:
                (folder / "locked").touch()
                logger.done["locked rounds"] += 1
            logger.record(number)
            logger.tidy(number)
            if number in killed:
                time.sleep(rng.uniform(0, took_s))
                process.kill()
                process.wait()
                process, memory_mb = _start(folder, *monitor, "--poll_s=0.1"), []
                logger.done["kills"] += 1
            begun_s, newest = (
                time.monotonic(),
                plant.stem(logger.start, (number + 1) * _HOURS_PER_ROUND - 1),
            )
            _wait_for(folder, units, f"{newest[:10]} {newest[11:].replace('-', ':')}", process)
            took_s = (
                time.monotonic() - begun_s if number and number not in killed else took_s or 0.3
            )
            memory_mb.append(psutil.Process(process.pid).memory_info().rss / 1e6)
    finally:
        process.kill()
        process.wait()
    (folder / "locked").unlink(missing_ok=True)
    for words in ((*monitor, "--once"), ("predict", "--input=whole", "--output=whole.csv")):
        if _start(folder, *words).wait():
            raise RuntimeError((folder / "log.txt").read_text())
    live, whole = (
        pl.read_csv(folder / f"{n}.csv", infer_schema_length=None) for n in ("live", "whole")
    )
    return Result(len(live), len(whole), _differing(live, whole), logger.done, memory_mb)


def _differing(live: pl.DataFrame, whole: pl.DataFrame) -> int:
    """Count the rows that differ in anything but the file's name and the rounding of numbers."""
    both = live.join(whole, on=["unit", "time"], how="full", coalesce=True)
    is_same = [
        pl.col(name).eq_missing(pl.col(f"{name}_right"))
        | (pl.col(name).is_close(pl.col(f"{name}_right"), rel_tol=1e-4, abs_tol=1e-5).fill_null(False)
           if live[name].dtype.is_float() else False)
        for name in live.columns
        if name not in ("unit", "time", "file")
    ]  # fmt: skip
    return len(both.filter(~pl.all_horizontal(is_same)))
