"""The levels of a waveform: kurtosis, RMS, peak and half-octave bands of each channel."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from rul_jax.data import quantities
from rul_jax.data.unit import Layout, Unit
from rul_jax.signals.features import Extractor, Feature
from rul_jax.signals.windows import Rows
from rul_jax.system import devices

# Lower edges of the bands, as fractions of the Nyquist frequency: about half an octave apart.
BAND_EDGES = np.array([0, 1, 2, 3, 4, 6, 8, 11, 16, 23, 32, 45, 64, 90, 128, 181]) / 256
_OVERALL = {"kurtosis": quantities.SHAPE, "RMS": quantities.RMS, "peak": quantities.PEAK}


def block(channels: int, samples: int, most_parts: int) -> tuple[int, int]:
    """Size micro-batches to stay in cache, yet to hold the eight signals that the FFT takes at once."""
    values = channels * samples
    rows = max(1, 2**15 // values, min(-(-8 // channels), 2**19 // values))
    return int(np.clip(2**18 // (rows * values), 1, most_parts)), rows


def _levels(rate_ratio: float, _: None, x: jax.Array) -> jax.Array:
    samples = x.shape[-1]
    x = x - x.mean(-1, keepdims=True)
    variance = (x * x).mean(-1, keepdims=True)
    standard = x * jax.lax.rsqrt(variance)
    spectrum = jnp.fft.rfft(standard)[..., 1:] / samples
    power = 2 * (spectrum.real**2 + spectrum.imag**2)
    edges = (np.append(BAND_EDGES, 1) * rate_ratio * power.shape[-1]).astype(int)
    # In a short snapshot several bands share a bin.
    bins = zip(edges[:-1], np.maximum(edges[1:], edges[:-1] + 1), strict=True)
    bands = [power[..., start:end].sum(-1) for start, end in bins]
    shares = jnp.stack([jnp.ones_like(bands[0]), (standard**2).max(-1), *bands], axis=-1)
    log_kurtosis = jnp.log((standard**4).mean(-1, keepdims=True))
    return jnp.concatenate([log_kurtosis, jnp.log(shares + 1e-9) + jnp.log(variance)], axis=-1) / 2


def levels(signals: Any, channels: int, samples: int, rate_ratio: float = 1.0) -> np.ndarray:
    """Return the logs of root kurtosis, RMS, peak and 16 band amplitudes.

    Maps [rows, channels, samples] to [rows, channels, 19]. The bands are those of `rate_ratio`
    times the signals' sample rate, and any that the signals do not reach are NaN.
    """
    values = devices.map_rows(_levels, rate_ratio, None, signals, block(channels, samples, 2))
    beyond = np.append(np.zeros(len(_OVERALL), bool), BAND_EDGES * rate_ratio > 0.95)
    return np.where(beyond, np.nan, values.astype(float))


def _describe(layout: Layout) -> list[Feature]:
    edges_hz = (np.append(BAND_EDGES, 1) * layout.sample_rate_hz / 2).tolist()
    texts = [f"{hz:.0f}" if hz >= 10 else f"{hz:.2g}" for hz in edges_hz]
    features = []
    for channel in layout.channels:
        features += [Feature(f"{channel} {name}", channel, kind) for name, kind in _OVERALL.items()]
        features += [
            Feature(f"{channel} {low}-{high} Hz", channel, quantities.BAND, low_hz)
            for low, high, low_hz in zip(texts, texts[1:], edges_hz, strict=False)
        ]
    return features


def _measure(unit: Unit, rows: np.ndarray, layout: Layout) -> np.ndarray:
    signals = unit.signals_like(layout)
    values = levels(
        Rows(signals, rows),
        signals.shape[1],
        signals.shape[2],
        layout.rate_ratio(unit.sample_rate_hz),
    )
    return values.reshape(len(rows), -1)


LEVELS = Extractor(_describe, _measure)
