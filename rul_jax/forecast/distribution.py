"""A distribution of hours left, and how evidence makes one."""

from typing import NamedTuple

import numpy as np
from scipy.special import ndtr, ndtri, softmax

from rul_jax.models.bins import Bins

QUANTILES = {
    "rul_h_q05": 0.05,
    "rul_h_q25": 0.25,
    "rul_h": 0.5,
    "rul_h_q75": 0.75,
    "rul_h_q95": 0.95,
}
_LEAN_AGE = 0.03  # Of the typical life: the age at which half of the lean applies.


class Distribution(NamedTuple):
    """Hours left at several snapshots of one unit."""

    bins: Bins
    mass: np.ndarray  # [rows, bins]

    def _cdf(self) -> np.ndarray:
        cdf = np.pad(np.cumsum(self.mass, axis=1), ((0, 0), (1, 0)))
        return cdf / cdf[:, -1:]

    def quantiles_h(self) -> dict[str, np.ndarray]:
        cdf, rows, found = self._cdf(), np.arange(len(self.mass)), {}
        for name, level in QUANTILES.items():
            upper = (cdf >= level).argmax(1)
            (low, high), (start_h, end_h) = (
                a[rows, [upper - 1, upper]] for a in (cdf, self.bins.edges_h)
            )
            found[name] = start_h + (end_h - start_h) * (level - low) / (high - low)
        return found

    def chance_within(self, hours: np.ndarray | float) -> np.ndarray:
        edges_h = self.bins.edges_h
        covered = (np.reshape(hours, (-1, 1)) - edges_h[:, :-1]) / np.diff(edges_h)
        return np.clip((self.mass * np.clip(covered, 0, 1)).sum(1), 0, 1)

    def life_left(self) -> np.ndarray:
        """The expected fraction of the whole life that remains."""
        return (self.mass * self.bins.fractions).sum(1)

    def widened(self, spread: float) -> "Distribution":
        """Return F' = Phi(Phi^-1(F) / spread), which has the same median."""
        if spread == 1:
            return self
        return self._replace(mass=np.diff(ndtr(ndtri(self._cdf()) / spread)))

    def per_life(self, typical_h: float) -> "Distribution":
        """Lean towards short lives, so that each life counts once and not once per hour that it lasts.

        Forecasts are judged by a mean over each unit's life, for which the best forecast divides a
        bin's chance by its whole life. A new unit still gets the fleet's lives as they are.
        """
        age_h = self.bins.age_h[:, None]
        lives = (age_h + self.bins.middles_h) / typical_h
        mass = self.mass * lives ** -(age_h / (age_h + _LEAN_AGE * typical_h))
        return self._replace(mass=mass / mass.sum(1, keepdims=True))


def members(bins: Bins, evidence: np.ndarray) -> np.ndarray:
    """Bayes' rule: each member's chance of each bin from its evidence, [rows, members, bins]."""
    return softmax(bins.log_prior[:, None] + evidence, axis=-1)


def mixed(masses: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Average [rows, members, bins] over members. A single weight stands for equal ones."""
    weights = np.broadcast_to(weights, masses.shape[1])
    return (masses * (weights / weights.sum())[:, None]).sum(1)
