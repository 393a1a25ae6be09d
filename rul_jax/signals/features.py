"""Features of one snapshot."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from rul_jax.system import devices

CLASSIC = (
    "mean", "mean_amplitude", "rms", "deviation", "variance", "peak", "peak_to_peak",
    "root_amplitude", "skewness", "kurtosis", "crest_factor", "shape_factor", "impulse_factor",
    "margin_factor", "spectral_mean", "centroid", "mean_square_frequency", "rms_frequency",
    "frequency_deviation",
)  # fmt: skip

# Lower edges of the bands, as fractions of the Nyquist frequency: about half an octave apart.
BAND_EDGES = np.array([0, 1, 2, 3, 4, 6, 8, 11, 16, 23, 32, 45, 64, 90, 128, 181]) / 256
RMS, FIRST_BAND = 1, 3  # Positions among a channel's `levels`.


def _block(channels: int, samples: int, most_parts: int) -> tuple[int, int]:
    """Size micro-batches to stay in cache, yet to hold the eight signals that the FFT takes at once."""
    values = channels * samples
    rows = max(1, 2**15 // values, min(-(-8 // channels), 2**19 // values))
    return int(np.clip(2**18 // (rows * values), 1, most_parts)), rows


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
    return devices.map_rows(_classic, None, None, signals, _block(1, samples, 8))


def _levels(_: None, __: None, x: jax.Array) -> jax.Array:
    samples = x.shape[-1]
    x = x - x.mean(-1, keepdims=True)
    variance = (x * x).mean(-1, keepdims=True)
    standard = x * jax.lax.rsqrt(variance)
    spectrum = jnp.fft.rfft(standard)[..., 1:] / samples
    power = 2 * (spectrum.real**2 + spectrum.imag**2)
    starts = (BAND_EDGES * power.shape[-1]).astype(int)
    # In a short snapshot several bands share a bin.
    ends = np.maximum(np.append(starts[1:], power.shape[-1]), starts + 1)
    bands = [power[..., start:end].sum(-1) for start, end in zip(starts, ends, strict=True)]
    shares = jnp.stack([jnp.ones_like(bands[0]), (standard**2).max(-1), *bands], axis=-1)
    log_kurtosis = jnp.log((standard**4).mean(-1, keepdims=True))
    return jnp.concatenate([log_kurtosis, jnp.log(shares + 1e-9) + jnp.log(variance)], axis=-1) / 2


def levels(signals: Any, channels: int, samples: int) -> np.ndarray:
    """Return the logs of root kurtosis, RMS, peak and 16 band amplitudes.

    Maps [rows, channels, samples] to [rows, channels, 19].
    """
    return devices.map_rows(_levels, None, None, signals, _block(channels, samples, 2)).astype(
        float
    )


def level_names(sample_rate_hz: float) -> list[str]:
    edges_hz = np.append(BAND_EDGES, 1) * sample_rate_hz / 2
    bands = [f"{low:.0f}-{high:.0f} Hz" for low, high in zip(edges_hz, edges_hz[1:], strict=False)]
    return ["kurtosis", "RMS", "peak", *bands]
