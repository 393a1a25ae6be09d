"""Training a network whose logit should match a label between 0 and 1."""

from collections.abc import Callable, Sequence
from typing import Any

import jax
import numpy as np
import optax
from ml_collections import ConfigDict
from scipy.special import expit

from rul_jax.method import Life, Task
from rul_jax.signals.windows import draw_evenly
from rul_jax.system import devices
from rul_jax.system.trees import Tree
from rul_jax.training import loop
from rul_jax.training.step import Batch, Objective

_VALIDATION_EXAMPLES = 256


def cross_entropy(network: Any, params: Tree, batch: Batch, keys: jax.Array) -> jax.Array:
    inputs, labels = batch
    return optax.sigmoid_binary_cross_entropy(
        network.apply({"params": params}, inputs, keys), labels
    )


def _logits(network: Any, params: Tree, inputs: jax.Array) -> jax.Array:
    return network.apply({"params": params}, inputs)


def predict(objective: Objective, params: Tree, inputs: Any) -> np.ndarray:
    block = (1, min(objective.micro_batch, 128))
    return expit(devices.map_rows(_logits, objective.network, params, inputs, block).astype(float))


def fit(
    task: Task,
    objective: Objective,
    settings: ConfigDict,
    take: Callable[[np.random.Generator, Any, np.ndarray], np.ndarray],
) -> Tree:
    """Train with early stopping. `take(rng, inputs, rows)` gives the network's input at those snapshots."""

    def drawer(lives: Sequence[Life]) -> Callable[[np.random.Generator, int], Batch]:
        labels = [np.asarray(life.label) for life in lives]
        return lambda rng, size: draw_evenly(
            rng,
            list(map(len, labels)),
            size,
            lambda i, rows: (take(rng, lives[i].inputs, rows), labels[i][rows]),
        )

    inputs, labels = drawer(task.validation or task.training)(task.job.rng(3), _VALIDATION_EXAMPLES)

    def validate(params: Tree) -> float:
        output = predict(objective, params, inputs).clip(1e-7, 1 - 1e-7)
        return -float(np.mean(labels * np.log(output) + (1 - labels) * np.log1p(-output)))

    params = loop.initial_params(objective.network, inputs, task.job)
    return loop.train(
        objective,
        params,
        drawer(task.training),
        settings,
        task.job,
        validate if task.validation else None,
    )
