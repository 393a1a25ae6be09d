"""Remake the figures of docs/diagnosis.md with the built-in model, as `predict` applies it.

    python benchmarks/diagnosis.py [--only=NAME[,NAME]]

Recordings are read from the folder named by RUL_JAX_DATA.
"""

import dataclasses
import itertools
import sys
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import polars as pl
from absl import app, flags
from tabulate import tabulate

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from benchmarks import made_up
from benchmarks.case import NoDataError, config_of, real_data
from rul_jax import api
from rul_jax.data import geometry
from rul_jax.data.sources.fleet import source_module
from rul_jax.data.unit import Machine, Unit

Rows = Iterator[dict[str, object]]
_SPEED_ERRORS = (-0.03, 0, 0.03)
_SNAPSHOTS = ((25_600, 0.1), (48_000, 0.25), (12_000, 1), (48_000, 1), (97_656, 2))  # Hz and s.
_SEED = 10_000  # Lower ones were used in choosing the thresholds.


def _units(spec: str, overrides: dict[str, object]) -> list[Unit]:
    config = config_of(spec, overrides)
    return source_module(config.data.name).load(config)


def _predict(unit: Unit) -> pl.DataFrame:
    return api.predict(api.generic(unit), unit).with_row_index("row", 1)


def _last_fault(unit: Unit) -> str:
    return _predict(unit)["fault"][-1] or ""


def cwru() -> Rows:
    root = real_data("cwru")
    answers = dict(pl.read_csv(root.with_name("cwru_answers.csv")).fill_null("").rows())
    settings = {"data.root": root, "data.sample_rate_hz": 12_000, "data.period_s": 600}
    units = _units("custom.py", settings)
    for error in _SPEED_ERRORS:
        named = {}
        for unit in units:
            machine = Machine(unit.machine.speed_rpm * (1 + error), "9,0.3126,1.537,0")
            named[unit.name] = _last_fault(dataclasses.replace(unit, machine=machine))
        yield {
            "stated speed": f"{error:+.0%}",
            "faults": sum(map(bool, answers.values())),
            "named rightly": sum(named[name] == fault for name, fault in answers.items() if fault),
            "named on the healthy one": "".join(named[n] for n in answers if not answers[n]) or "-",
        }


def _lives(name: str) -> Rows:
    """The level alarm is the first raised state of the same unit with no geometry."""
    for unit in _units(f"{name}.py", {"data.root": real_data(name)}):
        table = _predict(unit)
        blind = _predict(dataclasses.replace(unit, machine=Machine()))
        alarms = blind.filter(pl.col("state").is_in(["degrading", "replace"]))
        changes = table.filter(pl.col("fault").ne_missing(pl.col("fault").shift()))
        names = changes.select("fault", "row", "age_h").rows()
        yield {
            "unit": unit.name,
            "snapshots": len(table),
            "life, h": table["age_h"][-1],
            "named from snapshot (h)": "; ".join(f"{f} {row} ({h:.2f})" for f, row, h in names),
            "level alarm": "; ".join(
                f"{r} ({h:.2f})" for r, h in alarms["row", "age_h"][:1].rows()
            ),
        }


def sound() -> Rows:
    """Made-up sound machines, with every bearing and speed error."""
    seeds = itertools.count(_SEED)
    for rate_hz, seconds in _SNAPSHOTS:
        count = 50 if rate_hz * seconds > 100_000 else 150
        recipes = [
            made_up.Recipe(machine, rate_hz, seconds, count, speed_error=error)
            for machine, error in itertools.product(made_up.MACHINES, _SPEED_ERRORS)
        ]
        named = [_predict(made_up.unit(r, next(seeds)))["fault"].count() for r in recipes]
        yield {
            "rate, Hz": rate_hz, "seconds": seconds, "machines": len(named), "rows": count * len(named),
            "machines named": np.count_nonzero(named), "rows named": sum(named),
        }  # fmt: skip


def damaged() -> Rows:
    """Made-up machines with ten files each, whose fault is as strong as their noise."""
    seeds = itertools.count(2 * _SEED)
    for rate_hz, seconds in _SNAPSHOTS:
        outcomes = []
        for machine, part in itertools.product(made_up.MACHINES, geometry.BEARING_PARTS):
            if getattr(geometry.parse(machine), part):
                seed = next(seeds)
                recipe = made_up.Recipe(
                    machine, rate_hz, seconds, 10, part, 1, _SPEED_ERRORS[seed % 3]
                )
                named = _last_fault(made_up.unit(recipe, seed))
                outcomes.append("right" if named == part else "wrong" if named else "none")
        counts = {outcome: outcomes.count(outcome) for outcome in ("right", "none", "wrong")}
        yield {"rate, Hz": rate_hz, "seconds": seconds, **counts}


def pump() -> Rows:
    """Simulated pumps, given a bearing too, so that other parts could be named."""
    for swing in (0, 0.1):
        settings = {
            "seed": _SEED, "data.simulator.pumps": 12, "data.period_s": 18_000,
            "data.simulator.duty_swing": swing,
        }  # fmt: skip
        names, shares = set(), []
        for unit in _units("pump.py", dict(settings)):
            machine = unit.machine._replace(bearing="9,0.3126,1.537,0")
            faults = _predict(dataclasses.replace(unit, machine=machine))["fault"]
            names |= set(faults.drop_nulls())
            shares += [faults.null_count() / len(faults)] if faults.count() else []
        yield {
            "duty swing": swing, "pumps": 12, "named": len(shares), "parts": ", ".join(sorted(names)),
            "earliest, median and latest share of life": np.percentile(shares, [0, 50, 100]).round(2),
        }  # fmt: skip


TABLES: dict[str, Callable[[], Rows]] = {
    "cwru": cwru,
    "xjtu_sy": lambda: _lives("xjtu_sy"),
    "ims": lambda: _lives("ims"),
    "phm2012": lambda: _lives("phm2012"),
    "sound": sound,
    "damaged": damaged,
    "pump": pump,
}
_ONLY = flags.DEFINE_list("only", list(TABLES), "The tables to make.")


def main(_: list[str]) -> None:
    if unknown := set(_ONLY.value) - set(TABLES):
        raise app.UsageError(f"Unknown table {unknown.pop()}. Choose from: {', '.join(TABLES)}.")
    for name in _ONLY.value:
        try:
            table = tabulate(TABLES[name](), "keys", "github", floatfmt=".4g")
            print(f"{name}\n\n{table}\n", flush=True)
        except NoDataError as error:
            print(f"Skipping {name}: {error}.", file=sys.stderr)


if __name__ == "__main__":
    app.run(main)
