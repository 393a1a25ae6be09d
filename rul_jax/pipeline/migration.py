"""Bringing what an earlier release saved into today's format."""

from typing import Any

import numpy as np

from rul_jax.data.unit import Layout
from rul_jax.signals import levels
from rul_jax.system import trees
from rul_jax.system.trees import Tree

Json = dict[str, Any]


def migrate(arrays: Tree, facts: Json) -> tuple[Tree, Json]:
    """Return a saved model's arrays and facts in the present format."""
    return _from_format_1(arrays, facts) if "features" not in facts else (arrays, facts)


def _from_format_1(arrays: Tree, facts: Json) -> tuple[Tree, Json]:
    layout = trees.from_tree(Layout, facts["layout"])
    fitted = {name: arrays[name] for name in ("indicator", "span", "familiar")}
    fitted["norms"] = {name: arrays["norms"][name] for name in ("floor_rms", "period_h")}
    name = facts["config"]["model"]["name"]
    features = [feature._asdict() for feature in levels.LEVELS.describe(layout)]
    if step := arrays.get("forecast"):
        fitted["hours"] = {
            "name": "linear_tilt" if name == "survival" else name,
            "prior": step["prior"],
            "members": arrays["members"],
            "link": step.get("label", {}),
            "spread": step["spread"],
        }
    if step and name == "survival":
        gains = np.stack([arrays["familiar"][end] for end in ("least_log_rms", "most_log_rms")])
        for member in arrays["members"].values():
            member["gains"] = gains.repeat(len(features) // len(layout.channels), axis=1)
    config = facts["config"]
    # It read no covariates, and its health followed the first channel and not the worst.
    config["data"] |= {
        "covariates": "none",
        "main_channel": config["data"]["main_channel"] or layout.channels[0],
    }
    config["health"]["input"] = config["model"]["bilstm"]["input"] = "windows"
    return fitted, facts | {"features": features, "covariates": [], "rest": {}}
