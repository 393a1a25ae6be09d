"""The pump paper's model: a stacked Bi-LSTM to the label, from raw windows or from the indicator's codes."""

from typing import Any, NamedTuple

import numpy as np
from ml_collections import ConfigDict

from rul_jax.method import Method, Task, standardiser
from rul_jax.models import supervised
from rul_jax.nn.stacked_bilstm import StackedBiLSTM
from rul_jax.observations import Observations
from rul_jax.signals import filters
from rul_jax.system.trees import Tree
from rul_jax.training.step import Objective, formulation

# A step of the sequence is a mean of the unit's past. First come means of all of it, in which the
# newest of n snapshots has a share of about k / n, and then means of the last few snapshots.
_SHARES = np.array([1, 2, 4, 8, 16, 32])
_RECENT = (10, 3)
_CHANGE_GAIN = 3.0


class _Past(NamedTuple):
    rows: int = 0
    sums: np.ndarray | float = 0.0  # [shares, 1 + width]: of the weights and of the weighted rows.
    recent: filters.SmootherState = filters.SmootherState()
    latest: filters.SmootherState = filters.SmootherState()


def _sequences(past: _Past, seen: Observations) -> tuple[_Past, np.ndarray]:
    """Return [snapshots, steps, width], oldest step first. A row is the code and then the indicator."""
    rows = np.column_stack([seen.indicator.codes, seen.indicator.level]).astype(float)
    weights = (past.rows + 1.0 + np.arange(len(rows)))[:, None] ** (_SHARES - 1)[None]
    weighted = weights[..., None] * np.column_stack([np.ones(len(rows)), rows])[:, None]
    sums = filters.running_sum(past.sums, weighted)
    recent, longer = filters.smoother(_RECENT[0]).update(past.recent, rows)
    latest, shorter = filters.smoother(_RECENT[1]).update(past.latest, rows)
    steps = np.concatenate([sums[..., 1:] / sums[..., :1], longer[:, None], shorter[:, None]], 1)
    return _Past(past.rows + len(rows), sums[-1], recent, latest), steps.astype(np.float32)


def _prepare(config: ConfigDict) -> filters.Filter:
    if config.model.bilstm.input == "codes":
        return filters.Filter(_Past, _sequences)
    return filters.stateless(lambda seen: seen.windows(config, config.model.bilstm.equalise))


def _scaler(task: Task) -> Tree:
    """The code's values share one scale, so that a quiet one stays quiet."""
    scaler = standardiser([life.inputs[:, -1] for life in task.training])
    of_code = scaler["deviation"][:-1]
    of_code[:] = np.sqrt((of_code**2).sum() / max(len(of_code), 1))
    return scaler


def _with_changes(
    scaler: Tree, sequences: np.ndarray, offsets: np.ndarray | float = 0
) -> np.ndarray:
    """Standardise each step, and append how far the latest has moved from it."""
    x = (sequences - scaler["mean"]) / scaler["deviation"]
    changes = np.arcsinh(_CHANGE_GAIN * (x[:, -1:] - x))
    return np.concatenate([x + offsets, changes], axis=-1, dtype=np.float32)


def objective(config: ConfigDict) -> Objective:
    settings = config.model.bilstm
    names = ("layers", "hidden", "stem_pools", "stem_channels", "readout", "dense", "dropout")
    network = StackedBiLSTM(**{name: settings[name] for name in names}, formulation=formulation())
    goal = Objective(network, supervised.cross_entropy, 32, 4, precision=config.precision)
    if settings.input == "windows":
        return goal
    return goal._replace(
        network=network.clone(stem_pools=()), micro_batch=128, least_share=32, steps_per_call=25
    )


def _fit(task: Task) -> Tree:
    settings, goal = task.config.model.bilstm, objective(task.config)
    if settings.input == "windows":
        return supervised.fit(task, goal, settings.train, lambda rng, w, rows: w.draw(rng, rows))
    scaler = _scaler(task)

    def shifted(rng: np.random.Generator, sequences: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """With few lives, the network would else know each by its code, and learn that life by heart."""
        noise = rng.standard_normal((len(rows), 1, sequences.shape[-1]), np.float32)
        return _with_changes(scaler, sequences[rows], settings.offset_noise * noise)

    trained = supervised.fit(
        task, goal, settings.train, lambda _, x, rows: _with_changes(scaler, x[rows]), shifted
    )
    return trained | {"scaler": scaler}


def _predict(config: ConfigDict, fitted: Tree, inputs: Any) -> np.ndarray:
    goal, params = objective(config), fitted["params"]
    if config.model.bilstm.input == "windows":
        return inputs.by_snapshot(supervised.predict(goal, params, inputs))
    return supervised.predict(goal, params, _with_changes(fitted["scaler"], inputs))


BILSTM = Method(_prepare, _fit, _predict, network=lambda config: objective(config).network)
