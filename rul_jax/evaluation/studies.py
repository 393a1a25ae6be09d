"""Studies: a sweep over config overrides and seeds."""

import shlex
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from absl import logging
from ml_collections import ConfigDict

from rul_jax.config import apply_overrides, load_config, split_names
from rul_jax.data.sources.fleet import load_for_training
from rul_jax.errors import InputError, listing
from rul_jax.evaluation import workdir
from rul_jax.evaluation.run import evaluate
from rul_jax.models import BASELINES
from rul_jax.pipeline import recipes, results, settings
from rul_jax.system import files
from rul_jax.training import provenance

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


def run(
    configs: Mapping[str, list[ConfigDict]], folder: Path
) -> tuple[dict[str, list[dict[str, Any]]], bool]:
    """Return each variant's scores per seed, then the baselines', and whether the data is simulated.

    Studies in one folder share their runs and stages, so nothing is computed twice, unless its code has changed.
    """
    scores: dict[str, list[dict[str, Any]]] = {name: [] for name in configs}
    baselines: dict[str, list[dict[str, Any]]] = {}
    simulated, loaded, scoring = False, {}, provenance.digest([Path(__file__)])
    for position in range(len(next(iter(configs.values())))):
        for name, by_seed in configs.items():
            config = by_seed[position]
            logging.info("%s, seed %d", name, config.seed)
            simulator_seed = config.data.name == "pump" and config.seed
            key = files.digest(config.data.to_dict(), config.eval.protocol, simulator_seed)
            if key not in loaded:
                loaded = {key: load_for_training(config)}
            code = files.digest(scoring, *(recipes.digest(config, k) for k in ("health", "model")))
            place = folder / "runs" / f"{workdir.name_for(config, loaded[key])}-{code[:6]}"
            if not (place / results.METRICS).exists():
                with workdir.claim(place, config, loaded[key]):
                    evaluate(config, loaded[key], place, folder / "stages")
            metrics = results.read_json(place / results.METRICS)
            own = metrics["models"].get(config.model.name, {"by_unit": {}})
            indicator = metrics["indicator"]
            by_unit = {
                unit: figures | own["by_unit"].get(unit, {})
                for unit, figures in indicator["by_unit"].items()
            }
            scores[name].append(indicator | own | {"by_unit": by_unit})
            simulated |= metrics["simulated"]
        for name in () if config.model.name in BASELINES else BASELINES:
            if name in metrics["models"]:
                baselines.setdefault(name, []).append(metrics["models"][name])
    return scores | {
        name: runs for name, runs in baselines.items() if name not in scores
    }, simulated
