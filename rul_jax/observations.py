"""What is measured of a unit before anything fitted is applied.

Indicators and models get these and never the unit, so they cannot know how or when it ends.
"""

import dataclasses
import functools

import numpy as np
from ml_collections import ConfigDict

from rul_jax.data.unit import Layout, channel_index
from rul_jax.errors import InputError
from rul_jax.signals import features, filters
from rul_jax.signals.windows import Rows, Windows


@dataclasses.dataclass(frozen=True)
class Observations:
    """Consecutive usable snapshots of one unit."""

    age_h: np.ndarray  # [snapshots]
    signal: Rows  # The main channel, [snapshots, samples].
    levels: np.ndarray  # `features.levels`, [snapshots, channels, 19].
    baseline: np.ndarray  # The same, over the unit's first snapshots.
    trend: np.ndarray  # `filters.Trend` of the levels, [snapshots, 3, channels * 19].
    main: int  # The main channel's position.

    @functools.cached_property
    def classic(self) -> np.ndarray:
        """The bearing paper's features of the main channel, [snapshots, 19]."""
        return features.classic(self.signal, self.signal.array.shape[1]).astype(float)

    def windows(self, config: ConfigDict, equalise: bool = False) -> Windows:
        """Return raw windows with a baseline RMS of 1, and if asked the same baseline spectrum for every unit."""
        samples, length = self.signal.array.shape[1], config.data.window
        if length > samples:
            raise InputError(f"data.window is {length}, but a snapshot has only {samples} samples.")
        baseline = self.baseline[:, self.main]
        if equalise:
            edges = features.BAND_EDGES
            # Half way between equal power per band and equal power per hertz.
            shares = np.sqrt(np.diff(edges, append=1))
            gains = np.sqrt(shares / shares.sum()) * np.exp(-baseline[:, features.FIRST_BAND :])
        else:
            edges, gains = np.zeros(1), np.exp(-baseline[:, [features.RMS]])
        return Windows(
            self.signal, gains, edges, length, min(samples // length, config.data.max_windows)
        )


class Observer:
    """Measures one unit's snapshots in order."""

    def __init__(self, config: ConfigDict, layout: Layout) -> None:
        self._main = channel_index(layout.channels, config.data.main_channel or layout.channels[0])
        self._baseline, self._trend = filters.Baseline(config.data.baseline), filters.Trend()

    def __call__(
        self, signals: np.ndarray, age_h: np.ndarray, usable_rows: np.ndarray
    ) -> Observations:
        levels = features.levels(Rows(signals, usable_rows), *signals.shape[1:])
        return Observations(
            age_h=age_h[usable_rows],
            signal=Rows(signals[:, self._main], usable_rows),
            levels=levels,
            baseline=self._baseline(levels),
            trend=self._trend(levels.reshape(len(levels), -1)),
            main=self._main,
        )


class RelativeFeatures:
    """The classic features on a log scale, relative to the unit's baseline: [snapshots, 19]."""

    _SIGNED = [features.CLASSIC.index("mean"), features.CLASSIC.index("skewness")]

    def __init__(self, config: ConfigDict) -> None:
        self._baseline = filters.Baseline(config.data.baseline)

    def __call__(self, seen: Observations) -> np.ndarray:
        values = np.log(np.abs(seen.classic) + 1e-30)
        signed = seen.classic[:, self._SIGNED]
        signed[:, 0] /= seen.classic[:, features.CLASSIC.index("deviation")]
        values[:, self._SIGNED] = np.arcsinh(signed)
        return values - self._baseline(values)
