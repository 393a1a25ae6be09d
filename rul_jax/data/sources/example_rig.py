"""Writing the simulated rig as files: an example of a user's own folder."""

import datetime
from pathlib import Path

import numpy as np
import polars as pl
from ml_collections import ConfigDict
from tqdm import tqdm

from rul_jax.data.records import manifest, slow_log
from rul_jax.data.sources import pump_simulator
from rul_jax.data.unit import Unit
from rul_jax.errors import InputError
from rul_jax.system import files

_START = datetime.datetime(2026, 1, 5, 6)
_CONFIRMING_H = np.array([0, 1, 2]) / 60
_MARK_TEXT = "These pumps are simulated. They describe no real machine.\n"


def write(config: ConfigDict, root: Path) -> list[Unit]:
    """Write a folder of CSV files and a flow log per pump, and `units.csv`."""
    # Only the same command may write again into a folder that it left unfinished.
    unfinished = root / f".unfinished-{files.digest(config.to_dict())}"
    if root.exists() and not unfinished.exists() and (not root.is_dir() or any(root.iterdir())):
        raise InputError(f"{root} is not an empty folder. Choose another --output.")
    units = pump_simulator.load(config)
    root.mkdir(parents=True, exist_ok=True)
    unfinished.touch()
    files.write_bytes(root / manifest.SIMULATED_MARK, _MARK_TEXT.encode())
    for unit in units:
        (root / unit.name).mkdir(exist_ok=True)
        _write_snapshots(unit, root / unit.name)
        pump = pump_simulator.build_pump(config.seed, int(unit.name.removeprefix("pump")) - 1)
        _write_log(unit, pump, root / unit.name / slow_log.NAME)
    facts = {unit.name: manifest.Facts(unit.outcome, machine=unit.machine) for unit in units}
    files.write_bytes(root / manifest.NAME, manifest.template(facts, facts).encode())
    unfinished.unlink()
    return units


def _time(age_h: float) -> datetime.datetime:
    return _START + datetime.timedelta(hours=age_h)


def _write_snapshots(unit: Unit, folder: Path) -> None:
    time_s = pl.Series(np.arange(unit.layout.samples) / unit.sample_rate_hz).round(7)
    signals = tqdm(unit.signals, unit.name, leave=False, disable=None)
    for age_h, signal in zip(unit.age_h, signals, strict=True):
        table = pl.DataFrame({"time_s": time_s} | dict(zip(unit.channels, signal, strict=True)))
        # Polars writes a Float32 with all the digits of its Float64.
        rounded = table.with_columns(pl.col(pl.Float32).cast(pl.Float64).round(4))
        text = rounded.write_csv(float_scientific=False)
        (folder / f"{_time(age_h):%Y-%m-%d_%H-%M-%S}.csv").write_bytes(text.encode())


def _write_log(unit: Unit, pump: pump_simulator.Pump, path: Path) -> None:
    # A pump fails up to one period after its last snapshot. Two more readings confirm its low flow.
    ages_h = np.append(unit.age_h, pump.life_h + _CONFIRMING_H if unit.failed else [])
    log = {
        "time": [f"{_time(age_h):%Y-%m-%d %H:%M:%S}" for age_h in ages_h],
        pump_simulator.FLOW: np.interp(ages_h, pump.time_h, pump.flow_l_min),
        **{name: np.interp(ages_h, unit.age_h, duty) for name, duty in unit.covariates.items()},
    }
    path.write_bytes(pl.DataFrame(log).write_csv(float_precision=5).encode())
