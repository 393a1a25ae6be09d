"""The one way from a model's output to evidence over the bins of hours left."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from ml_collections import ConfigDict

from rul_jax.models import bins
from rul_jax.signals import filters
from rul_jax.system.trees import Tree


class HeldBack(NamedTuple):
    """A training unit's filtered output, from a member that did not learn from it."""

    age_h: np.ndarray
    output: np.ndarray  # [snapshots, 1, ...]: as from an ensemble of one.
    end_h: float
    failed: bool
    condition: str
    inner_fold: int


class Link(NamedTuple):
    """What a model's output means.

    Attributes:
        over_past: Given the config, a filter of the members' outputs, [snapshots, members, ...].
        fit: Learns the meaning from out-of-fold outputs.
        evidence: `evidence(fitted, outputs, age_h, edges_h)` gives [snapshots, members, bins] of logs.
    """

    over_past: Callable[[ConfigDict], filters.Filter]
    fit: Callable[[Sequence[HeldBack]], Tree]
    evidence: Callable[[Tree, np.ndarray, np.ndarray, np.ndarray], np.ndarray]


# For a model that gives its weights for `bins.TILTS`.
TILTS = Link(
    lambda config: filters.stateless(lambda outputs: outputs),
    lambda held_back: {},
    lambda fitted, outputs, age_h, edges_h: outputs @ bins.TILTS,
)
