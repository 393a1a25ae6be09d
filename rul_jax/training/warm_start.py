"""Starting a training from the parameters in a checkpoint."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import jax
import numpy as np

from rul_jax.errors import InputError
from rul_jax.system import files, leader_disk
from rul_jax.system.trees import Tree
from rul_jax.training import checkpoints


def _checkpoint(source: str) -> Path:
    """Return the checkpoint itself, or the saved model of a run folder."""
    path = files.user_path(source)
    for place in (path / "checkpoints" / "model", path):
        if checkpoints.is_checkpoint(place):
            return place
    raise InputError(f"start_from: {source} is neither a checkpoint nor a run with a saved model.")


@leader_disk.there
def checksum(source: str) -> str:
    """Identify the content, on which a stage that starts from it depends."""
    return checkpoints.read_facts(_checkpoint(source))["checksum"]


def _networks(tree: Any) -> Iterator[Tree]:
    if isinstance(tree, Mapping):
        for name in sorted(tree):
            yield from [tree[name]] if name == "params" else _networks(tree[name])


@leader_disk.there
def params_like(fresh: Tree, source: str) -> Tree:
    """Return the checkpoint's first network that has the names and shapes of `fresh`."""
    shapes = jax.tree.map(np.shape, fresh)
    for params in _networks(checkpoints.load(_checkpoint(source)).state):
        if jax.tree.map(np.shape, params) == shapes:
            return params
    raise InputError(f"start_from: {source} holds no network with this one's layers and sizes.")
