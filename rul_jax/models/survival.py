"""The default model: three members that start from `generic` and learn from the fleet what it misses.

Two linear members adjust the evidence about the fraction of life left: one is held close to
`generic`, which suits a few unlike failures, and one is loose, which suits failures that run alike.
A network can also say how many hours are left, and suits many. This file applies them with NumPy alone.
"""

from collections.abc import Sequence

import numpy as np
from ml_collections import ConfigDict
from scipy.special import expit

from rul_jax.data.quantities import VIBRATION
from rul_jax.method import Method, Task
from rul_jax.models import generic, signs, tilts
from rul_jax.models.bins import AGE_OFFSET, spaced
from rul_jax.models.signs import AMPLITUDES, SIGNS, Inputs
from rul_jax.observations import Observations
from rul_jax.signals import filters
from rul_jax.system.trees import Tree

# In nepers, for each view. A fixed scale lets a quiet band stay quiet.
_VIBRATION_SCALES = np.array([[0.33], [0.1], [0.1]])


def _fit_scaler(lives: Sequence[Inputs]) -> Tree:
    """Fit each view's centre and scale, and group the amplitudes that share a sensor's gain."""
    rows = [spaced(life.age_h, 32) for life in lives]
    views = np.ma.masked_invalid(
        np.concatenate([life.views[r] for life, r in zip(lives, rows, strict=True)])
    )
    features = lives[0].features
    kinds = np.array([feature.kind for feature in features])
    deviation = views.std(0).filled(0)
    scale = np.where(np.isin(kinds, VIBRATION), _VIBRATION_SCALES, deviation)
    _, sensors, counts = np.unique(
        [feature.channel for feature in features], return_inverse=True, return_counts=True
    )
    sensors = np.where(counts[sensors] > 1, sensors + 1, 0)  # A table's columns go together.
    return {
        "signs": np.concatenate([life.signs[r] for life, r in zip(lives, rows, strict=True)]).mean(
            0
        ),
        "centre": views.mean(0).filled(0),
        "weight": np.divide(1, scale, out=np.zeros(scale.shape), where=deviation > 1e-9),
        "sensors": np.where(np.isin(kinds, AMPLITUDES), sensors, -1),
    }


def scaled(scaler: Tree, inputs: Inputs) -> np.ndarray:
    """Return the signs, and then the views with the gain taken out. What is missing counts as usual."""
    views = inputs.views - scaler["centre"]
    for sensor in set(scaler["sensors"].tolist()) - {-1}:
        shared = scaler["sensors"] == sensor
        views[:, 0, shared] -= signs.known_mean(views[:, 0, shared])[:, None]
    squashed = np.arcsinh(np.nan_to_num(views) * scaler["weight"]).reshape(len(views), -1)
    # However many features there are, they weigh as much together.
    share = 2 / np.sqrt(max(views.shape[2], 4))
    return np.concatenate([inputs.signs - scaler["signs"], share * squashed], axis=1)


def log_age(age_h: np.ndarray, scale_h: float) -> np.ndarray:
    return np.log(age_h / scale_h + AGE_OFFSET)[:, None]


def _dense(layer: Tree, x: np.ndarray) -> np.ndarray:
    return x @ layer["kernel"] + layer["bias"]


def network_weights(head: Tree) -> Tree:
    """Turn the network's outputs into weights of both families of curves, for NumPy or JAX.

    It gives a place and a sharpness, since a sharp forecast needs large weights that nearly cancel.
    """
    xp = head.__array_namespace__()
    place, sharpness = head[:, 3] - 0.5, xp.exp(xp.clip(2 * head[:, 4], -10, 7))
    hours = xp.stack([2 * (sharpness * place + 0.5), 1 - sharpness, 4 * head[:, 5]], 1)
    return xp.concat([head[:, :3], hours], axis=1)


def _predict(config: ConfigDict, fitted: Tree, inputs: Inputs) -> np.ndarray:
    """Return the members' weights of the curves, [rows, 3, 6]."""
    x = scaled(fitted["scaler"], inputs)
    outputs = np.zeros((len(x), 3, 2 * tilts.CURVES))
    outputs[:, :, : tilts.CURVES] = generic.predict(config, fitted["generic"], inputs)[:, None]
    for member, name in enumerate(("close", "loose")):
        outputs[:, member, : tilts.CURVES] += _dense(fitted[name]["params"]["head"], x)
    layers = fitted["network"]["params"]
    hidden = np.concatenate([x, log_age(inputs.age_h, fitted["scale_h"])], axis=1)
    for name in ("first", "second"):
        hidden = _dense(layers[name], hidden)
        hidden *= expit(hidden)
    outputs[:, 2] += network_weights(_dense(layers["head"], hidden))
    return outputs


def _fit(task: Task, start: Tree) -> Tree:
    from rul_jax.models import survival_training  # Needs Flax, which prediction does not.

    scaler = _fit_scaler([life.inputs for life in task.training])
    fitted = {"generic": start, "scaler": scaler, "scale_h": task.prior.scale_h}
    members = survival_training.fit_members(task, fitted)
    return fitted | members | {"curve": members["network"]["curve"]}


def _blind(seen: Observations) -> Inputs:
    rows = len(seen.age_h)
    return Inputs(
        seen.age_h, np.zeros((rows, len(signs.NAMES))), np.zeros((rows, 3, 1)), seen.features[:1]
    )


def _fit_blind(task: Task) -> Tree:
    return _fit(task, {name: 0 * array for name, array in generic.weights(task.config).items()})


SURVIVAL = Method(
    lambda config: SIGNS, lambda task: _fit(task, generic.weights(task.config)), _predict
)
# The control: the same members and training with every signal at zero.
NO_SIGNAL = Method(lambda config: filters.stateless(_blind), _fit_blind, _predict)
