"""Remake the tables of docs/results.md through the product.

    RUL_JAX_DATA=FOLDER python -m benchmarks.accuracy [PART ...] [--folder=runs/accuracy]

Each finished part is kept in the folder and not run again; delete the folder after changing the code.
"""

import argparse
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from absl import logging
from ml_collections import ConfigDict
from tabulate import tabulate

from benchmarks import invariance
from benchmarks.case import config_of, real_data
from benchmarks.rigs import RIGS, config_for, units_of
from rul_jax.config import apply_overrides
from rul_jax.data.sources.fleet import load_for_training
from rul_jax.data.unit import Unit
from rul_jax.evaluation import folds, held_out, run, scoring
from rul_jax.evaluation.scoring import Figures
from rul_jax.pipeline import results
from rul_jax.pipeline.fit import allow_for_duty, fit_model
from rul_jax.pipeline.measured import MeasuredUnit, measure_fleet
from rul_jax.pipeline.model import built_in
from rul_jax.system import devices, files

ByUnit = dict[str, Figures]
Tables = Iterator[str]

_COST_RATIO = 3.0
_MAIN = (
    "life_rmse",
    "life_pinball",
    "late_error",
    "coverage_90",
    "warned",
    "replaced_in_time",
    "life_used",
    "cost",
)
_SIMULATED = (
    "mae_h",
    "mae_last_tenth_h",
    "coverage_90",
    "replaced_in_time",
    "cost_against_best_fixed_age",
)


def _table(rows: Sequence[Sequence[Any]], *headers: str) -> str:
    return tabulate(rows, headers, "github", disable_numparse=True)


def _cells(figures: Figures, names: Sequence[str] = _MAIN) -> list[str]:
    def cell(name: str) -> str:
        if name in ("warned", "replaced_in_time"):
            return f"{figures[name] * figures['failures']:.0f} of {figures['failures']}"
        digits = 1 if name.endswith("_h") else 3 if name in _MAIN[:3] else 2
        return f"{figures[name]:.{digits}f}"

    return [cell(name) if name in figures else "" for name in names]


def _evaluated(config: ConfigDict, units: Sequence[Unit], folder: Path) -> dict[str, Any]:
    folder.mkdir(parents=True, exist_ok=True)
    return run.evaluate(apply_overrides(config, {"eval.final_fit": False}), units, folder)


def _built_in(rig: str) -> ByUnit:
    """Each unit is forecast by itself, as by `predict` with no run folder."""
    config, units = config_for(rig), units_of(rig)
    table = pl.concat(held_out.forecasts_of_other_data(built_in(config, u), u) for u in units)
    return scoring.score_models(table, units, _COST_RATIO)["generic"]["by_unit"]


def rigs(folder: Path) -> Tables:
    by_rig: dict[str, dict[str, ByUnit]] = {}
    for rig in RIGS:
        scores = _evaluated(config_for(rig), units_of(rig), folder / rig)["models"]
        by_rig[rig] = {model: figures["by_unit"] for model, figures in scores.items()}
        by_rig[rig] = {"survival": {}, "generic": _built_in(rig)} | by_rig[rig]
    pooled = {
        model: {f"{rig} {unit}": f for rig in RIGS for unit, f in by_rig[rig][model].items()}
        for model in by_rig["ims"]
    }
    for sets in ({"all": pooled}, by_rig):
        rows = [
            [name, f"`{model}`", *_cells(scoring.summarise(by_unit, _COST_RATIO))]
            for name, models in sets.items()
            for model, by_unit in models.items()
        ]
        yield _table(rows, "rig", "model", *_MAIN)
    yield _comparisons(pooled)
    yield _calls(pooled)
    rows = [[rig, *_steadiness(folder / rig)] for rig in RIGS]
    yield _table(rows, "rig", "mean step of the median", "95% bound at failure, over the life")


def _steadiness(folder: Path) -> list[str]:
    rows = pl.read_csv(folder / results.PREDICTIONS, infer_schema_length=None)
    by_unit = (
        rows.filter(model="survival")
        .drop_nulls("true_rul_h")
        .group_by("unit")
        .agg(
            step=pl.col("rul_h").log().diff().abs().mean(),
            bound=pl.col("rul_h_q95").last() / pl.col("age_h").last(),
        )
    )
    return [f"{share:.1%}" for share in by_unit.drop("unit").mean().row(0)]


def _comparisons(pooled: Mapping[str, ByUnit]) -> str:
    names, rows = (*_MAIN[:3], "cost"), []
    for own, others in (("survival", list(pooled)[1:]), ("generic", list(pooled)[2:])):
        for other in others:
            found = scoring.compare(pooled[own], pooled[other], _COST_RATIO)
            form = "{difference:+.3f} ± {margin:.3f} {verdict}"
            cells = [form.format(**found[name]) if name in found else "" for name in names]
            rows.append([f"`{own}` less `{other}`", *cells])
    return _table(rows, "pair", *names)


def _calls(pooled: Mapping[str, ByUnit]) -> str:
    """Name every unit that was called too late, or in the first half of its life."""
    kinds: dict[str, Callable[[Figures], bool]] = {
        "missed: under 1% of the life left": lambda figures: not figures["warned"],
        "early: over half of the life left": lambda figures: figures["life_used"] < 0.5,
    }
    rows = [
        [
            f"`{model}`",
            kind,
            ", ".join(f"{u} ({f['life_used']:.1%})" for u, f in pooled[model].items() if holds(f)),
        ]
        for model in ("survival", "generic")
        for kind, holds in kinds.items()
    ]
    return _table(rows, "model", "first `replace`", "units, with the share of life used")


def _with_failures(
    config: ConfigDict,
    training: Sequence[MeasuredUnit],
    tested: Sequence[MeasuredUnit],
    count: int,
    seed: int,
) -> ByUnit:
    """Train on the first few of a random order of the training units."""
    order = np.random.default_rng(seed).permutation(len(training))
    units = [measured.unit for measured in tested]
    model = (
        fit_model(config, allow_for_duty(config, [training[i] for i in order[:count]]))
        if count
        else built_in(config, units[0])
    )
    table = pl.concat(held_out.forecasts_of_other_data(model, unit) for unit in units)
    return scoring.score_models(table, units, _COST_RATIO)[model.config.model.name]["by_unit"]


def curve(folder: Path) -> Tables:
    bearings: dict[int, ByUnit] = {count: {} for count in (0, 1, 2, 3, 5, 9)}
    for rig in ("phm2012", "xjtu_sy"):
        config = config_for(rig)
        for seed, fold in enumerate(folds.plan(config, measure_fleet(config, units_of(rig)))):
            for count, by_unit in bearings.items():
                found = _with_failures(config, fold.training, fold.held_out, count, seed)
                by_unit |= {f"{rig} {unit}": figures for unit, figures in found.items()}
    names: tuple[str, ...] = (*_MAIN[:5], "cost")
    rows = [[n, *_cells(scoring.summarise(b, _COST_RATIO), names)] for n, b in bearings.items()]
    yield _table(rows, "training failures", *names)
    config = _cmapss("FD001")
    (fold,) = folds.plan(config, measure_fleet(config, load_for_training(config)))
    names, rows = ("last_rmse_capped_h", "last_coverage_90"), []
    for count in (0, 1, 3, 10, 30, 100):
        by_unit = _with_failures(config, fold.training, fold.held_out, count, 0)
        rows.append([count, *_cells(scoring.summarise(by_unit, _COST_RATIO), names)])
    yield _table(rows, "training engines", *names)


def _cmapss(subset: str) -> ConfigDict:
    return config_of(f"cmapss.py:{subset}", {"data.root": str(real_data("cmapss"))})


def cmapss(folder: Path) -> Tables:
    names, rows = ("last_rmse_capped_h", "last_rmse_h", "last_coverage_90", "coverage_90"), []
    for subset in ("FD001", "FD004"):
        config = _cmapss(subset)
        scores = _evaluated(config, load_for_training(config), folder / subset)["models"]
        rows += [[subset, f"`{m}`", *_cells(f, names)] for m, f in scores.items() if names[0] in f]
    yield _table(rows, "set", "model", *names)


def challenge(folder: Path) -> Tables:
    config = config_for("phm2012", {"eval.protocol": "challenge"})
    scores = _evaluated(config, load_for_training(config), folder / "challenge")["challenge"]
    names = ("score", "score_by_recordings")
    yield _table(
        [[f"`{m}`", *_cells(f, names)] for m, f in scores["models"].items()], "model", *names
    )


def simulated(folder: Path) -> Tables:
    """Twenty pumps, of which eight are censored: by vibration alone, and with their limit on the flow."""
    rows = []
    for seed in range(3):
        fleet = {"seed": seed, "data.simulator.pumps": 20, "data.simulator.censored": 8}
        model = {"model.name": "survival", "eval.max_folds": 5}
        config = config_of("pump.py", fleet | model)
        units = load_for_training(config)
        plain = _evaluated(config, units, folder / f"pumps-{seed}")["models"]
        limited = config_of(
            "custom.py", model | {"seed": seed, "data.failure_when": "flow_l_min<8"}
        )
        by_flow = _evaluated(limited, units, folder / f"pumps-{seed}-flow")["models"]
        scores = {f"`{name}`": plain[name] for name in ("survival", "age_only", "no_signal")}
        scores |= {f"`{name}`, with the limit": by_flow[name] for name in ("survival", "limit")}
        rows += [[seed, name, *_cells(figures, _SIMULATED)] for name, figures in scores.items()]
    yield _table(rows, "fleet", "model", *_SIMULATED)


def invariances(folder: Path) -> Tables:
    yield _table(list(invariance.rows()), *invariance.HEADERS)


PARTS = {part.__name__: part for part in (rigs, curve, cmapss, challenge, simulated, invariances)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"among {', '.join(PARTS)}; by default all")
    parser.add_argument("--folder", type=Path, default=Path("runs/accuracy"))
    arguments = parser.parse_args()
    if unknown := set(arguments.parts) - set(PARTS):
        parser.error(f"no such part: {', '.join(unknown)}")
    logging.set_verbosity(logging.ERROR)
    devices.set_up()
    folder = arguments.folder.resolve()
    folder.mkdir(parents=True, exist_ok=True)
    for name in arguments.parts or PARTS:
        path, started = folder / f"{name}.md", time.monotonic()
        if not path.exists():
            tables = "\n\n".join(PARTS[name](folder))
            heading = f"## {name} ({time.monotonic() - started:.0f} s)"
            files.write_bytes(path, f"{heading}\n\n{tables}\n".encode())
        print(path.read_text(), flush=True)


if __name__ == "__main__":
    main()
