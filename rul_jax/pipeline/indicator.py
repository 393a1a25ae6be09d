"""The health indicator as a stage: fitting it, and following it over a unit's life."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from ml_collections import ConfigDict

from rul_jax.health import INDICATORS, is_size
from rul_jax.method import Encoded, Method, Task, resolve
from rul_jax.observations import Observations
from rul_jax.pipeline import recipes
from rul_jax.pipeline.measured import MeasuredUnit
from rul_jax.signals import filters
from rul_jax.system import files
from rul_jax.system.trees import Tree

if TYPE_CHECKING:
    from rul_jax.training.stages import Progress, Stages


class Reading(NamedTuple):
    """The indicator at each snapshot."""

    indicator: np.ndarray  # Smoothed.
    rise: np.ndarray  # Over the unit's own baseline.
    level: np.ndarray  # The same, not smoothed.
    codes: np.ndarray  # [snapshots, width]; of no width unless it has an autoencoder.


class State(NamedTuple):
    inputs: Any
    smoother: filters.SmootherState = filters.SmootherState()
    baseline: np.ndarray = filters.NOTHING


def key(config: ConfigDict, fleet: Sequence[MeasuredUnit]) -> str:
    """Digest all that the indicator depends on. The later stages' keys build on this one."""
    windowing = [config.data[n] for n in ("main_channel", "baseline", "window", "max_windows")]
    data = [measured.unit.fingerprint for measured in fleet], fleet[0].observer.schema
    return files.digest(
        config.seed, config.precision, data, windowing, recipes.digest(config, "health")
    )


def fit(
    config: ConfigDict, fleet: Sequence[MeasuredUnit], stages: "Stages", title: str
) -> tuple[Tree, list[Reading]]:
    """Return what the indicator learned, and its reading of each training unit."""
    from rul_jax.training.loop import Job

    def compute(progress: "Progress") -> Tree:
        method = resolve(INDICATORS, config.health.name)
        lives = [measured.life(method) for measured in fleet]
        job = Job(f"{title}{config.health.name}", (config.seed, 0), progress)
        fitted = method.fit(Task(config, job, lives))
        found = {
            str(i): _encoded(method, config, fitted, life.inputs) for i, life in enumerate(lives)
        }
        return {
            "state": fitted,
            "values": {i: encoded.values for i, encoded in found.items()},
            "codes": {i: encoded.codes for i, encoded in found.items() if encoded.codes.size},
        }

    result, readings = stages.run("health", key(config, fleet), compute), []
    for i in map(str, range(len(fleet))):
        encoded = _with_codes(result["values"][i], result["codes"].get(i))
        readings.append(_read(config, State(0), encoded)[1])
    return result["state"], readings


def init(config: ConfigDict) -> State:
    return State(resolve(INDICATORS, config.health.name).inputs(config).init())


def update(
    config: ConfigDict, fitted: Tree, state: State, seen: Observations
) -> tuple[State, Reading]:
    method = resolve(INDICATORS, config.health.name)
    memory, inputs = method.inputs(config).update(state.inputs, seen)
    return _read(config, state._replace(inputs=memory), _encoded(method, config, fitted, inputs))


def _with_codes(values: np.ndarray, codes: np.ndarray | None = None) -> Encoded:
    return Encoded(values, np.empty((len(values), 0)) if codes is None else codes)


def _encoded(method: Method, config: ConfigDict, fitted: Tree, inputs: Any) -> Encoded:
    if method.encode:
        return method.encode(config, fitted, inputs)
    return _with_codes(method.predict(config, fitted, inputs))


def _read(config: ConfigDict, state: State, encoded: Encoded) -> tuple[State, Reading]:
    values, codes = encoded
    smoother, smooth = filters.smoother(config.health.smoothing).update(state.smoother, values)
    first, baseline = filters.baseline(config.data.baseline).update(state.baseline, values)
    both = np.stack([smooth, values])
    rise, level = (
        np.log((both + 1e-12) / (baseline + 1e-12)) if is_size(config.health) else both - baseline
    )
    return State(state.inputs, smoother, first), Reading(smooth, rise, level, codes)
