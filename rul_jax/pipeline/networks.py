"""The networks inside a fitted model."""

from typing import Any, NamedTuple

import numpy as np

from rul_jax.data.unit import Unit
from rul_jax.errors import InputError, unknown_name
from rul_jax.health import INDICATORS
from rul_jax.method import resolve
from rul_jax.models import MODELS
from rul_jax.observations import Observer, measure
from rul_jax.pipeline.apply import Forecaster
from rul_jax.pipeline.measured import MeasuredUnit
from rul_jax.pipeline.model import Model
from rul_jax.system.trees import Tree


class Network(NamedTuple):
    """Use it as `module.apply(variables, x)`."""

    module: Any
    variables: Tree


def _stages(model: Model) -> dict[str, Tree]:
    """Return what each stage learned, named as its checkpoint is."""
    members = model.fitted.hours.members if model.fitted.hours else {}
    named = {f"member-{int(number) + 1}": member for number, member in members.items()}
    return {"health": model.fitted.indicator} | named


def network(model: Model, stage: str = "member-1") -> Network:
    """Return the Flax module and the trained variables of `health`, or of `member-1` and so on."""
    from rul_jax.nn import modes

    stages, config = _stages(model), model.config
    if stage not in stages:
        raise unknown_name("stage", stage, stages)
    registry, name = (
        (INDICATORS, config.health.name) if stage == "health" else (MODELS, config.model.name)
    )
    build = resolve(registry, name).network
    if build is None or "params" not in stages[stage]:
        raise InputError(f"The stage {stage} of this model, {name}, is not a single Flax network.")
    return Network(build(config), modes.variables(stages[stage]["params"]))


def encode(model: Model, unit: Unit) -> np.ndarray:
    """Return the autoencoder's code of each snapshot, [snapshots, width]; NaN for one that is left out."""
    config, method = model.config, resolve(INDICATORS, model.config.health.name)
    if method.encode is None:
        raise InputError(
            f"The indicator {config.health.name} has no codes. Fit with health.name=dcae_som."
        )
    forecaster = Forecaster(model)
    _, audited, _ = forecaster.update(forecaster.init(unit), unit)
    observer = Observer(config, model.schema, model.fitted.duty)
    measured = MeasuredUnit(audited, observer, *measure(model.schema, audited))
    found = method.encode(config, model.fitted.indicator, measured.life(method).inputs).codes
    codes = np.full((len(unit.age_h), found.shape[1]), np.nan, found.dtype)
    codes[measured.seen.rows] = found
    return codes


def training_record(model: Model) -> dict[str, Any]:
    """Collect what the report shows of the saved model."""
    stages = _stages(model)
    names = {stage: stage.replace("-", " ") for stage in stages} | {
        "health": model.config.health.name
    }
    return {
        "curves": {
            names[stage]: part["curve"] for stage, part in stages.items() if "curve" in part
        },
        "map": stages["health"].get("map"),
        "examples": stages["health"].get("examples"),
        "attention": stages.get("member-1", {}).get("attention"),
    }
