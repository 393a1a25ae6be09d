"""The built-in model: evidence about the fraction of life left, from signs that mean the same anywhere.

Its weights were fitted on four public test rigs by benchmarks/pretrain.py, and the file credits them.
There is a set from all rigs, and a set without each, so that a figure for a rig never rests on itself.
"""

import functools
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from ml_collections import ConfigDict

from rul_jax.method import Method
from rul_jax.models.signs import SIGNS, Inputs
from rul_jax.system.trees import Tree

WEIGHTS = Path(__file__).with_suffix(".json")
ALL_RIGS = "none"
SPREAD = 1.1  # A fit to a few rigs is too sure of itself on another.


@functools.cache
def _shipped() -> dict[str, Any]:
    return json.loads(WEIGHTS.read_bytes())


def weights(config: ConfigDict) -> Tree:
    """Return a `kernel` and a `bias`. A saved model keeps its own copy."""
    without = config.model.generic.without
    chosen = _shipped()["without"][ALL_RIGS if without == "auto" else without]
    return {name: np.array(values) for name, values in chosen.items()}


def rig_of(lives_h: Mapping[str, float]) -> str:
    """Return the rig on which a unit of one of these names and lives was pretrained, or `ALL_RIGS`."""
    for rig, facts in _shipped()["rigs"].items():
        known_h = facts["lives_h"]
        if any(np.isclose(lives_h.get(name, 0), known_h[name], rtol=0.02) for name in known_h):
            return rig
    return ALL_RIGS


def predict(config: ConfigDict, fitted: Tree, inputs: Inputs) -> np.ndarray:
    return inputs.signs @ fitted["kernel"] + fitted["bias"]


GENERIC = Method(lambda config: SIGNS, lambda task: weights(task.config), predict)
