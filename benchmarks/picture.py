"""Draw docs/forecast.png: the first XJTU-SY bearing, by built-in weights that never saw its rig.

RUL_JAX_DATA=FOLDER python benchmarks/picture.py
"""

import os
from pathlib import Path

import numpy as np

from rul_jax.config import apply_overrides, load_config
from rul_jax.data.sources.fleet import load_fleet
from rul_jax.forecast import diagnosis
from rul_jax.pipeline import settings
from rul_jax.pipeline.apply import Forecaster
from rul_jax.pipeline.model import built_in
from rul_jax.report.charts import faults, levels, outlook, png
from rul_jax.report.charts.timeline import Timeline
from rul_jax.serving import status
from rul_jax.system import devices, files

_PICTURE = Path(__file__).resolve().parents[1] / "docs/forecast.png"


def main() -> None:
    devices.set_up()
    overrides = {
        "data.root": str(Path(os.environ["RUL_JAX_DATA"], "xjtu_sy")),
        "data.units": "Bearing1_1",
        "model.name": "generic",
        "model.generic.without": "xjtu_sy",
    }
    config = settings.resolve(apply_overrides(load_config("configs/xjtu_sy.py"), overrides))
    (unit,) = load_fleet(config)
    forecaster = Forecaster(model := built_in(config, unit))
    state, table = forecaster.assess(forecaster.init(unit), unit)
    timeline = Timeline(status.extended(status.Past(), unit, table)[0].rows)

    (hours,) = outlook.hours(timeline)
    left_h = unit.age_h[-1] - timeline.column("age_h")
    hours.lines.append(timeline.line("truth", np.where(left_h > 0, left_h, np.nan), "truth"))
    spectra = diagnosis.spectra(state.diagnosis)
    assert spectra
    charts = [
        levels.charts(timeline, model.schema)[0],
        faults.spectrum(spectra, timeline.last["fault"], unit.channels),
        hours,
    ]
    title = f"XJTU-SY {unit.name}, a real bearing: no training, and a rig that the model never saw"
    files.write_bytes(_PICTURE, png.draw(title, charts, simulated=False))


if __name__ == "__main__":
    main()
