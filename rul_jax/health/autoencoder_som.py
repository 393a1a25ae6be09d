"""The pump paper's indicator: how far an autoencoder's code lies from a map of healthy codes."""

import functools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import jax
import numpy as np
from ml_collections import ConfigDict

from rul_jax.health.autoencoder_inputs import Inputs, Spectra, prepare
from rul_jax.method import Encoded, Method, Task
from rul_jax.nn import som
from rul_jax.nn.dcae import DCAE, STRUCTURES
from rul_jax.nn.dense import StackedAutoencoder
from rul_jax.signals import spectra
from rul_jax.signals.windows import draw_evenly
from rul_jax.system import devices
from rul_jax.system.trees import Tree
from rul_jax.training import loop
from rul_jax.training.step import Batch, Objective, formulation

_SPECTRUM_POOLS = (2, 2)
_CODES_SHOWN = 100


class Autoencoder(NamedTuple):
    objective: Objective
    settings: ConfigDict
    block: tuple[int, int]  # For `devices.map_rows`.


def dcae(config: ConfigDict) -> Autoencoder:
    settings, structure = config.health.dcae, STRUCTURES[config.health.dcae.structure]
    if config.health.input == "spectrum":
        network = DCAE(structure, _SPECTRUM_POOLS, formulation())
        objective = Objective(
            network, _loss, least_share=32, steps_per_call=25, precision=config.precision
        )
        return Autoencoder(objective, settings.train, (8, 64))
    network = DCAE(structure, tuple(settings.pools), formulation())
    # One window's activations fill a core's cache, unless the weights outweigh them.
    micro_batch = 1 if max(structure.widths) <= 256 else 4
    objective = Objective(network, _loss, micro_batch, precision=config.precision)
    return Autoencoder(objective, settings.train, (4, 8))


def sae(config: ConfigDict) -> Autoencoder:
    length = spectra.BANDS if config.health.input == "spectrum" else config.data.window
    network = StackedAutoencoder(tuple(config.health.sae.widths), length)
    objective = Objective(network, _loss, least_share=16, precision=config.precision)
    return Autoencoder(objective, config.health.sae.train, (1, 128))


def _rebuilt(network: Any, params: Tree, rows: jax.Array) -> jax.Array:
    return network.apply({"params": params}, rows)


def _loss(network: Any, params: Tree, batch: Batch, keys: jax.Array) -> jax.Array:
    (rows,) = batch
    return ((_rebuilt(network, params, rows) - rows) ** 2).mean(1)


def _codes(network: Any, params: Tree, rows: jax.Array) -> jax.Array:
    return network.apply({"params": params}, rows, method="encode")


def _distances(_: None, weights: jax.Array, codes: jax.Array) -> jax.Array:
    return som.quantisation_error(weights, codes)


def _drawer(
    lives: Sequence[Inputs], first: int | None = None
) -> Callable[[np.random.Generator, int], Batch]:
    """Draw from whole lives, or from the `first` snapshots of each."""
    lengths = [min(inputs.snapshots, first or inputs.snapshots) for inputs in lives]
    return lambda rng, size: draw_evenly(
        rng, lengths, size, lambda i, rows: (lives[i].draw(rng, rows),)
    )


def _fit(build: Callable[[ConfigDict], Autoencoder], task: Task) -> Tree:
    objective, settings, block = build(task.config)
    network, lives = objective.network, [life.inputs for life in task.training]
    start = loop.initial_params(network, lives[0][:1], task.job)
    trained = loop.train(objective, start, _drawer(lives), settings, task.job)
    encode = functools.partial(devices.map_rows, _codes, network, trained["params"], block=block)
    rng, map_settings = task.job.rng(3), task.config.health.som
    (healthy,) = _drawer(lives, task.config.data.baseline)(rng, map_settings.samples)
    weights = _fit_map(encode(healthy), map_settings, rng)

    # Kept for the report: how one life, a failed one if there is any, goes through the network.
    shown = max(task.training, key=lambda life: life.failed).inputs
    rows = shown.first_of(np.linspace(0, shown.snapshots - 1, _CODES_SHOWN).astype(int))
    three = rows[[_CODES_SHOWN // 20, _CODES_SHOWN // 2, -1]]
    rebuilt = devices.map_rows(_rebuilt, network, trained["params"], three, (3, 1))
    examples = {"inputs": three, "rebuilt": rebuilt, "codes": encode(rows)}
    if isinstance(shown, Spectra):
        examples["frequencies_hz"] = shown.frequencies_hz
    return trained | {"map": weights, "examples": examples}


def _fit_map(codes: np.ndarray, settings: ConfigDict, rng: np.random.Generator) -> jax.Array:
    side = som.side_for(len(codes))
    weights = codes[rng.choice(len(codes), (side, side), replace=side**2 > len(codes))]
    if settings.rule == "batch":
        return som.fit_batch(weights, codes, side / 4, settings.epochs)
    order = np.concatenate([rng.permutation(len(codes)) for _ in range(settings.epochs)])
    return som.fit_online(weights, codes[order], side / 4, 0.5)


def _method(build: Callable[[ConfigDict], Autoencoder]) -> Method:
    def encode(config: ConfigDict, fitted: Tree, inputs: Inputs) -> Encoded:
        objective, _, block = build(config)
        codes = devices.map_rows(_codes, objective.network, fitted["params"], inputs, block)
        distances = devices.map_rows(_distances, None, fitted["map"], codes, (4, 256))
        return Encoded(inputs.indicator(distances), inputs.by_snapshot(codes).astype(np.float32))

    return Method(
        prepare,
        functools.partial(_fit, build),
        lambda config, fitted, inputs: encode(config, fitted, inputs).values,
        encode,
        lambda config: build(config).objective.network,
    )


DCAE_SOM = _method(dcae)
SAE_SOM = _method(sae)
