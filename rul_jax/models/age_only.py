"""The baseline that ignores vibration. It adds nothing to the log-normal life that `forecast` fits for it."""

import numpy as np

from rul_jax.method import Method
from rul_jax.models import bins

AGE_ONLY = Method(
    prepare=lambda config: lambda seen: seen.age_h,
    fit=lambda task: {},
    predict=lambda config, state, age_h: np.zeros((len(age_h), len(bins.TILTS))),
)
