"""The range of duty that was seen, on scales that do not depend on units of measure."""

from typing import NamedTuple

import numpy as np

from rul_jax.signals.duty.regression import LEAST_ROWS

# Shares of a covariate's size.
_STEADY = 0.01  # One that has moved less has not moved.
_LEAST_SCALE = 0.25  # The least distance over which a level is taken to bend.
_MARGIN = 0.02  # How far outside its range it is still known, with this share of the range:
_MARGIN_OF_RANGE = 0.1


class Axes(NamedTuple):
    """Each covariate's range, on the scale on which it is used. All are [covariates]."""

    in_logs: np.ndarray
    low: np.ndarray  # NaN for a covariate that has had no value.
    high: np.ndarray
    size: np.ndarray  # A change as large as the covariate itself.

    @property
    def moved(self) -> np.ndarray:
        return self.high - self.low > _STEADY * self.size

    @property
    def scale(self) -> np.ndarray:
        return np.maximum(self.high - self.low, _LEAST_SCALE * self.size)

    def scaled(self, covariates: np.ndarray) -> np.ndarray:
        return np.where(self.in_logs, np.log(np.maximum(covariates, 1e-300)), covariates)

    def beyond(self, covariates: np.ndarray) -> np.ndarray:
        """Return how far each row lies outside the ranges, in margins. Missing values are inside."""
        x = self.scaled(covariates)
        margin = _MARGIN * self.size + _MARGIN_OF_RANGE * (self.high - self.low)
        return np.fmax(np.maximum(self.low - x, x - self.high) / margin, 0).max(1, initial=0)

    def place(self, covariates: np.ndarray) -> np.ndarray:
        """Map the ranges into 0 to 1. A missing value goes to the middle of its range."""
        x = self.scaled(covariates)
        x = np.where(np.isnan(x), (self.low + self.high) / 2, x)
        return np.where(self.moved, np.clip((x - self.low) / self.scale, -1, 2), 0)


def of(covariates: np.ndarray) -> Axes:
    """Find the ranges. A lone extreme may be a glitch and is left out, unless it is the first row."""
    ordered, count = np.sort(covariates, axis=0), np.isfinite(covariates).sum(0)
    skip, columns = (count >= LEAST_ROWS).astype(int), np.arange(len(count))
    low = np.fmin(ordered[skip, columns], covariates[0])
    high = np.fmax(ordered[count - 1 - skip, columns], covariates[0])
    in_logs = (low > 0) & (low > high / 30)  # In logs a power law is a straight line.
    size = np.where(in_logs, 1, np.maximum(np.maximum(-low, high), 1e-100))
    axes = Axes(in_logs, low, high, size)
    return axes._replace(low=axes.scaled(low), high=axes.scaled(high))
