"""The bearing paper's model and its three comparisons: recent features to the label."""

from typing import Any

import jax
import numpy as np
from ml_collections import ConfigDict

from rul_jax.method import Method, Task, standardise, standardiser
from rul_jax.models import supervised
from rul_jax.nn.cnn_lstm import CnnLstm
from rul_jax.observations import RelativeFeatures
from rul_jax.signals import filters
from rul_jax.system import devices
from rul_jax.system.trees import Tree
from rul_jax.training.step import Objective


def _prepare(config: ConfigDict) -> filters.Filter:
    recent = filters.chain(
        RelativeFeatures(config), filters.trailing(config.model.cnn_lstm.history)
    )
    return filters.chain(recent, filters.stateless(lambda inputs: inputs.swapaxes(1, 2)))


def objective(config: ConfigDict, **parts: Any) -> Objective:
    settings = config.model.cnn_lstm
    sizes = {name: settings[name] for name in ("channels", "hidden", "dense", "dropout")}
    return Objective(
        CnnLstm(**sizes, **parts),
        supervised.cross_entropy,
        least_share=16,
        steps_per_call=25,
        precision=config.precision,
    )


def _attention(network: CnnLstm, params: Tree, inputs: jax.Array) -> jax.Array:
    _, sown = network.apply({"params": params}, inputs, mutable="intermediates")
    return sown["intermediates"]["attention"][0].T


def _method(**parts: Any) -> Method:
    def fit(task: Task) -> Tree:
        scaler = standardiser([life.inputs[:, -1] for life in task.training])
        goal, settings = objective(task.config, **parts), task.config.model.cnn_lstm.train
        state = supervised.fit(
            task, goal, settings, lambda _, inputs, rows: standardise(scaler, inputs[rows])
        )
        if goal.network.attention:
            # Kept for the report: the weights over one life that this network did not learn from.
            inputs = (task.validation or task.training)[0].inputs
            spread = standardise(scaler, inputs[np.linspace(0, len(inputs) - 1, 100).astype(int)])
            state["attention"] = devices.map_rows(
                _attention, goal.network, state["params"], spread, (1, 128)
            )
        return state | {"scaler": scaler}

    def predict(config: ConfigDict, state: Tree, inputs: np.ndarray) -> np.ndarray:
        return supervised.predict(
            objective(config, **parts), state["params"], standardise(state["scaler"], inputs)
        )

    return Method(_prepare, fit, predict)


CNN_LSTM_AM = _method()
CNN_LSTM = _method(attention=False)
LSTM_AM = _method(convolution=False)
CNN_BILSTM = _method(attention=False, bidirectional=True)
