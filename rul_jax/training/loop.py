"""The only training loop, with early stopping and exact resuming."""

import functools
import time
from collections.abc import Callable
from typing import Any, NamedTuple, TypedDict

import jax
import numpy as np
from ml_collections import ConfigDict
from tqdm import tqdm

from rul_jax.errors import OtherProcessStoppedError, TrainingError
from rul_jax.nn import modes
from rul_jax.system import processes
from rul_jax.system.trees import Tree
from rul_jax.training import board, optimisers, side_by_side, warm_start
from rul_jax.training.stages import Progress
from rul_jax.training.step import Batch, Objective, Stepper, Steps

SAVE_EVERY_S = 30.0


class Job(NamedTuple):
    """One training's name, randomness and place to save. `seed` is a list of whole numbers."""

    name: str
    seed: tuple[int, ...]
    progress: Progress = Progress()

    def rng(self, *purpose: int) -> np.random.Generator:
        return np.random.default_rng([*self.seed, *purpose])


class Trained(TypedDict):
    """A dict, so that a method's `fit` can return it as it is or add to it."""

    params: Tree
    curve: np.ndarray  # A row of step, training loss and validation loss per `validate_every`.


@functools.cache
def _initialiser(network: Any) -> Callable[[np.uint32, np.ndarray], Tree]:
    # XLA compiles this generator far faster than the default one, and it runs once.
    return jax.jit(
        lambda seed, example: modes.init(network, jax.random.key(seed, impl="rbg"), example)
    )


def initial_params(network: Any, example: np.ndarray, job: Job) -> Tree:
    return jax.device_get(_initialiser(network)(np.uint32(job.rng(0).integers(2**32)), example[:1]))


class _Record(NamedTuple):
    """All that is needed to go on exactly from a step."""

    state: Tree
    best: Tree
    curve: np.ndarray
    step: int
    loss_sum: float  # Since the curve's last row.

    def saved(self) -> Tree:
        return {f"{i:04}": np.asarray(leaf) for i, leaf in enumerate(jax.tree.leaves(self))}

    def restored(self, saved: Tree) -> "_Record":
        record = jax.tree.unflatten(jax.tree.structure(self), [saved[k] for k in sorted(saved)])
        return record._replace(step=int(record.step), loss_sum=float(record.loss_sum))


def train(
    objective: Objective,
    params: Tree,
    draw: Callable[[np.random.Generator, int], Batch],
    settings: ConfigDict,
    job: Job,
    validate: Callable[[Tree], float] | None = None,
    device_count: int | None = None,
    table: Batch = (),
) -> Trained:
    """Return the best parameters and the curve of losses.

    Batches and dropout follow from the seed and the step, so a resumed run equals an unbroken one.

    Args:
        objective: The network and its loss.
        params: Initial parameters, unless `settings.start_from` names others.
        draw: Returns that many examples, as a tuple of arrays.
        settings: A `train` section of the config.
        job: Name, seed and place for checkpoints.
        validate: Gives a loss on held-back units. Training stops when it has not improved
            `patience` times in a row, and the best parameters are returned.
        device_count: By default all that the batch can keep busy.
        table: All examples, if they fit on a device. `draw` then returns only row numbers.
    """
    if settings.start_from:
        params = processes.from_leader(lambda: warm_start.params_like(params, settings.start_from))
    optimiser = optimisers.parse(settings.optimiser, settings.schedule)
    stepper = Stepper(objective, params, settings.batch_size, optimiser, device_count, table)
    record = _Record(stepper.start, params, np.array([[0, np.nan, np.inf]]), 0, 0.0)
    record = record.restored(processes.from_leader(lambda: job.progress.latest() or record.saved()))
    seed, every = int(job.rng(1).integers(2**32)), settings.validate_every

    def examples_at(step: int) -> Batch:
        return draw(job.rng(2, step), settings.batch_size * objective.steps_per_call)

    def patience_spent() -> bool:
        since_best = len(record.curve) - 1 - record.curve[:, 2].argmin()
        return validate is not None and since_best >= settings.patience

    saved_at, examples = time.monotonic(), examples_at(record.step)
    bar = tqdm(desc=job.name, total=settings.steps, initial=record.step, leave=False, disable=None)
    with bar, board.writing(job.progress.tensorboard) as show:
        try:
            for row in record.curve[1:]:
                show(row)
            while record.step < settings.steps and not patience_spent():
                side_by_side.stop_if_asked()
                first = record.step
                review_at = min((first // every + 1) * every, settings.steps)
                last = min(first + objective.steps_per_call, review_at)
                steps = Steps(seed, first, last - first, settings.steps, settings.learning_rate)
                state, losses = stepper(record.state, examples, steps)
                examples = examples_at(last)  # Drawn while the devices work.
                added = _checked_sum(np.asarray(losses), first, job, settings)
                ahead = record._replace(state=state, step=last, loss_sum=record.loss_sum + added)
                record = _reviewed(ahead, validate) if last == review_at else ahead
                if last == review_at:
                    show(record.curve[-1])
                bar.set_postfix(loss=f"{added / (last - first):.4f}", refresh=False)
                bar.update(last - first)
                if time.monotonic() - saved_at > SAVE_EVERY_S:
                    job.progress.save(record.step, record.saved())
                    saved_at = time.monotonic()
        except (KeyboardInterrupt, OtherProcessStoppedError):
            job.progress.save(record.step, record.saved())
            raise
    return {"params": jax.device_get(record.best), "curve": record.curve[1:]}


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
    # All processes must stop at the same step.
    validation = processes.from_leader(lambda: validate(params)) if validate else np.nan
    row = [record.step, record.loss_sum / (record.step - record.curve[-1, 0]), validation]
    improved = validate is None or validation < record.curve[:, 2].min()
    return record._replace(
        best=params if improved else record.best, curve=np.vstack([record.curve, row]), loss_sum=0.0
    )
