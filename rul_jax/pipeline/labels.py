"""From an indicator to health, and the three labels that a model can learn."""

from collections.abc import Sequence

import numpy as np
from ml_collections import ConfigDict

from rul_jax.forecast import alarms
from rul_jax.observations import Observations


def fit_span(rises: Sequence[np.ndarray], failed: Sequence[bool]) -> float:
    """Return the rise that means a health of 0: the median of the failed units' greatest rises."""
    peaks = np.array([rise.max() for rise in rises])
    return max(float(np.median(peaks[list(failed)]) if any(failed) else peaks.max()), 1e-9)


def health(rise: np.ndarray, span: float) -> np.ndarray:
    return np.clip(1 - rise / span, 0, 1)


def label(
    config: ConfigDict, seen: Observations, rise: np.ndarray, span: float, life_h: float | None
) -> np.ndarray | None:
    """Return a whole recording's label, or None if it needs a life that is unknown.

    A label may use its unit's future: it is a target or a truth, never an input. The indicator of
    a unit that was recorded to its end is scaled to reach 0; any other is scaled by the fleet's `span`.
    """
    name = config.model.label
    if name == "indicator":
        is_whole = life_h is not None and life_h - seen.age_h[-1] <= 0.02 * life_h
        return health(rise, fit_span([rise], [True]) if is_whole else span)
    if life_h is None:
        return None
    start_h = alarms.onset_h(seen, config.data.baseline) if name == "piecewise" else 0.0
    return np.minimum((life_h - seen.age_h) / max(life_h - start_h, 1e-9), 1)  # Eqs. 17 and 18.
