"""Time whole commands, and watch their memory.

    python benchmarks/commands.py [--only=NAME[,NAME]] [--scratch=FOLDER]

Each command starts with an empty cache. Heap is the peak of the memory that is not mapped from
files. Some commands use the folders of earlier ones; `--scratch` keeps those between calls.
"""

import os
import shlex
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil
from absl import app, flags

_LAUNCH = Path(__file__).resolve().parents[1] / "launch.py"
_PUMP = "--config=configs/pump.py"
_RIG = "--config=configs/custom.py --config.data.root=rig"
_BEARINGS = "--config=configs/phm2012.py --config.data.root={data}/phm2012"
_FLEET = f"{_PUMP} --config.model.name=survival --config.eval.max_folds=4"
_BOUNDED = (
    "--config.health.dcae.train.steps=50 --config.model.bilstm.train.steps=10 "
    "--config.model.inner_folds=1 --config.eval.protocol=none --config.data.max_windows=2"
)

COMMANDS = {
    "help": "--help",
    "mistake": f"{_PUMP} --config.model.name=lstm",
    "pump": f"{_PUMP} --workdir=pump",
    "inspect": "inspect --workdir=pump",
    "simulate": "simulate --output=rig",
    "check": f"check {_RIG}",
    "rig": f"{_RIG} --workdir=rig-run",
    "monitor": "monitor --workdir=rig-run --input=rig --once",
    "files_1000": "simulate --output=one --config.data.units=pump1 --config.data.period_s=2900",
    "predict_generic": "predict --input=one --output=one.csv",
    "phm2012": f"{_BEARINGS} --workdir=phm2012",
    "predict": "predict --workdir=phm2012 --input={data}/phm2012/Learning_set/Bearing1_1",
    "phm2012_cnn_lstm_am": f"{_BEARINGS} --config.model.name=cnn_lstm_am --workdir=cnn_lstm_am",
    "phm2012_bilstm": f"{_BEARINGS} --config.model.name=bilstm --workdir=bilstm",
    "xjtu_sy": "--config=configs/xjtu_sy.py --config.data.root={data}/xjtu_sy --workdir=xjtu_sy",
    "cmapss_fd001": "--config=configs/cmapss.py:FD001 --config.data.root={data}/cmapss",
    "cmapss_fd004": "--config=configs/cmapss.py:FD004 --config.data.root={data}/cmapss",
    "pump_10x": f"{_PUMP} --config.data.period_s=1080",
    "fleet": _FLEET,
    "fleet_10x_snapshots": f"{_FLEET} --config.data.period_s=1080",
    "fleet_10x_samples": f"{_FLEET} --config.data.simulator.samples=48000",
    "fleet_10x_units": f"{_FLEET} --config.data.simulator.pumps=40",
    "fleet_100_units": f"{_FLEET} --config.data.simulator.pumps=100",
    "paper": f"{_PUMP}:paper {_BOUNDED} --workdir=paper",
    "paper_files": "simulate --output=paper-rig --config.data.units=pump1 "
    "--config.data.period_s=600 --config.data.simulator.samples=24000",
    "paper_predict": "predict --workdir=paper --input=paper-rig",
}
_ONLY = flags.DEFINE_list("only", list(COMMANDS), "The commands to run.")
_SCRATCH = flags.DEFINE_string("scratch", None, "Where to run them.")


def _measure(words: list[str], folder: Path, log: Path) -> tuple[int, float, float, int]:
    """Return the exit status, the seconds, the cores kept busy and the bytes of heap."""
    with tempfile.TemporaryDirectory(dir=folder) as cache, log.open("w") as output:
        started, heap, busy_s = time.perf_counter(), 0, 0.0
        process = psutil.Popen(
            [sys.executable, _LAUNCH, *words],
            cwd=folder,
            env=os.environ | {"RUL_JAX_CACHE": cache},
            stdout=output,
            stderr=subprocess.STDOUT,
        )
        while process.poll() is None:
            memory = process.memory_info()
            heap = max(heap, memory.rss - getattr(memory, "shared", 0))
            busy_s = sum(process.cpu_times()[:2])
            time.sleep(0.02)
        seconds = time.perf_counter() - started
        return process.returncode, seconds, busy_s / seconds, heap


def main(_: list[str]) -> None:
    if unknown := set(_ONLY.value) - set(COMMANDS):
        raise app.UsageError(
            f"Unknown command {unknown.pop()}. Choose from: {', '.join(COMMANDS)}."
        )
    data = Path(os.environ.get("RUL_JAX_DATA", "")).resolve()
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(_SCRATCH.value or temporary).resolve()
        folder.mkdir(parents=True, exist_ok=True)
        for name in _ONLY.value:
            words = [word.format(data=data) for word in shlex.split(COMMANDS[name])]
            log = folder / f"{name}.log"
            status, seconds, cores, heap = _measure(words, folder, log)
            fault = log.read_text().strip().rpartition("\n")[2] if status else ""
            figures = f"{seconds:8.1f} s{cores:6.2f} cores{heap / 1e9:7.2f} GB"
            print(f"{name:22}{figures}  {fault}", flush=True)


if __name__ == "__main__":
    app.run(main)
