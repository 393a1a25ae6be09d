"""Rules that need no training, against which every model is judged."""

import numpy as np
from ml_collections import ConfigDict

from rul_jax.data.quantities import BAND, READING, RMS
from rul_jax.method import Method
from rul_jax.observations import Observations
from rul_jax.signals import filters


def _overall_level(seen: Observations) -> np.ndarray:
    """Each channel's RMS, or else the mean band or the other positive readings: [snapshots, levels]."""
    levels = np.where(seen.count > 0, seen.levels, np.nan)
    if seen.columns(RMS):
        return levels[:, seen.columns(RMS)]
    if seen.columns(BAND):
        return levels[:, seen.columns(BAND)].mean(1, keepdims=True)
    return levels[:, seen.columns(READING)] if seen.columns(READING) else np.zeros((len(levels), 1))


def _growth(config: ConfigDict) -> filters.Filter:
    """The worst level's median of three over its lower quartile so far."""
    quartile = filters.lower_quartile()

    def update(
        state: filters.QuartileState, level: np.ndarray
    ) -> tuple[filters.QuartileState, np.ndarray]:
        state, low = quartile.update(state, level)
        return state, np.exp(np.nan_to_num(level - low).max(1))

    steady = filters.chain(filters.stateless(_overall_level), filters.median(3))
    return filters.chain(steady, filters.Filter(quartile.init, update))


def _as_given(config: ConfigDict, fitted: object, inputs: np.ndarray) -> np.ndarray:
    return inputs


AGE = Method(lambda config: lambda seen: seen.age_h, lambda task: {}, _as_given)
DOUBLING = Method(_growth, lambda task: {}, _as_given)
