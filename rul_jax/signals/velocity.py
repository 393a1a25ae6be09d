"""Overall vibration velocity, the figure to which ISO 20816 and most plants set their limits."""

import numpy as np
import scipy.fft

from rul_jax.data import quantities
from rul_jax.data.unit import Unit

BAND_HZ = (10.0, 1000.0)
# By unit of measure: its size in millimetres and seconds, and how often to differentiate it.
_MEASURES = {
    "g": (9806.65, -1), "mg": (9.80665, -1), "m/s2": (1000.0, -1), "mm/s2": (1.0, -1),
    "in/s2": (25.4, -1), "m/s": (1000.0, 0), "mm/s": (1.0, 0), "in/s": (25.4, 0),
    "mm": (1.0, 1), "um": (0.001, 1), "mil": (0.0254, 1),
}  # fmt: skip
_BLOCK_VALUES = 2**19


def of_signals(signals: np.ndarray, sample_rate_hz: float, measure: str) -> np.ndarray:
    """Return the RMS velocity in mm/s within `BAND_HZ`: [..., samples] to [...]."""
    size, derivative = _MEASURES[measure]
    samples = signals.shape[-1]
    hann = np.hanning(samples + 1)[:-1].astype(np.float32)
    tapered = (signals - signals.mean(-1, keepdims=True)).astype(np.float32, copy=False) * hann
    frequency_hz = scipy.fft.rfftfreq(samples, 1 / sample_rate_hz)
    start, stop = np.searchsorted(frequency_hz, [BAND_HZ[0] - 1e-6, BAND_HZ[1] + 1e-6])
    spectrum = scipy.fft.rfft(tapered, workers=-1)[..., start:stop]
    weights = (2 * np.pi * frequency_hz[start:stop]) ** (2 * derivative)
    power = (np.abs(spectrum) ** 2 * weights).sum(-1)
    return size * np.sqrt(2 * power / (samples * hann @ hann))


def _is_overall(column: str) -> bool:
    return quantities.kind_of(column, np.empty(0)) in (quantities.RMS, quantities.READING)


def overall_mm_s(unit: Unit, rows: np.ndarray) -> np.ndarray:
    """Return the velocity of the strongest channel at each of `rows`; NaN where it is not known.

    A trend table's columns count if they are in a unit of velocity, and not named as a peak or a band.
    """
    result = np.full(len(rows), np.nan)
    for channel, (name, measure) in enumerate(zip(unit.channels, unit.measures, strict=False)):
        if measure not in _MEASURES:
            continue
        if unit.signals is not None:
            count = max(1, _BLOCK_VALUES // unit.layout.samples)
            for start in range(0, len(rows), count):
                block = slice(start, start + count)
                values = of_signals(
                    unit.signals[rows[block], channel], unit.sample_rate_hz, measure
                )
                result[block] = np.fmax(result[block], values)
        elif _MEASURES[measure][1] == 0 and _is_overall(name):
            result = np.fmax(result, _MEASURES[measure][0] * unit.readings[name][rows])
    return result
