"""Training a network whose logit should match a label between 0 and 1."""

from collections.abc import Callable, Sequence
from typing import Any

import jax
import numpy as np
import optax
from ml_collections import ConfigDict
from scipy.special import expit

from rul_jax.errors import InputError
from rul_jax.method import Life, Method, Task, standardise, standardiser
from rul_jax.nn import modes
from rul_jax.signals import filters
from rul_jax.signals.windows import draw_evenly
from rul_jax.system import devices
from rul_jax.system.trees import Tree
from rul_jax.training import loop
from rul_jax.training.step import Batch, Objective

_VALIDATION_EXAMPLES = 256

# `take(rng, inputs, rows)` gives the network's input at those snapshots of a life.
Take = Callable[[np.random.Generator, Any, np.ndarray], np.ndarray]


def _one_each(network: Any, output: jax.Array, count: int) -> jax.Array:
    if (shape := getattr(output, "shape", type(output).__name__)) not in ((count,), (count, 1)):
        raise InputError(
            f"{type(network).__name__} must give one logit per example, as [n] or [n, 1]. "
            f"For {count} examples it gives {shape}."
        )
    return output.reshape(count)


def cross_entropy(network: Any, params: Tree, batch: Batch, keys: jax.Array) -> jax.Array:
    inputs, labels = batch
    logits = _one_each(network, modes.train(network, params, inputs, keys)[0], len(inputs))
    return optax.sigmoid_binary_cross_entropy(logits, labels)


def _logits(network: Any, params: Tree, inputs: jax.Array) -> jax.Array:
    return _one_each(network, modes.predict(network, params, inputs), len(inputs))


def predict(objective: Objective, params: Tree, inputs: Any) -> np.ndarray:
    block = (1, min(objective.micro_batch, 128))
    return expit(devices.map_rows(_logits, objective.network, params, inputs, block).astype(float))


def _drawer(lives: Sequence[Life], take: Take) -> Callable[[np.random.Generator, int], Batch]:
    labels = [np.asarray(life.label) for life in lives]
    return lambda rng, size: draw_evenly(
        rng,
        list(map(len, labels)),
        size,
        lambda i, rows: (take(rng, lives[i].inputs, rows), labels[i][rows]),
    )


def fit(
    task: Task, objective: Objective, settings: ConfigDict, take: Take, augment: Take | None = None
) -> loop.Trained:
    """Train with early stopping. `augment` stands in for `take` in training, and not in validation."""
    held_back = _drawer(task.validation or task.training, take)
    inputs, labels = held_back(task.job.rng(3), _VALIDATION_EXAMPLES)

    def validate(params: Tree) -> float:
        output = predict(objective, params, inputs).clip(1e-7, 1 - 1e-7)
        return -float(np.mean(labels * np.log(output) + (1 - labels) * np.log1p(-output)))

    params = loop.initial_params(objective.network, inputs, task.job)
    draw = _drawer(task.training, augment or take)
    return loop.train(
        objective, params, draw, settings, task.job, validate if task.validation else None
    )


def relative_levels(config: ConfigDict) -> filters.Filter:
    """Every level less its baseline, for waveforms and trend tables alike: [snapshots, features]."""
    return filters.stateless(lambda seen: seen.levels - seen.baseline)


def over_history(
    section: str,
    network: Callable[[ConfigDict], Any],
    features: Callable[[ConfigDict], filters.Filter] = relative_levels,
) -> Method:
    """Return the method of a network from standardised features [n, history, features] to logits.

    `config.model[section]` has `history` and `train`.
    """

    def prepare(config: ConfigDict) -> filters.Filter:
        recent = filters.chain(features(config), filters.trailing(config.model[section].history))
        return filters.chain(recent, filters.stateless(lambda inputs: inputs.swapaxes(1, 2)))

    def fit_scaled(task: Task) -> Tree:
        scaler = standardiser([life.inputs[:, -1] for life in task.training])
        goal = history_objective(task.config, network(task.config))
        settings = task.config.model[section].train
        trained = fit(task, goal, settings, lambda _, x, rows: standardise(scaler, x[rows]))
        return trained | {"scaler": scaler}

    def predict_scaled(config: ConfigDict, fitted: Tree, inputs: np.ndarray) -> np.ndarray:
        goal = history_objective(config, network(config))
        return predict(goal, fitted["params"], standardise(fitted["scaler"], inputs))

    return Method(prepare, fit_scaled, predict_scaled, network=network)


def history_objective(config: ConfigDict, network: Any) -> Objective:
    return Objective(
        network, cross_entropy, least_share=16, steps_per_call=25, precision=config.precision
    )
