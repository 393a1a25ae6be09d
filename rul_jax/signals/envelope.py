"""Squared envelope spectra in orders of the shaft, measured against their own noise.

Each short run of bins in a signal's spectrum is scaled to the same power. That flattens resonances
and shrinks tones, while impacts, which spread over many bins, stay. The squared envelope of each
band then shows the rate of any impacts as a line.
"""

import math
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import scipy.fft

from rul_jax.system import devices

SEGMENT_TURNS = 32  # Enough to tell lines apart, and few enough for the speed to hold still.
FLAT_BINS = 16  # Scaled together. No tone keeps more power than this many bins of noise.
MOST_POWER = 10  # Of an envelope, over its mean. A single shock would else bury the lines.
LEAST_SAMPLES = 256
# Averaging more spectra than this makes a line surer but no stronger, or the faint lines that
# sound bearings have would count as damage.
MOST_GAIN = 3
MAINS_HZ = (50, 60)
_HUM_HZ = np.outer([1, 2, 6], MAINS_HZ).ravel()  # The supply, its forces, and a rectifier.
_SKIPPED_ORDERS = 20
_NOISE_BLOCK = 32  # Points of a spectrum that share one estimate of its noise.
_PEAK = 2.0  # In standard deviations. Higher points count only this much towards the noise.


class Plan(NamedTuple):
    """The shapes of the analysis. Each plan compiles once, whatever the speeds."""

    sample_rate_hz: float
    segments: int  # Cut from a snapshot. Their spectra are averaged.
    length: int  # Samples in a segment.
    bands: int  # Equal slices of the spectrum; a power of two.
    skipped: int  # The lowest bins. The shaft's harmonics crowd there, and would beat.
    points: int  # In a result.
    per_order: int  # Points of a result per order.

    @property
    def width(self) -> int:
        """Bins in a band, which are also the samples of its envelope."""
        return self.length // (2 * self.bands)

    @property
    def groups(self) -> list[slice]:
        """The bands whose envelopes are summed: each octave, and then all."""
        edges = [0, *(2**power for power in range(self.bands.bit_length()))]
        octaves = [slice(*pair) for pair in zip(edges, edges[1:], strict=False)]
        return octaves + [slice(0, self.bands)] * (self.bands > 1)

    @property
    def spread(self) -> float:
        """The deviation of noise over its mean, in fourth roots of power, which are near normal."""
        shape = min(self.segments, MOST_GAIN)  # The power is a gamma variable of this shape.
        zeroth, first, second = (math.lgamma(shape + power / 4) for power in range(3))
        return math.sqrt(math.expm1(zeroth + second - 2 * first))

    def turns(self, shaft_hz: np.ndarray) -> np.ndarray:
        """Turns of the shaft in a segment, which are also the bins per order."""
        return shaft_hz * self.length / self.sample_rate_hz


def plan(samples: int, sample_rate_hz: float, shaft_hz: float, top_order: float) -> Plan:
    """Choose the shapes for speeds within a factor of two of `shaft_hz`."""
    shaft_hz = 2 ** (round(2 * math.log2(shaft_hz)) / 2)  # Similar units share a program.
    turns = samples / sample_rate_hz * shaft_hz
    segments = max(1, int(turns / (0.9 * SEGMENT_TURNS)))
    # A band must be twice as wide as the highest frequency sought in its envelope.
    most_bands = min(sample_rate_hz / (4 * top_order * shaft_hz), samples / segments / 64, 16)
    bands = 2 ** int(math.log2(max(most_bands, 1)))
    runs = samples // (2 * segments * bands * FLAT_BINS)
    width = FLAT_BINS * scipy.fft.prev_fast_len(runs)
    per_order = max(16, math.ceil(2 * turns / segments))
    points = _NOISE_BLOCK * math.ceil(top_order * per_order / _NOISE_BLOCK)
    skipped = min(int(_SKIPPED_ORDERS * turns / segments), width // 2)
    return Plan(sample_rate_hz, segments, 2 * bands * width, bands, skipped, points, per_order)


def power(plan: Plan, signals: jax.Array) -> jax.Array:
    """Return power spectra at every half bin: [..., samples] to [..., groups + 1, width].

    They are those of each group's squared envelope, and last that of the signal itself.
    """
    lead, width = signals.shape[:-1], plan.width
    x = signals[..., : plan.segments * plan.length].reshape(*lead, plan.segments, plan.length)
    spectrum = jnp.fft.rfft(x - x[..., :1])[..., :-1]  # The difference is exact for a flat channel.
    runs = spectrum.reshape(*lead, plan.segments, -1, FLAT_BINS)
    scale = jax.lax.rsqrt((runs.real**2 + runs.imag**2).mean(-1, keepdims=True) + 1e-30)
    scale = scale.at[..., : plan.skipped // FLAT_BINS, :].set(0)
    white = jax.lax.complex(runs.real * scale, runs.imag * scale)
    analytic = jnp.fft.ifft(white.reshape(*lead, plan.segments, plan.bands, width))
    squared = jnp.minimum(width * (analytic.real**2 + analytic.imag**2), MOST_POWER)
    slow = jnp.fft.irfft(spectrum[..., : width // 2 + 1], width)
    series = jnp.stack([*(squared[..., group, :].sum(-2) for group in plan.groups), slow], -2)
    hann = np.hanning(width + 1)[:-1].astype(np.float32)
    tapered = (series - series.mean(-1, keepdims=True)) * jnp.broadcast_to(hann, series.shape)
    lines = jnp.fft.rfft(tapered, 2 * width)[..., :width]
    return (lines.real**2 + lines.imag**2).mean(-3)


def _smooth(values: jax.Array) -> jax.Array:
    """Replace each point by a mean over its block and the two beside it."""
    blocks = values.reshape(*values.shape[:-1], -1, _NOISE_BLOCK).mean(-1)
    count = blocks.shape[-1]
    near = np.abs(np.arange(count)[:, None] - np.arange(count)) <= 1
    means = jnp.matmul(blocks, (near / near.sum(0)).astype(np.float32), precision="highest")
    return jnp.repeat(means, _NOISE_BLOCK, -1)


def _without_hum(plan: Plan, scores: jax.Array) -> jax.Array:
    """Blank the harmonics of each of `_HUM_HZ` at which a line has its summit."""
    steps = 2 * plan.turns(_HUM_HZ)[:, None]
    points = np.arange(scores.shape[-1])
    multiples = np.maximum(np.rint(points / steps), 1) * steps
    is_hum = np.abs(points - multiples) < 3.5 + 0.001 * points  # A line is 8 points wide.
    probes = np.maximum(1 - np.abs(points - (steps + np.array([-1.5, 0, 1.5]))[..., None]), 0)
    heights = jnp.einsum("rbp,hsp->srbh", scores, probes.astype(np.float32), precision="highest")
    is_humming = heights[1] > jnp.maximum(jnp.maximum(heights[0], heights[2]), _PEAK)
    return jnp.where(is_humming.astype(float) @ is_hum.astype(np.float32) > 0, 0, scores)


def _scores(plan: Plan, _: None, rows: jax.Array) -> jax.Array:
    """Map [rows, samples and then the turns in a segment] to [rows, groups + 1, points]."""
    root = jnp.sqrt(jnp.sqrt(power(plan, rows[:, :-1])))
    root = jnp.pad(root, [(0, 0), (0, 0), (0, -plan.width % _NOISE_BLOCK)], mode="symmetric")
    noise = _smooth(jnp.minimum(root, _smooth(root) * (1 + _PEAK * plan.spread)))
    scores = jnp.where(noise > 0, (root / noise - 1) / plan.spread, 0)
    scores = jnp.concatenate([_without_hum(plan, scores[:, :-1]), scores[:, -1:]], 1)

    def in_orders(scores: jax.Array, turns: jax.Array) -> jax.Array:
        place = jnp.arange(plan.points) * (2 * turns / plan.per_order)
        below = jnp.minimum(place.astype(int), plan.width - 2)
        share = (place - below)[None]
        between = scores[:, below] * (1 - share) + scores[:, below + 1] * share
        return jnp.where(share <= 1, between, 0)

    return jax.vmap(in_orders)(scores, rows[:, -1])


def spectra(plan: Plan, signals: np.ndarray, turns: np.ndarray) -> np.ndarray:
    """Return the spectra of `power` by order, in standard deviations above the noise near by.

    Maps [rows, channels, samples] and each row's `Plan.turns` to [rows, channels, groups + 1, points].
    A flat channel, or one with missing values, gives zeros.
    """
    count, channels, _ = signals.shape
    used = plan.segments * plan.length
    rows = np.empty((count, channels, used + 1), np.float32)
    rows[..., :-1], rows[..., -1] = signals[..., :used], turns[:, None]
    scores = devices.map_rows(_scores, plan, None, rows.reshape(-1, used + 1), _block(plan))
    return scores.reshape(count, channels, *scores.shape[1:])


def _block(plan: Plan) -> tuple[int, int]:
    """Size micro-batches to hold the eight signals that the FFT takes at once."""
    rows = max(-(-8 // plan.segments), 2**15 // (plan.segments * plan.length))
    return 2, int(np.clip(2**20 // (plan.segments * plan.length), 1, rows))
