"""The pmapped optimiser step, with each batch split over devices."""

import functools
import math
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jax.flatten_util import ravel_pytree

from rul_jax.nn import conv, modes
from rul_jax.system import devices, processes
from rul_jax.system.trees import Tree
from rul_jax.training.optimisers import Optimiser

Batch = tuple[Any, ...]
_LEAST_TABLE_ROWS = 2048


class Objective(NamedTuple):
    """What to minimise. Equal objectives share one compiled step.

    Attributes:
        network: A Flax module.
        loss: `loss(network, params, batch, keys)` gives a loss per example from a key per example.
            A batch's first array is the network's input.
        micro_batch: On a CPU, gradients are summed over this many examples at a time, to stay in cache.
        least_share: With fewer examples than this, a further device costs more time than it saves.
        steps_per_call: Steps taken without returning to Python, for networks whose steps are short.
        precision: The loss gets the parameters in this type, and the layers multiply in it.
            The parameters themselves and the optimiser's state stay in float32.
    """

    network: Any
    loss: Callable[[Any, Tree, Batch, jax.Array], jax.Array]
    micro_batch: int = 1024
    least_share: int = 1
    steps_per_call: int = 1
    precision: str = "float32"


def formulation() -> str:
    """Return the formulation of convolutions that suits the devices."""
    return conv.PRODUCTS if devices.on_cpu() else conv.NATIVE


class Steps(NamedTuple):
    """Which steps of a training to take."""

    seed: Any
    first: Any
    number: Any  # At most `steps_per_call`.
    total: Any  # Of the whole training, over which the schedule runs.
    learning_rate: Any


_STEP_TYPES: tuple[Any, ...] = (np.uint32, np.int32, np.int32, np.int32, np.float32)


def _packed(optimiser: Optimiser, tree: Tree) -> Tree:
    return ravel_pytree(tree)[0] if optimiser.is_elementwise else tree


@functools.cache
def _compiled_steps(
    objective: Objective, optimiser: Optimiser, team: tuple[Any, ...]
) -> Callable[..., Tree]:
    def total_loss(params: Tree, part: Tree, key: jax.Array) -> jax.Array:
        batch, index, weight = part
        keys = jax.vmap(jax.random.fold_in, (None, 0))(key, index)
        params = jax.tree.map(lambda array: array.astype(objective.precision), params)
        return (objective.loss(objective.network, params, batch, keys) * weight).sum()

    def take(state: Tree, parts: Tree, steps: Steps, table: Batch) -> Tree:
        batches, index, weight = parts
        unravel = ravel_pytree(state[0])[1]
        unpacked = unravel if optimiser.is_elementwise else lambda tree: tree

        def step(i: jax.Array, carry: Tree) -> Tree:
            packed, moments, losses = carry
            params = unpacked(packed)
            key = jax.random.fold_in(jax.random.key(steps.seed), steps.first + i)

            def add(total: Tree, part: Tree) -> tuple[Tree, None]:
                loss_and_grads = jax.value_and_grad(total_loss)(params, part, key)
                return jax.tree.map(jnp.add, total, loss_and_grads), None

            zero = (jnp.zeros(()), jax.tree.map(jnp.zeros_like, params))
            batch = jax.tree.map(lambda array: array[i], batches)
            batch = tuple(column[batch[0]] for column in table) or batch
            total, _ = jax.lax.scan(add, zero, (batch, index, weight))
            # One vector needs one exchange, not one per array.
            summed = jax.lax.psum(ravel_pytree(total)[0], devices.AXIS)
            loss, grads = summed[0], summed[1:] if optimiser.is_elementwise else unravel(summed[1:])
            transform = optimiser.at(steps.learning_rate, (steps.first + i) / steps.total)
            updates, moments = transform.update(grads, moments, packed)
            packed = optax.apply_updates(packed, updates)
            if modes.STATISTICS in params:  # Then the batch is in one piece.
                keys = jax.vmap(jax.random.fold_in, (None, 0))(key, index[0])
                _, statistics = modes.train(objective.network, params, batch[0][0], keys)
                packed = _packed(optimiser, unpacked(packed) | statistics)
            return packed, moments, losses.at[i].set(loss)

        start = _packed(optimiser, state[0]), state[1], jnp.zeros(objective.steps_per_call)
        packed, moments, losses = jax.lax.fori_loop(0, steps.number, step, start)
        return (unpacked(packed), moments), losses

    return jax.pmap(take, devices.AXIS, in_axes=(None, 0, None, None), out_axes=None, devices=team)


@functools.partial(jax.jit, static_argnums=0)
def _moments(optimiser: Optimiser, params: Tree) -> Tree:
    return optimiser.at(1.0, 0.0).init(_packed(optimiser, params))


def _padded(column: np.ndarray) -> np.ndarray:
    """Give tables few lengths, since each compiles anew."""
    rows = max(_LEAST_TABLE_ROWS, 2 ** (len(column) - 1).bit_length())
    return np.pad(column, [(0, rows - len(column))] + [(0, 0)] * (column.ndim - 1))


class Stepper:
    """Takes optimiser steps on batches of one size, whatever the number of devices.

    A batch is padded to fill the devices, and the padding has no weight. A network with batch
    normalisation gets whole batches on one device, since its statistics would change with the split.
    Given a `table` of all examples, it stays on the devices, and a batch is only its row numbers.
    """

    def __init__(
        self,
        objective: Objective,
        params: Tree,
        batch_size: int,
        optimiser: Optimiser = Optimiser(),  # noqa: B008
        device_count: int | None = None,
        table: Batch = (),
    ) -> None:
        in_one_piece = modes.STATISTICS in params
        wanted = 1 if in_one_piece else device_count or max(1, batch_size // objective.least_share)
        # A job too small to leave one process is done by each for itself.
        stays = processes.count() == 1 or wanted <= jax.local_device_count()
        team = devices.local()[:wanted] if stays else tuple(jax.devices())
        share = math.ceil(batch_size / len(team))
        in_parts = devices.on_cpu() and not in_one_piece
        parts = math.ceil(share / objective.micro_batch) if in_parts else 1
        shape = (len(team), parts, math.ceil(share / parts))
        slots = np.arange(math.prod(shape), dtype=np.uint32).reshape(shape)
        self._own = [device for device in team if device in jax.local_devices()]
        slots = slots[[device in self._own for device in team]]
        self._index = slots % batch_size
        self._weight = ((slots < batch_size) / batch_size).astype(np.float32)
        self._offsets = batch_size * np.arange(objective.steps_per_call)
        self._run = _compiled_steps(objective, optimiser, team)
        self._table = devices.replicate(tuple(map(_padded, table)), self._own)
        self.start = params, jax.device_get(_moments(optimiser, params))

    def __call__(self, state: Tree, examples: Batch, steps: Steps) -> tuple[Tree, jax.Array]:
        """Return the next state and the losses. `examples` holds `steps_per_call` batches, end to end."""
        rows = self._index[:, None] + self._offsets[:, None, None]
        if np.array_equal(rows.ravel(), np.arange(len(examples[0]))):  # Spare the copy.
            batches = tuple(array.reshape(*rows.shape, *array.shape[1:]) for array in examples)
        else:
            batches = tuple(array[rows] for array in examples)
        steps = Steps._make(kind(value) for kind, value in zip(_STEP_TYPES, steps, strict=True))
        if isinstance(jax.tree.leaves(state)[0], np.ndarray):
            state = devices.replicate(state, self._own)
        return self._run(state, (batches, self._index, self._weight), steps, self._table)
