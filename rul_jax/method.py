"""The one interface of health indicators and models."""

import pkgutil
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from ml_collections import ConfigDict

from rul_jax.observations import Observations
from rul_jax.training.checkpoints import State
from rul_jax.training.loop import Job


class Life(NamedTuple):
    """A training unit. Arrays have a row per usable snapshot."""

    inputs: Any  # What the method's `prepare` gave.
    age_h: np.ndarray
    end_h: float  # The age at failure or at censoring.
    failed: bool
    condition: str
    label: np.ndarray | None = None  # From 1 to 0, for models that learn one.


class Task(NamedTuple):
    """Everything that a fit may see."""

    config: ConfigDict
    job: Job
    training: Sequence[Life]
    validation: Sequence[Life] = ()  # For early stopping only.
    prior: State | None = None  # The fleet's lives, for models.


class Method(NamedTuple):
    """An indicator or a model.

    Attributes:
        prepare: Given the config, returns a function that turns one unit's next observations into
            inputs. It is called on them in order and may remember the past. Nothing in it is fitted.
        fit: Returns the fitted state: nested dicts of arrays.
        predict: `predict(config, state, inputs)` gives a row per snapshot. An indicator's value
            rises with wear. A model's is its label, or else its weights for `lifetime.TILTS`.
    """

    prepare: Callable[[ConfigDict], Callable[[Observations], Any]]
    fit: Callable[[Task], State]
    predict: Callable[[ConfigDict, State, Any], np.ndarray]


def resolve(registry: Mapping[str, Any], name: str) -> Method:
    """Import the method that a registry lists under this name."""
    return pkgutil.resolve_name(registry[name].path)


def standardiser(lives: Sequence[np.ndarray]) -> State:
    """Fit the mean and deviation of [rows, features] arrays, each unit weighing the same."""
    mean = np.mean([rows.mean(0) for rows in lives], axis=0)
    variance = np.mean([((rows - mean) ** 2).mean(0) for rows in lives], axis=0)
    return {"mean": mean, "deviation": np.sqrt(variance) + 1e-6}


def standardise(scaler: State, rows: np.ndarray) -> np.ndarray:
    return ((rows - scaler["mean"]) / scaler["deviation"]).astype(np.float32)
