"""Pairwise comparison learning: a score that tells which of a unit's two snapshots came later."""

import jax
import numpy as np
from ml_collections import ConfigDict

from rul_jax.method import Method, Task, standardise, standardiser
from rul_jax.nn.dense import MLP
from rul_jax.observations import RelativeFeatures
from rul_jax.signals.windows import draw_evenly
from rul_jax.system import devices
from rul_jax.system.trees import Tree
from rul_jax.training import loop
from rul_jax.training.step import Batch, Objective


def _network(config: ConfigDict) -> MLP:
    return MLP((*config.health.pascal.widths, 1))


def _score(network: MLP, params: Tree, rows: jax.Array) -> jax.Array:
    return jax.numpy.asarray(network.apply({"params": params}, rows))[:, 0]


def _loss(network: MLP, params: Tree, batch: Batch, keys: jax.Array) -> jax.Array:
    earlier, later = batch
    return jax.nn.softplus(_score(network, params, earlier) - _score(network, params, later))


def _fit(task: Task) -> Tree:
    scaler = standardiser([life.inputs for life in task.training])
    lives = [standardise(scaler, life.inputs) for life in task.training]

    def draw(rng: np.random.Generator, size: int) -> Batch:
        def pairs(unit: int, rows: np.ndarray) -> Batch:
            others = rng.integers(len(lives[unit]), size=len(rows))
            return lives[unit][np.minimum(rows, others)], lives[unit][np.maximum(rows, others)]

        return draw_evenly(rng, list(map(len, lives)), size, pairs)

    network = _network(task.config)
    params = loop.initial_params(network, lives[0], task.job)
    objective = Objective(network, _loss, least_share=128, steps_per_call=50)
    return {"scaler": scaler} | loop.train(
        objective, params, draw, task.config.health.pascal.train, task.job
    )


def _predict(config: ConfigDict, state: Tree, inputs: np.ndarray) -> np.ndarray:
    rows = standardise(state["scaler"], inputs)
    return devices.map_rows(_score, _network(config), state["params"], rows, (1, 256))


PASCAL = Method(RelativeFeatures, _fit, _predict, network=_network)
