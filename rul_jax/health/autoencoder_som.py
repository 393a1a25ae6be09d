"""The pump paper's indicator: how far an autoencoder's code lies from a map of healthy codes."""

import functools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import jax
import numpy as np
from ml_collections import ConfigDict

from rul_jax.method import Method, Task
from rul_jax.nn import som
from rul_jax.nn.dcae import DCAE, STRUCTURES
from rul_jax.nn.dense import StackedAutoencoder
from rul_jax.observations import Observations
from rul_jax.signals.windows import Windows, draw_evenly
from rul_jax.system import devices
from rul_jax.system.trees import Tree
from rul_jax.training import loop
from rul_jax.training.step import Batch, Objective


class Autoencoder(NamedTuple):
    objective: Objective
    settings: ConfigDict
    block: tuple[int, int]  # For `devices.map_rows`.


def dcae(config: ConfigDict) -> Autoencoder:
    settings = config.health.dcae
    network = DCAE(STRUCTURES[settings.structure], tuple(settings.pools))
    # One window's activations fill a core's cache, unless the weights outweigh them.
    micro_batch = 1 if max(network.structure.widths) <= 256 else 4
    objective = Objective(network, _loss, micro_batch, precision=config.precision)
    return Autoencoder(objective, settings.train, (4, 8))


def sae(config: ConfigDict) -> Autoencoder:
    network = StackedAutoencoder(tuple(config.health.sae.widths), config.data.window)
    objective = Objective(network, _loss, least_share=16, precision=config.precision)
    return Autoencoder(objective, config.health.sae.train, (1, 128))


def _loss(network: Any, params: Tree, batch: Batch, keys: jax.Array) -> jax.Array:
    (windows,) = batch
    return ((network.apply({"params": params}, windows) - windows) ** 2).mean(1)


def _encode(network: Any, params: Tree, windows: jax.Array) -> jax.Array:
    return network.apply({"params": params}, windows, method="encode")


def _distances(_: None, weights: jax.Array, codes: jax.Array) -> jax.Array:
    return som.quantisation_error(weights, codes)


def _prepare(config: ConfigDict) -> Callable[[Observations], Windows]:
    return lambda seen: seen.windows(config)


def _drawer(
    lives: Sequence[Windows], first: int | None = None
) -> Callable[[np.random.Generator, int], Batch]:
    """Draw windows from whole lives, or from the `first` snapshots of each."""
    lengths = [len(windows.signals.index[:first]) for windows in lives]
    return lambda rng, size: draw_evenly(
        rng, lengths, size, lambda i, rows: (lives[i].draw(rng, rows),)
    )


def _fit(build: Callable[[ConfigDict], Autoencoder], task: Task) -> Tree:
    objective, settings, block = build(task.config)
    lives = [life.inputs for life in task.training]
    params = loop.initial_params(objective.network, lives[0][:1], task.job)
    state = loop.train(objective, params, _drawer(lives), settings, task.job)
    rng, map_settings = task.job.rng(3), task.config.health.som
    (healthy,) = _drawer(lives, task.config.data.baseline)(rng, map_settings.samples)
    codes = devices.map_rows(_encode, objective.network, state["params"], healthy, block)
    return state | {"map": _fit_map(codes, map_settings, rng)}


def _fit_map(codes: np.ndarray, settings: ConfigDict, rng: np.random.Generator) -> jax.Array:
    side = som.side_for(len(codes))
    weights = codes[rng.choice(len(codes), (side, side), replace=side**2 > len(codes))]
    if settings.rule == "batch":
        return som.fit_batch(weights, codes, side / 4, settings.epochs)
    order = np.concatenate([rng.permutation(len(codes)) for _ in range(settings.epochs)])
    return som.fit_online(weights, codes[order], side / 4, 0.5)


def _predict(
    build: Callable[[ConfigDict], Autoencoder], config: ConfigDict, state: Tree, windows: Windows
) -> np.ndarray:
    objective, _, block = build(config)
    codes = devices.map_rows(_encode, objective.network, state["params"], windows, block)
    return windows.by_snapshot(devices.map_rows(_distances, None, state["map"], codes, (1, 256)))


DCAE_SOM = Method(_prepare, functools.partial(_fit, dcae), functools.partial(_predict, dcae))
SAE_SOM = Method(_prepare, functools.partial(_fit, sae), functools.partial(_predict, sae))
