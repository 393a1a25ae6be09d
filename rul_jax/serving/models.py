"""The model that answers: a run's, or the built-in one."""

from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from ml_collections import ConfigDict

from rul_jax.config import apply_overrides, default_config, flatten
from rul_jax.data.unit import Layout, Unit
from rul_jax.errors import InputError
from rul_jax.models import GENERIC
from rul_jax.pipeline import settings
from rul_jax.pipeline.model import Model, built_in
from rul_jax.pipeline.saved import open_model
from rul_jax.system import files, trees
from rul_jax.training import checkpoints

_OF_BUILT_IN = ("data.", "machine.", "forecast.")
_CHOICES = ("forecast.", "machine.", "data.max_gap_h", "data.failure_when")
_OF_NO_EFFECT = ("data.root", "data.units")


class Served(NamedTuple):
    """A saved model, or with None the built-in one, which is made for each unit as it is recorded.

    Attributes:
        basis: A digest of the model and of the settings that shape a unit's state.
        choices: One of the other settings, under which a state can be carried on.
    """

    config: ConfigDict
    saved: Model | None
    rate_is_given: bool
    basis: str
    choices: str

    @property
    def layout(self) -> Layout | None:
        return self.saved.layout if self.saved else None

    @property
    def covariates(self) -> tuple[str, ...] | None:
        return self.saved.schema.covariates if self.saved else None

    @property
    def notes(self) -> tuple[str, ...]:
        return self.saved.notes if self.saved else ()

    def model_for(self, unit: Unit) -> Model:
        return self.saved or built_in(self.config, unit)


def of_model(model: Model | ConfigDict, rate_is_given: bool = False) -> Served:
    """Serve a saved model, or the built-in one with these settings."""
    saved = model if isinstance(model, Model) else None
    config = model.config if isinstance(model, Model) else model
    values = {k: v for k, v in flatten(config.to_dict()).items() if k not in _OF_NO_EFFECT}
    choices = {name: values.pop(name) for name in list(values) if name.startswith(_CHOICES)}
    fitted = checkpoints.checksum(trees.split(trees.to_tree(saved.fitted))[0] if saved else {})
    basis = files.digest(values, rate_is_given, fitted)
    return Served(config, saved, rate_is_given, basis, files.digest(choices))


def choose(workdir: Path | None, overrides: Mapping[str, object]) -> Served:
    rate_is_given = "data.sample_rate_hz" in overrides
    if workdir:
        return of_model(open_model(workdir, overrides), rate_is_given)
    config = apply_overrides(default_config(), {"model.name": GENERIC, **overrides})
    for name in sorted(overrides):
        if not name.startswith(_OF_BUILT_IN):
            raise InputError(
                f"Without --workdir the built-in model answers, and {name} is a setting for training."
            )
    return of_model(settings.resolve(config), rate_is_given)
