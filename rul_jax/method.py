"""The one interface of health indicators and models."""

import pkgutil
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from ml_collections import ConfigDict

from rul_jax.observations import Observations
from rul_jax.signals import filters
from rul_jax.system.trees import Tree

if TYPE_CHECKING:  # Applying a model needs no training code.
    from rul_jax.training.loop import Job


class Life(NamedTuple):
    """A training unit as a method sees it. Arrays have a row per usable snapshot."""

    inputs: Any  # What the method's `prepare` gave.
    age_h: np.ndarray
    end_h: float  # The age at failure or at censoring.
    failed: bool
    condition: str
    label: np.ndarray | None = None  # From 1 to 0, for models that learn one.


class Task(NamedTuple):
    """Everything that a fit may see."""

    config: ConfigDict
    job: "Job"
    training: Sequence[Life]
    validation: Sequence[Life] = ()  # For early stopping only.
    prior: Any = None  # The fleet's lives as a `models.bins.Prior`, for models.


class Encoded(NamedTuple):
    values: np.ndarray  # As from `predict`.
    codes: np.ndarray  # [snapshots, width]


class Method(NamedTuple):
    """An indicator or a model.

    Attributes:
        prepare: Given the config, returns a function that turns one unit's next observations into
            inputs, or a `Filter` if it remembers the past. Nothing in it is fitted.
        fit: Returns what was learned: nested dicts of arrays.
        predict: `predict(config, fitted, inputs)` gives a row per snapshot. An indicator's value
            rises with wear. A model's entry names the link that turns its output into evidence.
        encode: For an indicator that has codes, `predict` with them. Models find them in `seen.indicator`.
        network: Given the config, the Flax module whose parameters `fit` returns as `params`.
    """

    prepare: Callable[[ConfigDict], Callable[[Observations], Any] | filters.Filter]
    fit: Callable[[Task], Tree]
    predict: Callable[[ConfigDict, Tree, Any], np.ndarray]
    encode: Callable[[ConfigDict, Tree, Any], Encoded] | None = None
    network: Callable[[ConfigDict], Any] | None = None

    def inputs(self, config: ConfigDict) -> filters.Filter:
        """Return the filter from observations to this method's inputs."""
        prepared = self.prepare(config)
        return prepared if isinstance(prepared, filters.Filter) else filters.stateless(prepared)


def resolve(registry: Mapping[str, Any], name: str) -> Method:
    """Import the method that a registry lists under this name."""
    return pkgutil.resolve_name(registry[name].path)


def standardiser(lives: Sequence[np.ndarray]) -> Tree:
    """Fit the mean and deviation of [rows, features] arrays, each unit weighing the same."""
    mean = np.mean([rows.mean(0) for rows in lives], axis=0)
    variance = np.mean([((rows - mean) ** 2).mean(0) for rows in lives], axis=0)
    return {"mean": mean, "deviation": np.sqrt(variance) + 1e-6}


def standardise(scaler: Tree, rows: np.ndarray) -> np.ndarray:
    return ((rows - scaler["mean"]) / scaler["deviation"]).astype(np.float32)
