"""What an autoencoder reads: the paper's raw windows, or spectra, which have no phase."""

import dataclasses

import numpy as np
from ml_collections import ConfigDict

from rul_jax.data import quantities
from rul_jax.observations import Observations
from rul_jax.signals import filters, levels, spectra
from rul_jax.signals.windows import Windows

_LINEAR_NEPERS = (
    0.5  # Larger changes are compressed, or the last minutes of a life would outweigh the rest.
)


@dataclasses.dataclass(frozen=True)
class Spectra:
    """Each channel's change from its own baseline. As a sequence it holds them snapshot by snapshot."""

    changes: np.ndarray  # [snapshots, channels, bands]; 0 where the channel does not count.
    counted: np.ndarray  # [snapshots, channels]
    frequencies_hz: np.ndarray

    @property
    def snapshots(self) -> int:
        return len(self.changes)

    def __len__(self) -> int:
        return self.counted.size

    def __getitem__(self, rows: slice) -> np.ndarray:
        return self.changes.reshape(len(self), -1)[rows]

    def draw(self, rng: np.random.Generator, snapshots: np.ndarray) -> np.ndarray:
        """Take one channel that counts from each of the snapshots."""
        counted = self.counted[snapshots]
        return self.changes[snapshots, (rng.random(counted.shape) + counted).argmax(1)]

    def first_of(self, snapshots: np.ndarray) -> np.ndarray:
        return self.changes[snapshots, self.counted[snapshots].argmax(1)]

    def by_snapshot(self, values: np.ndarray) -> np.ndarray:
        """Average a value or a vector per spectrum over each snapshot's channels."""
        weights = self.counted / self.counted.sum(1, keepdims=True)
        return np.einsum(
            "sc,sc...->s...", weights, values.reshape(*weights.shape, *values.shape[1:])
        )

    def indicator(self, distances: np.ndarray) -> np.ndarray:
        """Take the worst channel's."""
        return (distances.reshape(self.counted.shape) * self.counted).max(1).astype(float)


Inputs = Spectra | Windows


def prepare(config: ConfigDict) -> filters.Filter:
    if config.health.input == "windows":
        return filters.stateless(lambda seen: seen.windows(config))
    baseline = filters.baseline(config.data.baseline)

    def update(first: np.ndarray, seen: Observations) -> tuple[np.ndarray, Spectra]:
        raw = seen.raw
        values = np.where(raw.working[..., None], raw.spectra - _duty_effect(seen), np.nan)
        first, usual = baseline.update(first, values)
        changes = np.nan_to_num(np.arcsinh((values - usual) / _LINEAR_NEPERS)).astype(np.float32)
        frequencies_hz = spectra.CENTRES * raw.layout.sample_rate_hz / 2
        return first, Spectra(changes, raw.working, frequencies_hz)

    return filters.Filter(baseline.init, update)


def _duty_effect(seen: Observations) -> np.ndarray:
    """Give each narrow band the effect that was learned for the wide band around it."""
    wide = np.array([seen.columns(quantities.BAND, channel=c) for c in seen.raw.layout.channels])
    around = np.searchsorted(levels.BAND_EDGES, spectra.CENTRES) - 1
    return seen.duty_effect[:, wide[:, around]]
