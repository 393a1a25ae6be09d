"""Sudden, lasting steps in level, as a new part, a new sensor or another duty makes."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

SIDE = 6  # Snapshots before and after.
LEAST_STEP = np.log(1.6)
_FLATNESS = 0.4  # Each side's range, as a share of the step.


def init(channels: int) -> np.ndarray:
    return np.full((2 * SIDE - 1, channels), np.nan)


def update(past: np.ndarray, log_level: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the log of each step, [snapshots, channels], at the snapshot that confirms it; else 0."""
    joined = np.concatenate([past, log_level])
    sizes = np.zeros(log_level.shape)
    jumps = (
        np.abs(joined[SIDE : len(joined) - SIDE + 1] - joined[SIDE - 1 : -SIDE]) > LEAST_STEP / 2
    )
    if jumps.any():
        before, after = np.split(sliding_window_view(joined, 2 * SIDE, axis=0)[jumps], 2, axis=1)
        step = np.median(after, axis=1) - np.median(before, axis=1)
        is_flat = np.maximum(np.ptp(before, axis=1), np.ptp(after, axis=1)) < _FLATNESS * np.abs(
            step
        )
        sizes[jumps] = np.where(is_flat & (np.abs(step) > LEAST_STEP), step, 0)
    return joined[len(log_level) :].copy(), sizes


def describe(channel: str, log_step: float) -> str:
    what = "a replacement or a sensor change" if log_step < 0 else "damage or a sensor change"
    return (
        f"channel {channel} stepped to {np.exp(log_step):.2g} times its level, which looks like "
        f"{what}; a change belongs in events.csv"
    )
