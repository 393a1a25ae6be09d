"""From evidence over the bins to a distribution of hours left."""

from typing import NamedTuple

import numpy as np
from scipy.special import ndtr, ndtri, softmax

from rul_jax.models import bins

QUANTILES = {
    "rul_h_q05": 0.05,
    "rul_h_q25": 0.25,
    "rul_h": 0.5,
    "rul_h_q75": 0.75,
    "rul_h_q95": 0.95,
}


class Distribution(NamedTuple):
    """Hours left at several snapshots. Both arrays are [snapshots, bins + 1]."""

    edges_h: np.ndarray
    cdf: np.ndarray

    def quantile_h(self, level: float) -> np.ndarray:
        rows, upper = np.arange(len(self.cdf)), (self.cdf < level).sum(1)
        (low, high), (start_h, end_h) = (
            a[rows, [upper - 1, upper]] for a in (self.cdf, self.edges_h)
        )
        return start_h + (end_h - start_h) * (level - low) / (high - low)

    def chance_within(self, hours: np.ndarray | float) -> np.ndarray:
        covered = (np.reshape(hours, (-1, 1)) - self.edges_h[:, :-1]) / np.diff(self.edges_h)
        return np.clip((np.diff(self.cdf) * np.clip(covered, 0, 1)).sum(1), 0, 1)

    def life_left(self, age_h: np.ndarray) -> np.ndarray:
        """The expected fraction of the whole life that remains."""
        return (np.diff(self.cdf) * bins.fractions_left(self.edges_h, age_h)).sum(1)


def weigh(
    prior: bins.Prior, evidence: np.ndarray, age_h: np.ndarray, condition: str, spread: float = 1.0
) -> Distribution:
    """Reweight the prior by each member's log evidence, [snapshots, members, bins], and average them."""
    mass = softmax(bins.log_mass(prior, condition, age_h)[:, None] + evidence, axis=-1).mean(1)
    cdf = np.pad(np.cumsum(mass, axis=1), ((0, 0), (1, 0)))
    return Distribution(bins.bin_edges_h(prior, age_h), ndtr(ndtri(cdf / cdf[:, -1:]) / spread))
