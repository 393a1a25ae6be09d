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


def sources(unit: Unit) -> dict[int, measures.Measure]:
    """Return the channels that give a velocity, by position.

    A trend table's columns do if they are in a unit of velocity, and not named as a peak or a band.
    """
    found = {i: measure for i, text in enumerate(unit.measures) if (measure := measures.find(text))}
    if unit.signals is not None:
        return {i: measure for i, measure in found.items() if measure.quantity in _DERIVATIVES}
    overall = (quantities.RMS, quantities.READING)
    return {
        i: measure
        for i, measure in found.items()
        if measure.quantity == "velocity"
        and quantities.kind_of(unit.channels[i], np.empty(0)) in overall
    }


def overall_mm_s(unit: Unit, rows: np.ndarray) -> np.ndarray:
    """Return the velocity of the strongest of `sources` at each of `rows`; NaN if there is none."""
    result = np.full(len(rows), np.nan)
    for channel, measure in sources(unit).items():
        if unit.signals is None:
            column = unit.readings[unit.channels[channel]]
            result = np.fmax(result, 1000 * measure.size * column[rows])
            continue
        count = max(1, _BLOCK_VALUES // unit.layout.samples)
        for start in range(0, len(rows), count):
            block = slice(start, start + count)
            signals = unit.signals[rows[block], channel]
            result[block] = np.fmax(
                result[block], of_signals(signals, unit.sample_rate_hz, measure)
            )
    return result
