"""Writing the simulated rig as files: an example of a user's own folder."""

import datetime
from pathlib import Path

import numpy as np
import polars as pl
from ml_collections import ConfigDict
from tqdm import tqdm

from rul_jax.data import manifest, pump_simulator
from rul_jax.data.unit import Unit
from rul_jax.data.user_files import LOG_NAME
from rul_jax.errors import InputError

_START = datetime.datetime(2026, 1, 5, 6)


def write(config: ConfigDict, root: Path) -> list[Unit]:
    """Write a folder of CSV files and a flow log per pump, and `units.csv`."""
    if root.exists() and (not root.is_dir() or any(root.iterdir())):
        raise InputError(f"{root} is not an empty folder. Choose another --output.")
    units = pump_simulator.load(config)
    for unit in units:
        (root / unit.name).mkdir(parents=True)
        times = [_START + datetime.timedelta(hours=age_h) for age_h in unit.age_h]
        time_s = np.arange(unit.layout.samples) / unit.sample_rate_hz
        for time, signal in zip(
            times, tqdm(unit.signals, unit.name, leave=False, disable=None), strict=True
        ):
            table = pl.DataFrame({"time_s": time_s} | dict(zip(unit.channels, signal, strict=True)))
            rounded = table.with_columns(pl.col("time_s").round(7), pl.col(pl.Float32).round(4))
            rounded.write_csv(
                root / unit.name / f"{time:%Y-%m-%d_%H-%M-%S}.csv", float_scientific=False
            )
        pump = pump_simulator.build_pump(config.seed, int(unit.name.removeprefix("pump")) - 1)
        # A failed pump's last reading is taken when it fails, up to one period after its last snapshot.
        ages_h = np.append(unit.age_h, [pump.life_h] * unit.failed)
        log = {
            "time": [
                f"{_START + datetime.timedelta(hours=age_h):%Y-%m-%d %H:%M:%S}" for age_h in ages_h
            ],
            "flow_l_min": np.interp(ages_h, pump.time_h, pump.flow_l_min),
        }
        pl.DataFrame(log).write_csv(root / unit.name / LOG_NAME, float_precision=5)
    facts = {unit.name: manifest.Facts(unit.outcome) for unit in units}
    (root / manifest.NAME).write_text(manifest.template(facts, facts), "utf-8")
    (root / manifest.SIMULATED_MARK).write_text(
        "These pumps are simulated. They describe no real machine.\n", "utf-8"
    )
    return units
