"""The bearing paper's model and its three comparisons: recent features to the label."""

import functools
from typing import Any

import jax
import numpy as np
from ml_collections import ConfigDict

from rul_jax.method import Method, Task, standardise
from rul_jax.models import supervised
from rul_jax.nn.cnn_lstm import CnnLstm
from rul_jax.observations import RelativeFeatures
from rul_jax.system import devices
from rul_jax.system.trees import Tree
from rul_jax.training.step import formulation


def network(config: ConfigDict, **parts: Any) -> CnnLstm:
    settings = config.model.cnn_lstm
    sizes = {name: settings[name] for name in ("channels", "hidden", "dense", "dropout")}
    return CnnLstm(**sizes, **parts, formulation=formulation())


def _attention(network: CnnLstm, params: Tree, inputs: jax.Array) -> jax.Array:
    _, sown = network.apply({"params": params}, inputs, mutable="intermediates")
    return sown["intermediates"]["attention"][0].T


def _method(**parts: Any) -> Method:
    build: Any = functools.partial(network, **parts)
    plain = supervised.over_history("cnn_lstm", build, RelativeFeatures)

    def fit(task: Task) -> Tree:
        """Keep for the report the attention over one life that this network did not learn from."""
        fitted, inputs = plain.fit(task), (task.validation or task.training)[0].inputs
        spread = inputs[np.linspace(0, len(inputs) - 1, 100).astype(int)]
        scaled, module = standardise(fitted["scaler"], spread), build(task.config)
        weights = devices.map_rows(_attention, module, fitted["params"], scaled, (1, 128))
        return fitted | {"attention": weights}

    return plain._replace(fit=fit) if parts.get("attention", True) else plain


CNN_LSTM_AM = _method()
CNN_LSTM = _method(attention=False)
LSTM_AM = _method(convolution=False)
CNN_BILSTM = _method(attention=False, bidirectional=True)
