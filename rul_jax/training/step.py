"""The pmapped optimiser step: Adam with clipped gradients, each batch split over devices."""

import functools
import math
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jax.flatten_util import ravel_pytree

from rul_jax.system import devices
from rul_jax.system.devices import Tree

_OPTIMISER = optax.chain(optax.clip_by_global_norm(1.0), optax.scale_by_adam())

Batch = tuple[Any, ...]


class Objective(NamedTuple):
    """What to minimise. Equal objectives share one compiled step.

    Attributes:
        network: A Flax module.
        loss: `loss(network, params, batch, keys)` gives a loss per example from a key per example.
        micro_batch: On a CPU, gradients are summed over this many examples at a time, to stay in cache.
        least_share: With fewer examples than this, a further device costs more time than it saves.
        steps_per_call: Steps taken without returning to Python, for networks whose steps are short.
        precision: The loss gets the parameters in this type, and the layers multiply in it.
            The parameters themselves and Adam's moments stay in float32.
    """

    network: Any
    loss: Callable[[Any, Tree, Batch, jax.Array], jax.Array]
    micro_batch: int = 1024
    least_share: int = 1
    steps_per_call: int = 1
    precision: str = "float32"


class _Call(NamedTuple):
    """Which steps to take."""

    seed: Any
    first: Any
    count: Any
    rates: Any  # [steps_per_call]


def _ravel_if_dict(node: Tree) -> jax.Array:
    return ravel_pytree(node)[0] if isinstance(node, dict) else node


@functools.cache
def _compiled_steps(objective: Objective, team: tuple[Any, ...]) -> Callable[..., Tree]:
    def total_loss(params: Tree, part: Tree, key: jax.Array) -> jax.Array:
        batch, index, weight = part
        keys = jax.vmap(jax.random.fold_in, (None, 0))(key, index)
        params = jax.tree.map(lambda array: array.astype(objective.precision), params)
        return (objective.loss(objective.network, params, batch, keys) * weight).sum()

    def steps(state: Tree, parts: Tree, call: _Call) -> Tree:
        # One vector of parameters needs one exchange and one update, not one of each per array.
        unravel = ravel_pytree(state[0])[1]
        state = jax.tree.map(_ravel_if_dict, state, is_leaf=lambda node: isinstance(node, dict))
        batches, index, weight = parts

        def step(i: jax.Array, carry: Tree) -> Tree:
            (vector, moments), losses = carry
            params = unravel(vector)
            key = jax.random.fold_in(jax.random.key(call.seed), call.first + i)

            def add(total: Tree, part: Tree) -> tuple[Tree, None]:
                loss_and_grads = jax.value_and_grad(total_loss)(params, part, key)
                return jax.tree.map(jnp.add, total, loss_and_grads), None

            zero = (jnp.zeros(()), jax.tree.map(jnp.zeros_like, params))
            batch = jax.tree.map(lambda array: array[i], batches)
            total, _ = jax.lax.scan(add, zero, (batch, index, weight))
            loss_then_grads = jax.lax.psum(ravel_pytree(total)[0], devices.AXIS)
            updates, moments = _OPTIMISER.update(loss_then_grads[1:], moments)
            vector -= call.rates[i] * updates
            return (vector, moments), losses.at[i].set(loss_then_grads[0])

        state, losses = jax.lax.fori_loop(0, call.count, step, (state, jnp.zeros_like(call.rates)))
        return jax.tree.map(lambda array: unravel(array) if array.ndim else array, state), losses

    return jax.pmap(steps, devices.AXIS, in_axes=(None, 0, None), out_axes=None, devices=team)


class Stepper:
    """Takes optimiser steps on batches of one size, whatever the number of devices.

    A batch is padded to fill the devices, and the padding has no weight.
    """

    def __init__(
        self, objective: Objective, batch_size: int, device_count: int | None = None
    ) -> None:
        wanted = device_count or max(1, batch_size // objective.least_share)
        # A job too small to leave one process is done by each for itself.
        fits = wanted <= jax.device_count() // jax.process_count()
        team = tuple(jax.local_devices()[:wanted] if fits else jax.devices())
        share = math.ceil(batch_size / len(team))
        parts = math.ceil(share / objective.micro_batch) if devices.on_cpu() else 1
        shape = (len(team), parts, math.ceil(share / parts))
        slots = np.arange(math.prod(shape), dtype=np.uint32).reshape(shape)
        self._own = [device for device in team if device in jax.local_devices()]
        slots = slots[[device in self._own for device in team]]
        self._index = slots % batch_size
        self._weight = ((slots < batch_size) / batch_size).astype(np.float32)
        self._offsets = batch_size * np.arange(objective.steps_per_call)
        self._run = _compiled_steps(objective, team)

    @staticmethod
    def start(params: Tree) -> Tree:
        moments = jax.eval_shape(_OPTIMISER.init, params)
        return params, jax.tree.map(lambda a: np.zeros(a.shape, a.dtype), moments)

    def __call__(
        self, state: Tree, examples: Batch, seed: int, first: int, rates: np.ndarray
    ) -> tuple[Tree, jax.Array]:
        """Take a step per learning rate. `examples` holds `steps_per_call` batches, end to end."""
        rows = self._index[:, None] + self._offsets[:, None, None]
        if np.array_equal(rows.ravel(), np.arange(len(examples[0]))):  # Spare the copy.
            batches = tuple(array.reshape(*rows.shape, *array.shape[1:]) for array in examples)
        else:
            batches = tuple(array[rows] for array in examples)
        padded = np.pad(rates.astype(np.float32), (0, len(self._offsets) - len(rates)))
        call = _Call(np.uint32(seed), np.int32(first), np.int32(len(rates)), padded)
        if isinstance(jax.tree.leaves(state)[0], np.ndarray):
            state = devices.replicate(state, self._own)
        return self._run(state, (batches, self._index, self._weight), call)
