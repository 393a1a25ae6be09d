"""The plainest indicator: RMS over the unit's baseline RMS."""

import numpy as np

from rul_jax.method import Method
from rul_jax.observations import Observations
from rul_jax.signals import features


def _relative_rms(seen: Observations) -> np.ndarray:
    return np.exp((seen.levels - seen.baseline)[:, seen.main, features.RMS])


RMS = Method(
    prepare=lambda config: _relative_rms,
    fit=lambda task: {},
    predict=lambda config, state, inputs: inputs,
)
