"""The pump paper's model: a stacked Bi-LSTM from raw windows to the label."""

import numpy as np
from ml_collections import ConfigDict

from rul_jax.method import Method, Task
from rul_jax.models import supervised
from rul_jax.nn.stacked_bilstm import StackedBiLSTM
from rul_jax.signals.windows import Windows
from rul_jax.system.trees import Tree
from rul_jax.training.step import Objective


def objective(config: ConfigDict) -> Objective:
    sizes = dict(config.model.bilstm)
    del sizes["train"], sizes["equalise"]
    return Objective(
        StackedBiLSTM(**sizes),
        supervised.cross_entropy,
        micro_batch=32,
        least_share=4,
        precision=config.precision,
    )


def _fit(task: Task) -> Tree:
    settings = task.config.model.bilstm.train
    return supervised.fit(
        task, objective(task.config), settings, lambda rng, windows, rows: windows.draw(rng, rows)
    )


def _predict(config: ConfigDict, state: Tree, windows: Windows) -> np.ndarray:
    return windows.by_snapshot(supervised.predict(objective(config), state["params"], windows))


BILSTM = Method(
    lambda config: lambda seen: seen.windows(config, config.model.bilstm.equalise), _fit, _predict
)
