"""Measure what allowing for duty does to the states and the hours: the figures of docs/duty.md.

    python benchmarks/duty.py [--only=pumps,paderborn,speed] [--seed=1]

`trained` holds each unit out in turn; `built-in` has no training. Paderborn needs RUL_JAX_DATA.
"""

import dataclasses
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import polars as pl
from absl import app, flags
from ml_collections import ConfigDict
from tabulate import tabulate

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from benchmarks.case import config_of, real_data
from rul_jax.data.sources import pump_simulator
from rul_jax.data.sources.fleet import audit_fleet, load_fleet
from rul_jax.data.unit import Unit
from rul_jax.evaluation import held_out, run
from rul_jax.forecast.alarms import DEGRADING, REPLACE, UNKNOWN
from rul_jax.pipeline import results
from rul_jax.pipeline.model import built_in
from rul_jax.signals import duty
from rul_jax.system import devices

_ONLY = flags.DEFINE_list("only", ["pumps", "paderborn", "speed"], "Which parts to run.")
_SEED = flags.DEFINE_integer(
    "seed", 1, "Which simulated pumps. The method was designed on those of 0."
)

_METHOD = {"model.name": "survival", "health.name": "rms", "eval.final_fit": False}
_YOUNG = pl.col("true_rul_h") > 3 * pl.col("age_h")  # The first quarter of life.
_WARM_UP, _AFTER = 50, 50  # Rows of a Paderborn bearing's warm-up, and those watched after it.
_RAISED = pl.col("state").is_in([DEGRADING, REPLACE])

Row = dict[str, object]


def _forecasts(config: ConfigDict, units: list[Unit]) -> Iterator[tuple[str, pl.DataFrame]]:
    with tempfile.TemporaryDirectory() as folder:
        run.evaluate(config, units, Path(folder))
        table = pl.read_csv(Path(folder) / results.PREDICTIONS, infer_schema_length=None)
    yield "trained", table.filter(model=config.model.name)
    yield "built-in", _untrained(config, units)


def _untrained(config: ConfigDict, units: list[Unit]) -> pl.DataFrame:
    return pl.concat(held_out.forecasts_of_other_data(built_in(config, u), u) for u in units)


def _percent(table: pl.DataFrame, holds: pl.Expr = _RAISED) -> float:
    return float(100 * table.select(holds.mean()).item())


def _calls(table: pl.DataFrame) -> Row:
    """Score the failed units' first `replace`, and their hours."""
    life_h = pl.col("age_h").max()
    units = (
        table.drop_nulls("true_rul_h")
        .group_by("unit")
        .agg(
            warned=(pl.col("state") == REPLACE).sum() > 6,
            used=pl.col("age_h").filter(state=REPLACE).min().fill_null(life_h) / life_h,
            error=(pl.col("rul_h").cast(float) - pl.col("true_rul_h")).abs().mean() / life_h,
        )
    )
    return {
        "unknown %": _percent(table, pl.col("state") == UNKNOWN),
        "warned": f"{units['warned'].sum()} of {len(units)}",
        "life used": units["used"].mean(),
        "error / life": units["error"].mean(),
    }


def pumps() -> Iterator[Row]:
    for name, swing in (("steady", 0.0), ("changing", 0.2), ("changing, not given", 0.2)):
        rig = {"seed": _SEED.value, "data.simulator.pumps": 12, "data.simulator.duty_swing": swing}
        config = config_of("pump.py", _METHOD | rig | {"eval.max_folds": 4})
        units = load_fleet(config)
        sound = [_never_worn(config, unit, number) for number, unit in enumerate(units)]
        if name.endswith("not given"):
            units = [dataclasses.replace(unit, covariates={}) for unit in units]
            sound = [dataclasses.replace(unit, covariates={}) for unit in sound]
        for model, table in _forecasts(config, units):
            row = {"duty": name, "model": model, "young, raised %": _percent(table.filter(_YOUNG))}
            if model == "built-in":
                row["never worn, raised %"] = _percent(
                    _untrained(config, audit_fleet(sound, config))
                )
            yield row | _calls(table)


def _never_worn(config: ConfigDict, unit: Unit, number: int) -> Unit:
    """Record the same pump for as long and at the same duty, but as it was when new."""
    settings, seed = config.data.simulator, config.seed
    pump = pump_simulator.build_pump(seed, number)
    pump = pump._replace(wear=0 * pump.wear, flow_l_min=0 * pump.wear + pump.flow_l_min[0])
    signals = pump_simulator.record(
        pump, unit.age_h, settings.samples, unit.sample_rate_hz, settings.speed_rpm, [seed, number],
        pump_simulator.draw_duty(seed, number, settings.duty_swing, unit.age_h),
    )  # fmt: skip
    return Unit(
        unit.name, np.array(list(signals)), unit.age_h, unit.sample_rate_hz, "running",
        unit.channels, covariates=unit.covariates, machine=unit.machine,
    )  # fmt: skip


def paderborn() -> Iterator[Row]:
    for covariates in ("auto", "none"):
        data = {"data.root": str(real_data("paderborn_trends")), "data.covariates": covariates}
        config = config_of("custom.py", _METHOD | data | {"model.generic.without": "paderborn"})
        units = load_fleet(config)
        warmed = [unit.name for unit in units if _has_warm_up(unit.name, data["data.root"])]
        for model, table in _forecasts(config, units):
            early = (
                table.filter(pl.col("unit").is_in(warmed)).group_by("unit").head(_WARM_UP + _AFTER)
            )
            raised = sorted(early.filter(_RAISED)["unit"].unique())
            yield {
                "covariates": covariates,
                "model": model,
                "raised by the warm-up's end": f"{len(raised)} of {len(warmed)} {' '.join(raised)}",
            } | _calls(table)


def _has_warm_up(unit: str, root: str) -> bool:
    rows = pl.scan_csv(Path(root) / "trends.csv").filter(unit=unit).head(_WARM_UP - 1)
    return bool(rows.select(pl.col("speed_rpm").max()).collect().item() < 1000)


def speed() -> Iterator[Row]:
    rng = np.random.default_rng(0)
    covariates = rng.uniform(1, 3, (10**6, 3))
    levels = np.log(covariates).sum(1, keepdims=True) + rng.normal(0, 0.04, (10**6, 8))
    table = np.loadtxt(real_data("cmapss") / "train_FD004.txt")
    engines = np.split(table, np.flatnonzero(np.diff(table[:, 0])) + 1)
    lives = [(engine[:, 2:5], np.log(engine[:, 5:])) for engine in engines]
    for name, training, units in (
        ("a million made-up rows, no fleet", [], [(covariates, levels)]),
        ("C-MAPSS FD004's training set, with its fit", lives, lives),
    ):
        started = time.perf_counter()
        fleet = duty.fit(training, 20)
        for unit in units:
            duty.update(fleet, duty.init(fleet, 20), *unit)
        yield {"case": name, "seconds": time.perf_counter() - started}


def main(_: list[str]) -> None:
    devices.set_up()
    for part in (pumps, paderborn, speed):
        if part.__name__ in _ONLY.value:
            print(tabulate(list(part()), "keys", "github", floatfmt=".3g"), end="\n\n", flush=True)


if __name__ == "__main__":
    app.run(main)
