"""The bearing paper's features of one snapshot."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from rul_jax.signals.levels import block
from rul_jax.system import devices

CLASSIC = (
    "mean", "mean_amplitude", "rms", "deviation", "variance", "peak", "peak_to_peak",
    "root_amplitude", "skewness", "kurtosis", "crest_factor", "shape_factor", "impulse_factor",
    "margin_factor", "spectral_mean", "centroid", "mean_square_frequency", "rms_frequency",
    "frequency_deviation",
)  # fmt: skip


def _classic(_: None, __: None, x: jax.Array) -> jax.Array:
    size, mean = jnp.abs(x), x.mean(-1, keepdims=True)
    peak, amplitude = size.max(-1), size.mean(-1)
    root_amplitude = jnp.sqrt(size).mean(-1) ** 2
    variance = ((x - mean) ** 2).mean(-1)
    rms = jnp.sqrt(variance + mean[:, 0] ** 2)
    standard = (x - mean) * jax.lax.rsqrt(variance)[:, None]
    spectrum = jnp.fft.rfft(x)[:, 1:] / x.shape[-1]
    magnitude = jnp.sqrt(spectrum.real**2 + spectrum.imag**2)
    frequency = np.fft.rfftfreq(x.shape[-1])[None, 1:]
    total = magnitude.sum(-1)
    centroid = (magnitude * frequency).sum(-1) / total
    spread = (magnitude * (frequency - centroid[:, None]) ** 2).sum(-1) / total
    square_frequency = spread + centroid**2
    return jnp.stack(
        [
            mean[:, 0], amplitude, rms, jnp.sqrt(variance), variance, peak, jnp.ptp(x, axis=-1),
            root_amplitude, (standard**3).mean(-1), (standard**4).mean(-1), peak / rms,
            rms / amplitude, peak / amplitude, peak / root_amplitude, total / frequency.size,
            centroid, square_frequency, jnp.sqrt(square_frequency), jnp.sqrt(spread),
        ],
        axis=-1,
    )  # fmt: skip


def classic(signals: Any, samples: int) -> np.ndarray:
    """Return the bearing paper's features, `CLASSIC`: [rows, samples] to [rows, 19].

    Frequencies are in cycles per sample, weighted by the amplitude spectrum without its constant term.
    """
    return devices.map_rows(_classic, None, None, signals, block(1, samples, 8))
