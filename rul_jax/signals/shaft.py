"""Reading spectra by order, and finding the shaft's true speed in them.

Orders are those of the stated speed, so a shaft that runs 3% faster has its first line at 1.03.
"""

from typing import NamedTuple

import numpy as np

from rul_jax.data.geometry import Geometry
from rul_jax.signals.envelope import CLEAR, MAINS_HZ

FACTORS = np.linspace(0.925, 1.075, 151)  # The true frequencies that are tried, over the stated.
SPEED_ERROR = 0.03
HARMONICS = np.arange(1, 5)  # Of a fault.
MESH_HARMONICS = np.arange(1, 4)
SHAFT_HARMONICS = np.arange(1, 21)
_SEEN = 1.9  # In lines, of which the kth harmonic counts 1 / sqrt(k).


class Spectra(NamedTuple):
    """What `envelope.spectra` gives for some snapshots, with its scales."""

    scores: np.ndarray  # [rows, channels, bands + 1, points]
    per_order: int
    shaft_hz: np.ndarray  # [rows], as stated.
    turns: np.ndarray  # [rows]. One bin is 1 / turns orders.
    gain: np.ndarray  # [rows]: by how much averaging has raised the scores.

    @property
    def envelopes(self) -> np.ndarray:
        return self.scores[:, :, :-1]

    @property
    def plain(self) -> np.ndarray:
        return self.scores[:, :, -1]

    def read(self, scores: np.ndarray, orders: np.ndarray) -> np.ndarray:
        """Interpolate [..., points] at any array of orders, to [..., *orders.shape]."""
        place = np.abs(orders) * self.per_order
        below = place.astype(int)
        low, high = (scores.take(index, -1, mode="clip") for index in (below, below + 1))
        high -= low
        high *= (place - below).astype(np.float32)
        return low + high

    def read_rows(self, scores: np.ndarray, orders: np.ndarray) -> np.ndarray:
        """Read [rows, ..., points] at the points nearest to each row's own orders, [rows, count]."""
        places = np.rint(orders * self.per_order).astype(int)
        return np.stack(
            [row.take(at, -1, mode="clip") for row, at in zip(scores, places, strict=True)]
        )


class Shaft(NamedTuple):
    """Per row, the true speed over the stated, and whether lines show it. If not, it is 1."""

    factor: np.ndarray
    is_seen: np.ndarray


def beside(orders: np.ndarray, step: np.ndarray) -> np.ndarray:
    """Return how far orders lie above the nearest multiple of `step`."""
    return orders - step * np.rint(orders / step)


def is_apart(orders: np.ndarray, step: np.ndarray, turns: np.ndarray) -> np.ndarray:
    """Return whether orders can be told from the multiples of `step`."""
    return np.abs(beside(orders, step)) > 0.7 / turns + 0.001 * orders


def find_shaft(spectra: Spectra, geometry: Geometry) -> Shaft:
    """Find the true speed from the shaft's harmonics.

    Those that a fault could not have made give a range, and all of them the best speed within it.
    """
    meshes = geometry.teeth * MESH_HARMONICS
    harmonics = np.union1d(SHAFT_HARMONICS, meshes[meshes > 0])
    orders = FACTORS[:, None] * harmonics
    points = slice(int(orders.max() * spectra.per_order) + 4)
    plain, enveloped = spectra.plain[..., points].max(1), spectra.envelopes[..., points].max((1, 2))
    both = np.stack([plain, enveloped], 1)

    # A line counts up to 1 however strong it is, and only near its summit.
    is_summit = both >= np.maximum(np.roll(both, 1, -1), np.roll(both, -1, -1))
    counts = spectra.read(np.clip(both - (CLEAR - 0.5), 0, 2) * is_summit, orders)
    counts = np.minimum(counts, 1) * (counts > 0.4)
    stated_hz, turns = spectra.shaft_hz[:, None, None], spectra.turns[:, None, None]
    for mains_hz in MAINS_HZ:
        is_free = is_apart(orders, mains_hz / stated_hz, turns)
        counts[:, 0] *= is_free | np.isin(harmonics, meshes)
    faults = np.outer(geometry.orders[:3], HARMONICS).ravel()
    own = (np.abs(faults[:, None] / harmonics - 1) > SPEED_ERROR).all(0) / harmonics**0.5
    # In an envelope, a fault's sidebands may pass for all but the first few.
    weights = np.stack([own + np.isin(harmonics, meshes), own * (harmonics <= 3)])
    sure = np.einsum("rkfh,kh->rf", counts, weights.astype(np.float32))
    sure -= ((FACTORS - 1) / (2 * SPEED_ERROR)) ** 2
    best = sure.max(1)

    heights = spectra.read(np.log1p(np.maximum(both - CLEAR, 0)).sum(1), orders).sum(-1)
    chosen = np.where(sure >= best[:, None] - 0.5, heights, -1).argmax(1)
    further = counts[np.arange(len(chosen)), 1, chosen] @ (own - weights[1])
    is_seen = best + np.minimum(further, best) > _SEEN
    return Shaft(np.where(is_seen, FACTORS[chosen], 1), is_seen)
