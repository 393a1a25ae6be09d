"""How long a million rows of trends take to read.

python -m benchmarks.trend_tables
"""

import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from rul_jax.config import default_config
from rul_jax.data.sources import custom

ROWS = 1_000_000
TAGS = ("rms_mm_s", "peak_g", "temperature_c", "speed_rpm")


def table(rows: int, units: int) -> pl.DataFrame:
    rng, index = np.random.default_rng(0), np.arange(rows)
    time_ms = pl.Series(1_700_000_000_000 + index // units * 600_000)
    values = {tag: rng.uniform(1, 3, rows).round(4) for tag in TAGS}
    return pl.DataFrame({"unit": index % units, "time": time_ms.cast(pl.Datetime("ms"))} | values)


def main() -> None:
    long = table(ROWS // len(TAGS), 20).unpivot(index=["unit", "time"], variable_name="tag")
    german = {"separator": ";", "decimal_comma": True, "datetime_format": "%d.%m.%Y %H:%M"}
    cases: dict[str, tuple[pl.DataFrame, dict[str, Any]]] = {
        "wide, 20 units": (table(ROWS, 20), {}),
        "wide, 5,000 units": (table(ROWS, 5000), {}),
        "wide, quoted, decimal commas": (table(ROWS, 20), german | {"quote_style": "always"}),
        "long, American dates": (long, {"datetime_format": "%m/%d/%Y %I:%M %p"}),
    }
    for name, (rows, style) in cases.items():
        with tempfile.TemporaryDirectory() as folder:
            rows.write_csv(Path(folder, "trends.csv"), **style)
            start_s = time.perf_counter()
            custom.read_folder(Path(folder), default_config().data)
            print(f"{name}: {time.perf_counter() - start_s:.1f} s")


if __name__ == "__main__":
    main()
