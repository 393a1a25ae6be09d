"""Time the page of `predict` and the monitor, for a fleet of trend tables and one of waveforms.

    python benchmarks/report.py [--units=500] [--output=FOLDER]

The data is made up. `first` is one unit's page in a fresh process, with the report's imports;
`again` is the whole page after one unit has changed. `--output` keeps the pages.
"""

import datetime
import importlib
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import polars as pl
from absl import app, flags

from rul_jax.data.records import manifest
from rul_jax.serving import models
from rul_jax.serving.fleet_table import Entry, Fleet
from rul_jax.serving.predict import predict_folder
from rul_jax.system import devices

_UNITS = flags.DEFINE_integer("units", 500, "Units in each fleet.")
_OUTPUT = flags.DEFINE_string("output", None, "A folder for the pages.")
_LAUNCH = Path(__file__).resolve().parents[1] / "launch.py"
_ROWS, _PERIOD = 1000, datetime.timedelta(hours=4)


def write_trends(folder: Path, units: int) -> None:
    """One unit in ten wears, and one in fifty has fallen silent."""
    rng, end = np.random.default_rng(0), datetime.datetime.now().replace(minute=0, second=0)
    times = pl.datetime_range(end - (_ROWS - 1) * _PERIOD, end, _PERIOD, eager=True)
    tables = []
    for number in range(units):
        growth = rng.uniform(0.5, 8) * (number % 10 == 3)
        wear = growth * np.linspace(0, 1, _ROWS) ** rng.uniform(6, 14)
        noise = rng.lognormal(0, 0.05, (3, _ROWS))
        table = pl.DataFrame({
            "unit": f"P-{number + 101}",
            "time": times.dt.to_string("%Y-%m-%d %H:%M"),
            "velocity_mm_s": rng.uniform(1, 3) * (1 + wear) * noise[0],
            "peak_g": rng.uniform(1, 2) * (1 + 2 * wear) * noise[1],
            "temperature_c": 55 * noise[2] ** 0.3 + 3 * wear,
        })  # fmt: skip
        tables.append(table.head(_ROWS - 90 * (number % 50 == 7)))
    folder.mkdir()
    (folder / manifest.SIMULATED_MARK).touch()
    pl.concat(tables).write_csv(folder / "trends.csv", float_precision=4)


def _copy(entry: Entry, name: str) -> Entry:
    """Return an entry that has not been drawn yet."""
    past = entry.status.past
    status = entry.status._replace(name=name, past=past._replace(rows=past.rows.clone()))
    return Entry(entry.row._replace(unit=name), status)


def _repeated(fleet: Fleet, units: int) -> Fleet:
    chosen = (fleet.entries[i * len(fleet.entries) // units] for i in range(units))
    return fleet._replace(entries=tuple(_copy(e, f"pump{i}") for i, e in enumerate(chosen, 1)))


def main(_: list[str]) -> None:
    devices.set_up()
    served, units = models.choose(None, {}), _UNITS.value

    def timed(fleet: Fleet) -> tuple[float, str]:
        started = time.perf_counter()
        page = importlib.import_module("rul_jax.report.fleet_page").render(fleet, served.config)
        return time.perf_counter() - started, page

    with tempfile.TemporaryDirectory() as temporary:
        trends, rig = Path(temporary, "trends"), Path(temporary, "rig")
        write_trends(trends, units)
        simulate = [sys.executable, str(_LAUNCH), "simulate", f"--output={rig}"]
        subprocess.run(simulate, check=True, stdout=subprocess.DEVNULL)
        pumps = predict_folder(served, rig).fleet
        fleets = {
            "trends": predict_folder(served, trends).fleet,
            "waveforms": _repeated(pumps, units),
        }
    print(f"first: {timed(_repeated(pumps, 1))[0]:.2f} s")
    for name, fleet in fleets.items():
        seconds, page = timed(fleet)
        first, *others = fleet.entries
        again_s = timed(fleet._replace(entries=(_copy(first, first.row.unit), *others)))[0]
        print(
            f"{name}: {units} units in {seconds:.2f} s, again {again_s:.2f} s, {len(page) / 1e6:.1f} MB"
        )
        if _OUTPUT.value:
            Path(_OUTPUT.value).mkdir(parents=True, exist_ok=True)
            Path(_OUTPUT.value, f"{name}.html").write_text(page, "utf-8")


if __name__ == "__main__":
    app.run(main)
