"""The only training loop: Adam, with each batch split over all devices."""

import functools
import math
import time
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax
from ml_collections import ConfigDict
from tqdm import tqdm

from rul_jax import devices
from rul_jax.checkpoints import Progress, State
from rul_jax.devices import Tree
from rul_jax.errors import TrainingError

SAVE_EVERY_S = 30.0
_OPTIMISER = optax.chain(optax.clip_by_global_norm(1.0), optax.scale_by_adam())

Batch = tuple[Any, ...]


class Objective(NamedTuple):
    """What to minimise. Equal objectives share one compiled step.

    Attributes:
        network: A Flax module.
        loss: `loss(network, params, batch, keys)` gives a loss per example from a key per example.
        micro_batch: On a CPU, gradients are summed over this many examples at a time, to stay in cache.
        steps_per_call: Steps taken without returning to Python, for networks whose steps are short.
    """

    network: Any
    loss: Callable[[Any, Tree, Batch, jax.Array], jax.Array]
    micro_batch: int = 1024
    steps_per_call: int = 1


class Job(NamedTuple):
    """One training's name, randomness and place to save. `seed` is a list of whole numbers."""

    name: str
    seed: tuple[int, ...]
    progress: Progress = Progress()

    def rng(self, *purpose: int) -> np.random.Generator:
        return np.random.default_rng([*self.seed, *purpose])


@functools.cache
def _initialiser(network: Any) -> Callable[[np.uint32, np.ndarray], Tree]:
    # XLA compiles this generator far faster than the default one, and it runs once.
    return jax.jit(
        lambda seed, example: network.init(jax.random.key(seed, impl="rbg"), example)["params"]
    )


def initial_params(network: Any, example: np.ndarray, job: Job) -> Tree:
    return jax.device_get(_initialiser(network)(np.uint32(job.rng(0).integers(2**32)), example[:1]))


@functools.cache
def _compiled_steps(objective: Objective, device_count: int) -> Callable[..., Tree]:
    def total_loss(params: Tree, part: Tree, key: jax.Array) -> jax.Array:
        batch, index, weight = part
        keys = jax.vmap(jax.random.fold_in, (None, 0))(key, index)
        return (objective.loss(objective.network, params, batch, keys) * weight).sum()

    def steps(
        state: Tree,
        parts: Tree,
        seed: jax.Array,
        first: jax.Array,
        count: jax.Array,
        rates: jax.Array,
    ) -> Tree:
        batches, index, weight = parts

        def step(i: jax.Array, carry: Tree) -> Tree:
            (params, moments), losses = carry
            key = jax.random.fold_in(jax.random.key(seed), first + i)

            def add(total: Tree, part: Tree) -> tuple[Tree, None]:
                return jax.tree.map(
                    jnp.add, total, jax.value_and_grad(total_loss)(params, part, key)
                ), None

            zero = (jnp.zeros(()), jax.tree.map(jnp.zeros_like, params))
            total, _ = jax.lax.scan(
                add, zero, (jax.tree.map(lambda a: a[i], batches), index, weight)
            )
            loss, grads = jax.lax.psum(total, "devices")
            updates, moments = _OPTIMISER.update(grads, moments)
            params = jax.tree.map(lambda p, u: p - rates[i] * u, params, updates)
            return (params, moments), losses.at[i].set(loss)

        return jax.lax.fori_loop(0, count, step, (state, jnp.zeros_like(rates)))

    return jax.pmap(
        steps, "devices", in_axes=(None, 0, None, None, None, None), out_axes=None,
        devices=jax.devices()[:device_count],
    )  # fmt: skip


class Stepper:
    """Takes optimiser steps on batches of one size, whatever the number of devices.

    A batch is padded to fill the devices, and the padding has no weight.
    """

    def __init__(
        self, objective: Objective, batch_size: int, device_count: int | None = None
    ) -> None:
        count = device_count or jax.device_count()
        share = math.ceil(batch_size / count)
        parts = math.ceil(share / objective.micro_batch) if devices.on_cpu() else 1
        slots = np.arange(count * parts * math.ceil(share / parts), dtype=np.uint32).reshape(
            count, parts, -1
        )
        slots = slots[[d.process_index == jax.process_index() for d in jax.devices()[:count]]]
        self._index = slots % batch_size
        self._weight = ((slots < batch_size) / batch_size).astype(np.float32)
        self._offsets = batch_size * np.arange(objective.steps_per_call)
        self._run = _compiled_steps(objective, count)

    @staticmethod
    def start(params: Tree) -> Tree:
        moments = jax.eval_shape(_OPTIMISER.init, params)
        return params, jax.tree.map(lambda a: np.zeros(a.shape, a.dtype), moments)

    def __call__(
        self, state: Tree, examples: Batch, seed: int, first: int, rates: np.ndarray
    ) -> tuple[Tree, jax.Array]:
        """Take a step per learning rate. `examples` holds `steps_per_call` batches, end to end."""
        rows = self._index[:, None] + self._offsets[:, None, None]
        batches = tuple(array[rows] for array in examples)
        padded = np.pad(rates.astype(np.float32), (0, len(self._offsets) - len(rates)))
        scalars = np.uint32(seed), np.int32(first), np.int32(len(rates))
        return self._run(state, (batches, self._index, self._weight), *scalars, padded)


class _Record(NamedTuple):
    """All that is needed to go on exactly from a step."""

    state: Tree
    best: Tree
    curve: np.ndarray  # A row of step, training loss and validation loss per `validate_every`.
    step: int
    loss_sum: float  # Since the curve's last row.


def train(
    objective: Objective,
    params: Tree,
    draw: Callable[[np.random.Generator, int], Batch],
    settings: ConfigDict,
    job: Job,
    validate: Callable[[Tree], float] | None = None,
    device_count: int | None = None,
) -> State:
    """Return `params` after training, and its `curve`.

    Batches and dropout follow from the seed and the step, so a resumed run equals an unbroken one.

    Args:
        objective: The network and its loss.
        params: Initial parameters.
        draw: Returns that many examples, as a tuple of arrays.
        settings: A `train` section of the config.
        job: Name, seed and place for checkpoints.
        validate: Gives a loss on held-back units. Training stops when it has not improved
            `patience` times in a row, and the best parameters are returned.
        device_count: By default all.
    """
    stepper = Stepper(objective, settings.batch_size, device_count)
    record = _Record(stepper.start(params), params, np.array([[0, np.nan, np.inf]]), 0, 0.0)
    if saved := job.progress.latest():
        record = jax.tree.unflatten(jax.tree.structure(record), [saved[k] for k in sorted(saved)])
        record = record._replace(step=int(record.step), loss_sum=float(record.loss_sum))
    seed, every = int(job.rng(1).integers(2**32)), settings.validate_every

    def examples_at(step: int) -> Batch:
        return draw(job.rng(2, step), settings.batch_size * objective.steps_per_call)

    def save() -> None:
        job.progress.save(
            record.step, {f"{i:04}": a for i, a in enumerate(jax.tree.leaves(record))}
        )

    def patience_spent() -> bool:
        return (
            validate is not None
            and len(record.curve) - 1 - record.curve[:, 2].argmin() >= settings.patience
        )

    saved_at, examples = time.monotonic(), examples_at(record.step)
    with tqdm(
        desc=job.name, total=settings.steps, initial=record.step, leave=False, disable=None
    ) as bar:
        try:
            while record.step < settings.steps and not patience_spent():
                first = record.step
                last = min(
                    first + objective.steps_per_call, (first // every + 1) * every, settings.steps
                )
                state, losses = stepper(
                    record.state, examples, seed, first, _rates(settings, first, last)
                )
                examples = examples_at(last)  # Drawn while the devices work.
                loss_sum = _checked_sum(np.asarray(losses), first, job, settings)
                ahead = record._replace(state=state, step=last, loss_sum=record.loss_sum + loss_sum)
                record = (
                    _reviewed(ahead, validate)
                    if last % every == 0 or last == settings.steps
                    else ahead
                )
                bar.set_postfix(loss=f"{loss_sum / (last - first):.4f}", refresh=False)
                bar.update(last - first)
                if time.monotonic() - saved_at > SAVE_EVERY_S:
                    save()
                    saved_at = time.monotonic()
        except KeyboardInterrupt:
            save()
            raise
    return {"params": jax.device_get(record.best), "curve": record.curve[1:]}


def _rates(settings: ConfigDict, first: int, last: int) -> np.ndarray:
    decay = (1 + np.cos(np.pi * np.arange(first, last) / settings.steps)) / 2
    return settings.learning_rate * (
        decay if settings.schedule == "cosine" else np.ones_like(decay)
    )


def _checked_sum(losses: np.ndarray, first: int, job: Job, settings: ConfigDict) -> float:
    if not np.isfinite(losses).all():
        bad = int(np.argmin(np.isfinite(losses)))
        cause = (
            "the first batch holds values that are not finite or are too large"
            if first + bad == 0
            else f"training diverged; lower its learning_rate from {settings.learning_rate:g}"
        )
        raise TrainingError(
            f"{job.name}: the loss is {losses[bad]} at step {first + bad + 1}: {cause}."
        )
    return float(losses.sum())


def _reviewed(record: _Record, validate: Callable[[Tree], float] | None) -> _Record:
    """Add a row to the curve, and keep the parameters if they are the best so far."""
    params = jax.device_get(record.state[0])
    validation = validate(params) if validate else np.nan
    row = [record.step, record.loss_sum / (record.step - record.curve[-1, 0]), validation]
    improved = validate is None or validation < record.curve[:, 2].min()
    return record._replace(
        best=params if improved else record.best, curve=np.vstack([record.curve, row]), loss_sum=0.0
    )
