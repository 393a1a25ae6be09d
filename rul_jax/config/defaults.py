"""The tree of all settings."""

from collections.abc import Mapping
from typing import Any

from ml_collections import ConfigDict

from rul_jax.config.sections.data import DATA
from rul_jax.config.sections.forecast import FORECAST, MODEL
from rul_jax.config.sections.machine import MACHINE
from rul_jax.config.sections.networks import HEALTH, NETWORKS
from rul_jax.config.sections.simulator import SIMULATOR
from rul_jax.config.setting import Setting

SETTINGS: dict[str, Any] = {
    "seed": Setting(0, "For training, and for the simulated fleet.", 0, 2**32 - 1),
    "precision": Setting(
        "float32", "In which the networks multiply as they train.", choices=("float32", "bfloat16")
    ),
    "data": DATA | {"simulator": SIMULATOR},
    "machine": MACHINE,
    "health": HEALTH,
    "model": MODEL | NETWORKS,
    "forecast": FORECAST,
    "eval": {
        "protocol": Setting(
            "leave_one_out",
            "`split` tests on `eval.test_units`, `challenge` is a data set's published split, and "
            "`none` only fits.",
            choices=("leave_one_out", "split", "challenge", "none"),
        ),
        "test_units": Setting("", "The units that `split` scores, named as in `data.units`."),
        "max_folds": Setting(20, "A larger fleet is held out several units at a time.", 2),
        "final_fit": Setting(True, "Whether to fit and save the model on all units."),
    },
}


def _defaults(tree: Mapping[str, Any]) -> dict[str, Any]:
    return {
        name: _defaults(node) if isinstance(node, Mapping) else node.default
        for name, node in tree.items()
    }


def default_config() -> ConfigDict:
    """Return the settings that every config file starts from."""
    return ConfigDict(_defaults(SETTINGS)).lock()
