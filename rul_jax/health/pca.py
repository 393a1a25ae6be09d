"""The first principal component of the pump paper's ten features."""

import numpy as np
from ml_collections import ConfigDict

from rul_jax.method import Method, Task, standardise, standardiser
from rul_jax.observations import RelativeFeatures
from rul_jax.signals import classic
from rul_jax.system.trees import Tree

_NAMES = (
    "skewness", "centroid", "kurtosis", "variance", "margin_factor", "peak", "rms_frequency",
    "shape_factor", "peak_to_peak", "frequency_deviation",
)  # fmt: skip
COLUMNS = [classic.CLASSIC.index(name) for name in _NAMES]


def _fit(task: Task) -> Tree:
    scaler = standardiser([life.inputs[:, COLUMNS] for life in task.training])
    lives = [standardise(scaler, life.inputs[:, COLUMNS]).astype(float) for life in task.training]
    covariance = np.mean([rows.T @ rows / len(rows) for rows in lives], axis=0)
    axis = np.linalg.eigh(covariance).eigenvectors[:, -1]
    growth = sum((rows[-1] - rows.mean(0)) @ axis for rows in lives)
    return {"scaler": scaler, "axis": axis if growth >= 0 else -axis}


def _predict(config: ConfigDict, state: Tree, inputs: np.ndarray) -> np.ndarray:
    return (standardise(state["scaler"], inputs[:, COLUMNS]) * state["axis"]).sum(1)


PCA = Method(RelativeFeatures, _fit, _predict)
