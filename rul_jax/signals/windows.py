"""Lazy views of a unit's signals: nothing is copied until a batch is asked for."""

import dataclasses
from collections.abc import Callable, Sequence

import numpy as np
import scipy.fft


@dataclasses.dataclass(frozen=True)
class Rows:
    """Chosen rows of an array that may be larger than memory."""

    array: np.ndarray
    index: np.ndarray

    def __len__(self) -> int:
        return len(self.index)

    def __getitem__(self, rows: slice) -> np.ndarray:
        return self.array[self.index[rows]]


@dataclasses.dataclass(frozen=True)
class Windows:
    """Windows of one channel, each centred and scaled by the unit's own baseline.

    As a sequence it holds the first `per_snapshot` adjoining windows of each snapshot.
    """

    signals: Rows  # [snapshots, samples]
    gains: np.ndarray  # [snapshots, bands]; one band is a plain factor.
    band_edges: np.ndarray  # Lower edges, as fractions of the Nyquist frequency.
    length: int
    per_snapshot: int

    @property
    def snapshots(self) -> int:
        return len(self.signals)

    def __len__(self) -> int:
        return self.snapshots * self.per_snapshot

    def __getitem__(self, rows: slice) -> np.ndarray:
        snapshots, windows = np.divmod(np.arange(*rows.indices(len(self))), self.per_snapshot)
        return self._cut(snapshots, windows * self.length)

    def draw(self, rng: np.random.Generator, snapshots: np.ndarray) -> np.ndarray:
        """Cut one window from each of the snapshots, at a random offset."""
        last_start = self.signals.array.shape[1] - self.length
        return self._cut(snapshots, rng.integers(last_start + 1, size=len(snapshots)))

    def first_of(self, snapshots: np.ndarray) -> np.ndarray:
        return self._cut(snapshots, np.zeros_like(snapshots))

    def by_snapshot(self, values: np.ndarray) -> np.ndarray:
        """Average a value or a vector per window over each snapshot."""
        return values.reshape(-1, self.per_snapshot, *values.shape[1:]).mean(1, dtype=float)

    indicator = by_snapshot  # From the windows' distances.

    def _cut(self, snapshots: np.ndarray, starts: np.ndarray) -> np.ndarray:
        every = np.lib.stride_tricks.sliding_window_view(self.signals.array, self.length, axis=1)
        windows = every[self.signals.index[snapshots], starts].astype(np.float32, copy=False)
        windows -= windows.mean(1, keepdims=True)
        gains = self.gains[snapshots].astype(np.float32)
        if len(self.band_edges) == 1:
            return windows * gains
        bands = np.searchsorted(self.band_edges, 2 * np.fft.rfftfreq(self.length), "right") - 1
        return scipy.fft.irfft(scipy.fft.rfft(windows) * gains[:, bands], self.length)


def draw_evenly(
    rng: np.random.Generator,
    lengths: Sequence[int],
    size: int,
    take: Callable[[int, np.ndarray], tuple[np.ndarray, ...]],
) -> tuple[np.ndarray, ...]:
    """Draw `size` examples in random order, each unit being as likely as any other.

    `take(unit, rows)` returns the arrays of the examples at these rows of that unit.
    """
    units = rng.integers(len(lengths), size=size)
    parts = [
        take(int(unit), rng.integers(lengths[unit], size=count))
        for unit, count in zip(*np.unique(units, return_counts=True), strict=True)
    ]
    order = rng.permutation(size)
    return tuple(
        np.concatenate(arrays, dtype=np.float32)[order] for arrays in zip(*parts, strict=True)
    )
