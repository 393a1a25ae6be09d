"""A model's saved form: an Orbax checkpoint of arrays and JSON."""

import dataclasses
from collections.abc import Mapping
from pathlib import Path

from rul_jax import plugins
from rul_jax.config import SETTINGS, apply_overrides, default_config, flatten
from rul_jax.data.unit import Layout
from rul_jax.errors import InputError, unknown_name
from rul_jax.observations import Schema
from rul_jax.pipeline import migration, results, settings
from rul_jax.pipeline.model import Fitted, Model
from rul_jax.signals.features import Feature
from rul_jax.system import trees
from rul_jax.training import checkpoints


def save_model(model: Model, path: Path) -> None:
    arrays, rest = trees.split(trees.to_tree(model.fitted))
    facts = {
        **plugins.saved_form(model.config),
        "layout": model.layout._asdict(),
        "features": [feature._asdict() for feature in model.schema.features],
        "covariates": model.schema.covariates,
        "rest": rest,
        "notes": model.notes,
        "simulated": model.simulated,
    }
    checkpoints.save(path, arrays, facts)


def load_model(path: Path) -> Model:
    arrays, facts = checkpoints.load(path)
    if "config" not in facts:
        raise InputError(f"{path} holds one stage of a fit, not a whole model.")
    arrays, facts = migration.migrate(arrays, facts)
    plugins.check(facts)
    config = apply_overrides(default_config(), flatten(facts["config"]))
    schema = Schema(
        trees.from_tree(Layout, facts["layout"]),
        tuple(Feature(**feature) for feature in facts["features"]),
        tuple(facts["covariates"]),
    )
    fitted = trees.from_tree(Fitted, trees.join(arrays, facts["rest"]))
    return Model(config, schema, fitted, tuple(facts["notes"]), facts["simulated"])


def open_model(workdir: Path, overrides: Mapping[str, object]) -> Model:
    """Load a run's model, with other values for settings that describe the input or the decision."""
    if not (workdir / results.MODEL).is_dir():
        raise InputError(
            f"{workdir} holds no saved model. Train with this --workdir first, or let that run finish."
        )
    model = load_model(workdir / results.MODEL)
    adjustable = [name for name, setting in flatten(SETTINGS).items() if setting.adjustable]
    for name in overrides.keys() - set(adjustable):
        raise unknown_name("setting for a saved model:", name, adjustable)
    config = settings.resolve(apply_overrides(model.config, overrides))
    return dataclasses.replace(model, config=config)
