"""Log spectra in narrow bands: a snapshot without its phase."""

import numpy as np
import scipy.fft

from rul_jax.signals.windows import Rows

BANDS = 64
# As fractions of the Nyquist frequency. Bands widen with frequency, as resonances do.
EDGES = np.linspace(0, 1, BANDS + 1) ** 2
CENTRES = (EDGES[:-1] + EDGES[1:]) / 2
_VALUES_AT_ONCE = 2**19


def log_spectra(signals: Rows) -> np.ndarray:
    """Return the log of each band's amplitude: [snapshots, channels, samples] to [..., BANDS].

    A band that is narrower than a bin of the spectrum takes the bin that it starts in.
    """
    _, channels, samples = signals.array.shape
    starts = (EDGES[:-1] * (samples // 2)).astype(int)
    step, parts = max(1, _VALUES_AT_ONCE // (channels * samples)), []
    for first in range(0, len(signals), step):
        x = signals[first : first + step].astype(np.float32, copy=False)
        with np.errstate(all="ignore"):  # A dead channel may hold anything.
            x = x - x.mean(-1, keepdims=True)
            peak = np.abs(x).max(-1, keepdims=True)  # Keeps the squares within float32.
            spectrum = scipy.fft.rfft(x / peak)[..., 1:] / samples
            power = np.add.reduceat(spectrum.real**2 + spectrum.imag**2, starts, axis=-1)
            floor = 1e-9 * power.sum(-1, keepdims=True)
            parts.append(np.log(power + floor, dtype=float) / 2 + np.log(peak, dtype=float))
    return np.concatenate(parts)
