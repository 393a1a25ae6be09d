"""The members of `survival` and of `generic` as Flax modules, trained on the censored likelihood."""

from collections.abc import Sequence
from typing import Any

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
from ml_collections import ConfigDict

from rul_jax.method import Life, Task
from rul_jax.models import generic, survival, tilts
from rul_jax.models.bins import Ending, Prior, bins_at, landmarks, spaced
from rul_jax.models.signs import Inputs
from rul_jax.system.trees import Tree
from rul_jax.training import loop
from rul_jax.training.stages import Progress
from rul_jax.training.step import Batch, Objective

_MOST_EXAMPLES = 2**15
_LOOSE = 1 / 20  # Of the penalty.
_BIAS_PENALTY = 0.1  # Of that on the weights.


class Linear(nn.Module):
    """Weights of the curves of the fraction left. It starts by adding nothing."""

    @nn.compact
    def __call__(self, x: jax.Array) -> jax.Array:
        return nn.Dense(tilts.CURVES, kernel_init=nn.initializers.zeros, name="head")(x)


class Network(nn.Module):
    """Weights of both families of curves. It starts by adding nothing."""

    width: int

    @nn.compact
    def __call__(self, x: jax.Array) -> jax.Array:
        for name in ("first", "second"):
            x = nn.silu(nn.Dense(self.width, name=name)(x))
        head = nn.Dense(2 * tilts.CURVES, kernel_init=nn.initializers.zeros, name="head")
        return survival.network_weights(head(x))


def _loss(network: Any, params: Tree, batch: Batch, keys: jax.Array) -> jax.Array:
    inputs, curves, log_start, allowed, penalty = batch
    evidence = (network.apply({"params": params}, inputs)[..., None] * curves).sum(1)
    size = sum((layer["kernel"] ** 2).sum() for layer in params.values())
    size += _BIAS_PENALTY * (params["head"]["bias"] ** 2).sum()
    return penalty * size - jnp.log((jax.nn.softmax(log_start + evidence) * allowed).sum(1) + 1e-9)


def _train(
    network: nn.Module,
    examples: Batch,
    chances: np.ndarray,
    penalty: float,
    settings: ConfigDict,
    job: loop.Job,
) -> Tree:
    """Draw each example by its chance. The penalty rides in the batch, so that one compiled step serves all."""
    table = tuple(
        np.asarray(array, np.float32) for array in (*examples, np.full(len(chances), penalty))
    )
    cumulative = np.cumsum(chances)

    def draw(rng: np.random.Generator, size: int) -> Batch:
        return (np.searchsorted(cumulative, cumulative[-1] * rng.random(size)).astype(np.int32),)

    objective = Objective(network, _loss, least_share=256, steps_per_call=50)
    params = loop.initial_params(network, table[0], job)
    return loop.train(objective, params, draw, settings, job, table=table)


def _part(job: loop.Job, name: str) -> loop.Job:
    """Give one of a job's trainings its own checkpoints."""
    folder, board = job.progress.folder, job.progress.tensorboard
    return job._replace(progress=Progress(folder and folder / name, board and board / name))


def _examples(life: Life, prior: Prior, fitted: Tree, config: ConfigDict, count: int) -> Batch:
    rows, chances = landmarks(life.age_h, prior.life_h(life.condition), count)
    age_h, signs, views, features = life.inputs
    inputs = Inputs(age_h[rows], signs[rows], views[rows], features)
    bins = bins_at(prior, life.condition, inputs.age_h)
    curves = tilts.of_both(bins.age_h, bins.edges_h).astype(np.float32)
    start = generic.predict(config, fitted["generic"], inputs)[:, None] @ curves[:, : tilts.CURVES]
    return (
        survival.scaled(fitted["scaler"], inputs).astype(np.float32),
        survival.log_age(inputs.age_h, prior.scale_h).astype(np.float32),
        curves,
        (bins.log_prior + start[:, 0]).astype(np.float32),
        bins.allowed(Ending(life.end_h, life.failed, life.condition)).astype(np.float32),
        chances,
    )


def fit_members(task: Task, fitted: Tree) -> Tree:
    """Train the members. The fewer the failures, the closer each is held to `generic`."""
    settings, job = task.config.model.survival, task.job
    count = int(np.clip(_MOST_EXAMPLES // len(task.training), 16, 128))
    parts = [_examples(life, task.prior, fitted, task.config, count) for life in task.training]
    x, age, curves, *rest, chances = map(np.concatenate, zip(*parts, strict=True))
    failures = max(sum(life.failed for life in task.training), 1)
    penalty = settings.penalty * 10 / failures
    brief = ConfigDict(settings.network.to_dict())
    # Given time, the network would learn a few lives by heart.
    brief.steps = min(brief.steps, round(3 * failures**1.5))
    linear = (x, curves[:, : tilts.CURVES], *rest)
    network = (np.concatenate([x, age], axis=1), curves, *rest)
    return {
        "close": _train(Linear(), linear, chances, penalty, settings.train, _part(job, "close")),
        "loose": _train(
            Linear(), linear, chances, penalty * _LOOSE, settings.train, _part(job, "loose")
        ),
        "network": _train(
            Network(settings.width), network, chances, penalty, brief, _part(job, "network")
        ),
    }


def pretrain(
    rigs: Sequence[Sequence[Inputs]], penalty: float, settings: ConfigDict, job: loop.Job
) -> Tree:
    """Fit `generic` to whole lives, at moments picked evenly within each.

    A rig weighs the square root of its number of lives, since lives of one rig are alike.
    """
    parts = []
    for lives in rigs:
        for age_h, signs, *_ in lives:
            rows = spaced(age_h)
            bins = bins_at(Prior(), "", age_h[rows])
            allowed = bins.allowed(Ending(age_h[-1], True, ""))
            chances = np.full(len(rows), len(lives) ** -0.5) * (age_h[rows] > 0)
            allowed[:, -1] += (
                allowed.sum(1) == 0
            )  # The very start of a life lies beyond the last bin.
            parts.append(
                (
                    signs[rows],
                    tilts.of_fraction(bins.age_h, bins.edges_h),
                    bins.log_prior,
                    allowed,
                    chances,
                )
            )
    signs, *rest, chances = map(np.concatenate, zip(*parts, strict=True))
    centre, scale = signs.mean(0), signs.std(0)
    head = _train(Linear(), ((signs - centre) / scale, *rest), chances, penalty, settings, job)[
        "params"
    ]["head"]
    kernel = head["kernel"] / scale[:, None]
    return {"kernel": kernel, "bias": head["bias"] - centre @ kernel}
