"""The pump paper's networks against PyTorch."""

import functools
from collections.abc import Callable
from typing import Any

import jax
import minisom
import numpy as np
import torch
from ml_collections import ConfigDict

from benchmarks import arithmetic, torch_peers
from benchmarks.case import Case
from rul_jax.health import autoencoder_som
from rul_jax.models import bilstm as bilstm_model
from rul_jax.signals.windows import Rows, Windows
from rul_jax.training import loop
from rul_jax.training.step import Batch, Objective, Stepper, Steps

_JOB = loop.Job("benchmark", (0,))


def _windows(count: int, config: ConfigDict) -> np.ndarray:
    return np.random.default_rng(0).standard_normal((count, config.data.window), np.float32)


def _training_case(
    objective: Objective,
    peer: Callable[[Any], torch.nn.Module],
    loss: Any,
    batch: Batch,
    micro_batches: tuple[int, ...],
    rounds: int,
) -> Case:
    size = len(batch[0])
    params = loop.initial_params(objective.network, batch[0], _JOB)
    stepper = Stepper(objective, params, size)
    state = stepper.start

    def ours() -> None:
        nonlocal state
        state, _ = jax.block_until_ready(stepper(state, batch, Steps(0, 0, 1, 1, 1e-3)))

    def check() -> None:
        with jax.default_matmul_precision("highest"):
            expected = jax.jit(objective.network.apply)({"params": params}, batch[0][:4])
        found = torch_peers.apply(peer(params), batch[0][:4])
        np.testing.assert_allclose(found, expected, rtol=1e-3, atol=1e-3)

    def first_loss(params: Any) -> jax.Array:
        keys = jax.random.split(jax.random.key(0), 1)
        return objective.loss(objective.network, params, tuple(a[:1] for a in batch), keys)[0]

    peers: dict[str, Callable[[], object]] = {
        f"PyTorch, batches of {part}": torch_peers.training_step(
            peer(params), loss, batch[0], batch[-1], part
        )
        for part in (size, *micro_batches)
    }
    flops = size * arithmetic.product_flops(jax.grad(first_loss), params)
    return Case(ours, peers, check, rounds, flops)


def dcae(config: ConfigDict, batch_size: int = 64) -> Case:
    objective, batch = autoencoder_som.dcae(config).objective, (_windows(batch_size, config),)
    peer = functools.partial(torch_peers.DCAE, pools=objective.network.pools)
    return _training_case(objective, peer, torch.nn.functional.mse_loss, batch, (16, 8), rounds=7)


def bilstm(config: ConfigDict, rounds: int, batch_size: int = 64) -> Case:
    objective = bilstm_model.objective(config)
    batch = _windows(batch_size, config), np.linspace(0, 1, batch_size, dtype=np.float32)
    peer = functools.partial(torch_peers.StackedBiLSTM, network=objective.network)
    loss = torch.nn.functional.binary_cross_entropy_with_logits
    return _training_case(objective, peer, loss, batch, (32,), rounds)


def encode(config: ConfigDict, snapshots: int = 2000) -> Case:
    """The indicator over a life."""
    signals, (objective, _, (_, rows)) = _windows(snapshots, config), autoencoder_som.dcae(config)
    network = objective.network
    params = loop.initial_params(network, signals, _JOB)
    encoder = torch_peers.DCAE(params, network.pools).encoder
    som = minisom.MiniSom(13, 13, config.data.window // np.prod(network.pools), random_seed=0)
    state = {"params": params, "map": som.get_weights().astype(np.float32)}
    life = Rows(signals, np.arange(snapshots))
    windows = Windows(life, np.ones((snapshots, 1)), np.zeros(1), config.data.window, 1)

    def ours() -> np.ndarray:
        return autoencoder_som.DCAE_SOM.predict(config, state, windows)

    def peer(batch: int) -> np.ndarray:
        centred = signals - signals.mean(1, keepdims=True)
        codes = torch_peers.apply(encoder, centred[:, None], batch)[:, 0]
        return np.linalg.norm(codes - som.quantization(codes), axis=1)

    def check() -> None:
        np.testing.assert_allclose(ours(), peer(8), rtol=1e-3)

    peers: dict[str, Callable[[], object]] = {
        f"PyTorch, batches of {size}": functools.partial(peer, size) for size in (64, 16, 8)
    }
    block = functools.partial(network.apply, method="encode")
    flops = arithmetic.product_flops(block, {"params": params}, signals[:rows]) * snapshots / rows
    return Case(ours, peers, check, 5, flops)
