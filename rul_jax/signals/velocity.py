"""Overall vibration velocity, the figure to which ISO 20816 and most plants set their limits."""

import numpy as np
import scipy.fft

from rul_jax.data import quantities
from rul_jax.data.formats import measures
from rul_jax.data.unit import Unit

BAND_HZ = (10.0, 1000.0)
_DERIVATIVES = {"acceleration": -1, "velocity": 0, "displacement": 1}  # That give velocity.
_BLOCK_VALUES = 2**19


def of_signals(signals: np.ndarray, sample_rate_hz: float, measure: measures.Measure) -> np.ndarray:
    """Return the RMS velocity in mm/s within `BAND_HZ`: [..., samples] to [...]."""
    samples = signals.shape[-1]
    hann = np.hanning(samples + 1)[:-1].astype(np.float32)
    tapered = (signals - signals.mean(-1, keepdims=True)).astype(np.float32, copy=False) * hann
    frequency_hz = scipy.fft.rfftfreq(samples, 1 / sample_rate_hz)
    start, stop = np.searchsorted(frequency_hz, [BAND_HZ[0] - 1e-6, BAND_HZ[1] + 1e-6])
    spectrum = scipy.fft.rfft(tapered, workers=-1)[..., start:stop]
    weights = (2 * np.pi * frequency_hz[start:stop]) ** (2 * _DERIVATIVES[measure.quantity])
    power = (np.abs(spectrum) ** 2 * weights).sum(-1)
    return 1000 * measure.size * np.sqrt(2 * power / (samples * (hann @ hann)))


def _is_overall(column: str) -> bool:
    return quantities.kind_of(column, np.empty(0)) in (quantities.RMS, quantities.READING)


def overall_mm_s(unit: Unit, rows: np.ndarray) -> np.ndarray:
    """Return the velocity of the strongest channel at each of `rows`; NaN where it is not known.

    A trend table's columns count if they are in a unit of velocity, and not named as a peak or a band.
    """
    result = np.full(len(rows), np.nan)
    for channel, (name, spelling) in enumerate(zip(unit.channels, unit.measures, strict=False)):
        measure = measures.find(spelling)
        if measure is None or measure.quantity not in _DERIVATIVES:
            continue
        if unit.signals is not None:
            count = max(1, _BLOCK_VALUES // unit.layout.samples)
            for start in range(0, len(rows), count):
                block = slice(start, start + count)
                values = of_signals(
                    unit.signals[rows[block], channel], unit.sample_rate_hz, measure
                )
                result[block] = np.fmax(result[block], values)
        elif measure.quantity == "velocity" and _is_overall(name):
            result = np.fmax(result, 1000 * measure.size * unit.readings[name][rows])
    return result
