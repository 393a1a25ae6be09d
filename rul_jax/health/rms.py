"""The plainest indicator: the overall level over the unit's baseline, on its worst channel."""

import functools

import numpy as np
from ml_collections import ConfigDict

from rul_jax.data.quantities import BAND, PEAK, READING
from rul_jax.data.quantities import RMS as OVERALL
from rul_jax.method import Method
from rul_jax.observations import Observations


def _relative_level(config: ConfigDict, seen: Observations) -> np.ndarray:
    change = seen.levels - seen.baseline
    if config.data.main_channel and seen.waveforms:
        return np.exp(seen.of_main_channel(change, OVERALL)[:, 0])
    if columns := seen.columns(OVERALL) or seen.columns(BAND) or seen.columns(PEAK):
        return np.exp(np.where(seen.count > 0, change, -np.inf)[:, columns].max(1))
    # Of other readings it is not known which way they move with wear.
    return np.exp(np.abs(change[:, seen.columns(READING) or slice(None)]).mean(1).clip(max=50))


RMS = Method(
    prepare=lambda config: functools.partial(_relative_level, config),
    fit=lambda task: {},
    predict=lambda config, fitted, inputs: inputs,
)
