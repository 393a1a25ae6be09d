"""Studies: a sweep over config overrides and seeds."""

import contextlib
import functools
import shlex
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from absl import logging
from ml_collections import ConfigDict

from rul_jax.config import apply_overrides, load_config, split_names
from rul_jax.data.sources.fleet import load_for_training
from rul_jax.data.unit import Unit
from rul_jax.errors import InputError, listing
from rul_jax.evaluation import workdir
from rul_jax.evaluation.run import evaluate
from rul_jax.models import BASELINES
from rul_jax.pipeline import recipes, results, settings
from rul_jax.system import files, processes
from rul_jax.training import provenance, side_by_side

_FIELDS = ("title", "base", "overrides", "variants", "seeds", "metrics")


def _overrides(text: str) -> dict[str, str]:
    """Read `model.name=bilstm model.label=linear`."""
    try:
        pairs = [word.partition("=") for word in shlex.split(text)]
    except ValueError as error:
        raise InputError(f"Cannot read the study's settings {text!r}: {error}.") from None
    return {name: value for name, _, value in pairs}


def _check(study: ConfigDict) -> None:
    if missing := [field for field in _FIELDS if field not in study]:
        raise InputError(
            f"This is not a study: it lacks {listing(missing, 6)}. See configs/studies."
        )
    for field in _FIELDS:
        if field != "variants" and not isinstance(study[field], str):
            raise InputError(f"A study's {field} must be text, not {study[field]!r}.")
    for variant in study.variants if isinstance(study.variants, list | tuple) else [None]:
        match variant:
            case (str(), str()):
                continue
        raise InputError(
            "A study's variants must be a list of pairs: a name, and settings as text."
        )
    if not (split_names(study.seeds) and study.variants and split_names(study.metrics)):
        raise InputError("A study needs at least one seed, one variant and one metric.")


def plan(study: ConfigDict, overrides: Mapping[str, str]) -> dict[str, list[ConfigDict]]:
    """Return each variant's config for each seed, all checked. The user's overrides come before a variant's."""
    _check(study)
    base = apply_overrides(
        settings.complete(load_config(study.base)),
        {"eval.final_fit": False} | _overrides(study.overrides) | dict(overrides),
    )
    seeds = dict.fromkeys(split_names(study.seeds))
    return {
        name: [
            settings.resolve(apply_overrides(base, _overrides(text) | {"seed": seed}))
            for seed in seeds
        ]
        for name, text in study.variants
    }


class _Run(NamedTuple):
    variant: str
    config: ConfigDict


def _rounds(configs: Mapping[str, list[ConfigDict]]) -> list[list[_Run]]:
    """Give each process a run. A round's runs are seeds of one variant where possible, so they end together."""
    size = processes.count()
    runs = [
        _Run(variant, config)
        for first in range(0, len(next(iter(configs.values()))), size)
        for variant, by_seed in configs.items()
        for config in by_seed[first : first + size]
    ]
    return [runs[first : first + size] for first in range(0, len(runs), size)]


def _data_key(config: ConfigDict) -> str:
    simulator_seed = config.data.name == "pump" and config.seed
    return files.digest(config.data.to_dict(), config.eval.protocol, simulator_seed)


def _metrics(
    configs: list[ConfigDict], loaded: Mapping[str, list[Unit]], folder: Path, scoring: str
) -> list[dict[str, Any]]:
    """Return each run's metrics, after doing those that the folder lacks."""
    names, runs = [], {}
    for config in configs:
        units = loaded[_data_key(config)]
        code = files.digest(scoring, *(recipes.digest(config, k) for k in ("health", "model")))
        names.append(f"{workdir.name_for(config, units)}-{code[:6]}")
        runs[names[-1]] = config, units, folder / "runs" / names[-1]
    processes.alike("their settings, their data or their code", lambda: names, files.digest)

    def claim(held: contextlib.ExitStack) -> list[str]:
        lacking = [name for name in runs if not (runs[name][2] / results.METRICS).exists()]
        for config, units, place in map(runs.__getitem__, lacking):
            held.enter_context(workdir.claim(place, config, units))
        return lacking

    with contextlib.ExitStack() as held:
        lacking = processes.from_leader(lambda: claim(held))
        side_by_side.each(
            lambda name: evaluate(*runs[name], folder / "stages"), lacking, has_parts=True
        )
    return processes.from_leader(
        lambda: [results.read_json(runs[name][2] / results.METRICS) for name in names]
    )


def _loaded(runs: list[_Run], before: Mapping[str, list[Unit]]) -> dict[str, list[Unit]]:
    configs = {_data_key(config): config for _, config in runs}
    return {key: before.get(key) or load_for_training(config) for key, config in configs.items()}


def _scores(metrics: dict[str, Any], model: str) -> dict[str, Any]:
    own, indicator = metrics["models"].get(model, {"by_unit": {}}), metrics["indicator"]
    by_unit = {
        unit: figures | own["by_unit"].get(unit, {})
        for unit, figures in indicator["by_unit"].items()
    }
    return indicator | own | {"by_unit": by_unit}


def run(
    configs: Mapping[str, list[ConfigDict]], folder: Path
) -> tuple[dict[str, list[dict[str, Any]]], bool]:
    """Return each variant's scores per seed, then the baselines', and whether the data is simulated.

    Studies in one folder share their runs and stages, so nothing is computed twice, unless its code has changed.
    """
    found: dict[str, list[dict[str, Any]]] = {variant: [] for variant in configs}
    loaded: dict[str, list[Unit]] = {}
    scoring = provenance.digest([Path(__file__)])
    for runs in _rounds(configs):
        logging.info("%s", "; ".join(f"{variant}, seed {config.seed}" for variant, config in runs))
        loaded = processes.alike("their data", functools.partial(_loaded, runs, loaded), "".join)
        done = _metrics([config for _, config in runs], loaded, folder, scoring)
        for (variant, _), metrics in zip(runs, done, strict=True):
            found[variant].append(metrics)
    scores = {
        variant: [_scores(metrics, by_seed[0].model.name) for metrics in found[variant]]
        for variant, by_seed in configs.items()
    }
    last = list(configs)[-1]
    for name in () if configs[last][0].model.name in BASELINES else BASELINES:
        if rows := [m["models"][name] for m in found[last] if name in m["models"]]:
            scores.setdefault(name, rows)
    return scores, any(metrics["simulated"] for runs in found.values() for metrics in runs)
