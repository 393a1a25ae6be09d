"""The `survival` of format 1: the fleet's distribution of hours left, tilted by the unit's own vibration.

    p(bin) = softmax(log prior(bin | age, condition) + (inputs @ kernel + bias) @ TILTS)

It is trained on the censored likelihood, so units that have not failed count too.
"""

from typing import Any

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
from ml_collections import ConfigDict
from scipy.special import ndtr

from rul_jax.data.quantities import RMS
from rul_jax.method import Life, Method, Task
from rul_jax.models import bins, link
from rul_jax.models.signs import AMPLITUDES
from rul_jax.observations import Observations
from rul_jax.signals import filters
from rul_jax.system.trees import Tree
from rul_jax.training import loop
from rul_jax.training.step import Batch, Objective

_INPUT_SCALE = 0.3  # In nepers. Inputs are linear below this and logarithmic above.
_RISE_GAIN = 1.5
_BROADBAND_GAIN = 10.0  # Lets all features share one weight at little cost in the penalty.
_GAIN, _GAIN_MARGIN = 3, np.log(2.5)
# Smooth steps over the bins, [5, bins]. Each raises the odds of failing before one horizon.
TILTS = ndtr(1.2 * (np.linspace(-4, 1, 5)[:, None] - np.log(bins.EDGES[1:]))).astype(np.float32)


class Tilt(nn.Module):
    """A linear map from inputs to the weights of `TILTS`. It starts at the prior."""

    penalty: float

    @nn.compact
    def __call__(self, inputs: jax.Array) -> jax.Array:
        linear = nn.Dense(len(TILTS), kernel_init=nn.initializers.zeros, name="linear")
        return linear(inputs)


def _views(seen: Observations) -> np.ndarray:
    """Return the trend with its rise on a log scale, and then each amplitude's gain: [rows, 4, features].

    A gain is the baseline of that channel's RMS. What has never been measured is NaN.
    """
    views = np.concatenate([seen.trend, np.full_like(seen.trend[:, :1], np.nan)], axis=1)
    views[:, filters.RISE] = np.log1p(views[:, filters.RISE]) / 2
    for rms in seen.columns(RMS):
        amplitudes = seen.columns(*AMPLITUDES, channel=seen.features[rms].channel)
        views[:, _GAIN, amplitudes] = seen.baseline[:, [rms]]
    return np.where(seen.count[:, None] > 0, views, np.nan)


def _at_known_gain(views: np.ndarray, gains: np.ndarray) -> np.ndarray:
    """Bring a channel far outside the fleet's least and most gain, [2, features], to their middle."""
    gain, views = views[:, _GAIN], views[:, :_GAIN].copy()
    is_far = np.abs(gain - np.clip(gain, *gains)) > _GAIN_MARGIN
    views[:, filters.LEVEL] -= np.where(is_far, gain - gains.mean(0), 0)
    return views


def _inputs(views: np.ndarray, centre: np.ndarray) -> np.ndarray:
    """Centre and squash the views, and append the mean drift and rise.

    The scale is fixed, not each feature's own spread, so that a quiet feature stays quiet.
    """
    x = np.arcsinh(np.nan_to_num(views[:, :_GAIN] - centre) / _INPUT_SCALE)
    x[:, filters.RISE] *= _RISE_GAIN
    return np.concatenate(
        [x.reshape(len(x), -1), _BROADBAND_GAIN * x[:, filters.DRIFT :].mean(-1)], 1
    )


def _loss(network: Any, params: Tree, batch: Batch, keys: jax.Array) -> jax.Array:
    inputs, log_prior, allowed, weight = batch
    mass = jax.nn.softmax(log_prior + network.apply({"params": params}, inputs) @ TILTS)
    penalty = network.penalty * (params["linear"]["kernel"] ** 2).sum()
    return penalty - weight * jnp.log((mass * allowed).sum(1) + 1e-9)


def _examples(life: Life, centre: np.ndarray, prior: bins.Prior, late_weight: float) -> Batch:
    """One unit's rows. `allowed` is the share of each bin that agrees with how the unit ended."""
    rows = bins.spaced(life.age_h)
    age_h = life.age_h[rows]
    at_age = bins.bins_at(prior, life.condition, age_h)
    return (
        _inputs(life.inputs[rows], centre),
        at_age.log_prior,
        at_age.allowed(bins.Ending(life.end_h, life.failed, life.condition)),
        np.where(life.failed & (age_h > 0.9 * life.end_h), late_weight, 1.0),
    )


def _fit(task: Task) -> Tree:
    assert task.prior is not None
    settings = task.config.model.survival
    views = np.concatenate([life.inputs[bins.spaced(life.age_h)] for life in task.training])
    centre = np.ma.median(np.ma.masked_invalid(views[:, :_GAIN]), axis=0).filled(0)
    own = np.array([life.inputs[-1, _GAIN] for life in task.training])
    gains = np.stack([np.fmin.reduce(own), np.fmax.reduce(own)])
    parts = [_examples(life, centre, task.prior, settings.late_weight) for life in task.training]
    *arrays, weight = (np.concatenate(part, dtype=np.float32) for part in zip(*parts, strict=True))
    arrays.append(weight / weight.mean())

    def draw(rng: np.random.Generator, size: int) -> Batch:
        rows = rng.integers(len(weight), size=size)
        return tuple(array[rows] for array in arrays)

    network = Tilt(settings.penalty)
    params = loop.initial_params(network, arrays[0], task.job)
    objective = Objective(network, _loss, least_share=128, steps_per_call=50)
    return {"centre": centre, "gains": gains} | loop.train(
        objective, params, draw, settings.train, task.job
    )


def _predict(config: ConfigDict, state: Tree, views: np.ndarray) -> np.ndarray:
    # One small product: NumPy is done before JAX has dispatched it.
    linear = state["params"]["linear"]
    return (
        _inputs(_at_known_gain(views, state["gains"]), state["centre"]) @ linear["kernel"]
        + linear["bias"]
    )


LINK = link.direct(lambda outputs, age_h, edges_h: outputs @ TILTS)
LINEAR_TILT = Method(lambda config: _views, _fit, _predict)
