"""The one way from a model's output to evidence over the bins of hours left."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from ml_collections import ConfigDict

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


def direct(evidence: Callable[[np.ndarray, np.ndarray, np.ndarray], np.ndarray]) -> Link:
    """Return the link of a model whose outputs need no filter and mean the same on any fleet."""
    return Link(
        lambda config: filters.stateless(lambda outputs: outputs),
        lambda held_back: {},
        lambda fitted, outputs, age_h, edges_h: evidence(outputs, age_h, edges_h),
    )


NO_EVIDENCE = direct(lambda outputs, age_h, edges_h: np.zeros((len(age_h), 1, 1)))
