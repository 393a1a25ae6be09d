"""Filters over a unit's past.

Each takes the unit's next rows and keeps a bounded memory. So none can see the future, and
feeding rows one at a time gives the same as feeding them at once.
"""

import numpy as np

LEVEL, DRIFT, RISE = range(3)


class Trailing:
    """Gives each row with the `width - 1` rows before it: [rows, ...] to [rows, ..., width].

    Before the unit has that many, its first row stands in.
    """

    def __init__(self, width: int) -> None:
        self._width = width
        self._past: np.ndarray | None = None

    def __call__(self, rows: np.ndarray) -> np.ndarray:
        past = np.repeat(rows[:1], self._width - 1, axis=0) if self._past is None else self._past
        joined = np.concatenate([past, rows])
        self._past = joined[len(rows) :].copy()
        return np.lib.stride_tricks.sliding_window_view(joined, self._width, axis=0)


class Smoother:
    """The mean of the last `width` rows, or of all while there are fewer."""

    def __init__(self, width: int) -> None:
        self._trailing, self._width, self._count = Trailing(width), width, 0

    def __call__(self, rows: np.ndarray) -> np.ndarray:
        counts = np.minimum(self._count + 1 + np.arange(len(rows)), self._width)
        self._count += len(rows)
        weights = (np.arange(self._width, 0, -1) <= counts[:, None]) / counts[:, None]
        return np.einsum("r...w,rw->r...", self._trailing(rows.astype(float)), weights)


class Baseline:
    """The median of the unit's first `count` rows, or of all while there are fewer."""

    def __init__(self, count: int) -> None:
        self._count = count
        self._rows: list[np.ndarray] = []
        self._median = np.zeros(())

    def __call__(self, rows: np.ndarray) -> np.ndarray:
        result = np.empty(rows.shape)
        missing = self._count - len(self._rows)
        for i, row in enumerate(rows[:missing]):
            self._rows.append(row.copy())
            result[i] = self._median = np.median(self._rows, axis=0)
        result[missing:] = self._median
        return result


class Trend:
    """Three views of log features: [rows, features] to [rows, 3, features].

    `LEVEL` is the median of the last five rows, which ignores up to two spikes. `DRIFT` is the
    level less its mean over the whole past. `RISE` is how far the level stands above a mean
    weighted to the latest quarter of the past, in units of the feature's own noise.
    """

    def __init__(self) -> None:
        self._trailing, self._count = Trailing(5), 0
        self._mean = self._slow = self._noise = np.zeros(())

    def __call__(self, rows: np.ndarray) -> np.ndarray:
        recent = self._trailing(rows)
        levels = np.sort(recent, axis=-1)[..., 2]
        steps = np.minimum(np.abs(recent[..., -1] - recent[..., -2]), 0.5)
        if not self._count:
            steps[0] = 0.2  # Until the noise is known, take it to be high.
        mean, slow, noise = np.empty((3, *rows.shape))
        for i, (level, step) in enumerate(zip(levels, steps, strict=True)):
            self._count += 1
            mean[i] = self._mean = self._mean + (level - self._mean) / self._count
            slow[i] = self._slow = self._slow + (level - self._slow) * min(1, 4 / self._count)
            noise[i] = self._noise = self._noise + (step - self._noise) / self._count
        return np.stack([levels, levels - mean, np.maximum(levels - slow, 0) / (noise + 0.01)], 1)
