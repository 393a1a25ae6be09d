"""Squared envelope spectra in orders of the shaft, measured against their own noise.

Each short run of bins in a signal's spectrum is scaled to the same power. That flattens resonances
and shrinks tones, while impacts, which spread over many bins, stay. The squared envelope of each
band then shows the rate of any impacts as a line.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import scipy.fft

from rul_jax.system import devices

LEAST_SAMPLES = 256
SEGMENT_TURNS = 32  # Enough to tell lines apart, and few enough for the speed to hold still.
TAPER = 0.06  # The share of a segment that fades, or a strong tone would leak over all bands.
FLAT_BINS = 16  # Scaled together. No tone keeps more power than this many bins of noise.
MOST_POWER = 10  # Of an envelope, over its mean. A single shock would else bury the lines.
# Averaging more spectra than this makes a line surer but no stronger, or the faint lines that
# sound bearings have would count as damage.
_MOST_GAIN = 2
# The fourth root of noise's power is near normal. This is its deviation over its mean.
SPREAD = math.sqrt(math.gamma(1.5) / math.gamma(1.25) ** 2 - 1)
CLEAR = 3.0  # In such deviations. A point of noise passes it once in 2,500.
MAINS_HZ = (50, 60)

_HUM_HZ = np.outer([1, 2, 6], MAINS_HZ).ravel()  # The supply, its forces, and a rectifier.
_LEAST_NOISE = 0.3  # Of the power that white noise gives.
_SKIPPED_ORDERS = 20
NOISE_BLOCK = 32  # Points of a spectrum that share one estimate of its noise.
PEAK = 2.0  # Higher points count only this much towards the noise.
_LOG_STEP, _LOG_POINTS, _MOST_STEPS = 0.0006, 4096, 50  # Speeds may drift by 3% either way.


class Plan(NamedTuple):
    """The shapes of the analysis. Each plan compiles once, whatever the speeds."""

    sample_rate_hz: float = 0.0
    segments: int = 0  # Cut from a snapshot. Their spectra are averaged.
    length: int = 0  # Samples in a segment.
    bands: int = 0  # Equal slices of the spectrum; a power of two.
    skipped: int = 0  # The lowest bins. The shaft's harmonics crowd there, and would beat.
    points: int = 0  # In a result.
    per_order: int = 0  # Points of a result per order.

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
    def least_noise(self) -> np.ndarray:
        """A floor under the noise's fourth root, [1, groups + 1, 1].

        An envelope far steadier than noise's is made of tones, whose beats are no impacts.
        """
        bands = np.array([*(group.stop - group.start for group in self.groups), 0], np.float32)
        white = bands[None, :, None] * self.width * 3 / 8  # The window's mean square is 3/8.
        return math.gamma(1.25) * (_LEAST_NOISE * white) ** 0.25

    def turns(self, shaft_hz: np.ndarray) -> np.ndarray:
        """Turns of the shaft in a segment, which are also the bins per order."""
        return shaft_hz * self.length / self.sample_rate_hz


def plan(samples: int, sample_rate_hz: float, shaft_hz: float, top_order: float) -> Plan:
    """Choose the shapes for speeds within a factor of two of `shaft_hz`."""
    shaft_hz = 2 ** (round(2 * math.log2(shaft_hz)) / 2)  # Similar units share a program.
    segments = max(1, int(samples / sample_rate_hz * shaft_hz / (0.9 * SEGMENT_TURNS)))
    turns = samples / segments / sample_rate_hz * shaft_hz
    # A band must be twice as wide as the highest frequency sought in its envelope.
    most_bands = min(
        sample_rate_hz / (4 * top_order * shaft_hz), samples / segments / LEAST_SAMPLES, 16
    )
    bands = 2 ** int(math.log2(max(most_bands, 1)))
    width = FLAT_BINS * scipy.fft.prev_fast_len(samples // (2 * segments * bands * FLAT_BINS))
    skipped = FLAT_BINS * int(min(_SKIPPED_ORDERS * turns, width / 2) / FLAT_BINS)
    per_order = max(16, math.ceil(2 * turns))
    points = 8 * math.ceil(top_order / 8) * per_order + 2  # Similar bearings share one too.
    return Plan(sample_rate_hz, segments, 2 * bands * width, bands, skipped, points, per_order)


def gain(count: float) -> float:
    """Return by how much a mean of `count` spectra is scaled up, since its noise is less."""
    return min(count, _MOST_GAIN) ** 0.5


def power(plan: Plan, segments: jax.Array) -> jax.Array:
    """Return power spectra at every half bin: [count, length] to [count, groups + 1, width].

    They are those of each group's squared envelope, and last that of the signal itself.
    """
    count, width = len(segments), plan.width
    centred = segments - segments[:, :1]  # Exactly 0 for a flat channel.
    centred -= centred.mean(-1, keepdims=True)
    from_end = np.minimum(np.arange(plan.length), plan.length - np.arange(plan.length))
    taper = np.sin(np.pi / 2 * np.minimum(2 * from_end / (TAPER * plan.length), 1)) ** 2
    spectrum = jnp.fft.rfft(centred * taper[None].astype(np.float32))[:, :-1]
    runs = spectrum.reshape(count, -1, FLAT_BINS)
    scale = jax.lax.rsqrt((runs.real**2 + runs.imag**2).mean(-1, keepdims=True) + 1e-30)
    scale *= np.arange(runs.shape[1])[None, :, None] >= plan.skipped // FLAT_BINS
    white = jax.lax.complex(runs.real * scale, runs.imag * scale)
    analytic = jnp.fft.ifft(white.reshape(count, plan.bands, width))
    squared = jnp.minimum(width * (analytic.real**2 + analytic.imag**2), MOST_POWER)
    slow = jnp.fft.irfft(spectrum[:, : width // 2 + 1], width)
    series = jnp.stack([*(squared[:, group].sum(1) for group in plan.groups), slow], 1)
    hann = np.hanning(width + 1)[None, None, :-1].astype(np.float32)
    lines = jnp.fft.rfft((series - series.mean(-1, keepdims=True)) * hann, 2 * width)[..., :width]
    return lines.real**2 + lines.imag**2


def _smooth(values: jax.Array) -> jax.Array:
    """Replace each point by a mean over its block and the two beside it."""
    blocks = values.reshape(*values.shape[:-1], -1, NOISE_BLOCK).mean(-1)
    edged = jnp.concatenate([blocks[..., 1:2], blocks, blocks[..., -2:-1]], -1)
    return jnp.repeat((edged[..., :-2] + blocks + edged[..., 2:]) / 3, NOISE_BLOCK, -1)


def _over_noise(plan: Plan, power: jax.Array) -> jax.Array:
    root = jnp.sqrt(jnp.sqrt(power[..., : power.shape[-1] // NOISE_BLOCK * NOISE_BLOCK]))
    noise = _smooth(jnp.minimum(root, _smooth(root) * (1 + PEAK * SPREAD)))
    return jnp.where(noise > 0, (root / jnp.maximum(noise, plan.least_noise) - 1) / SPREAD, 0)


def _without_hum(plan: Plan, scores: jax.Array) -> jax.Array:
    """In each envelope, blank the harmonics of each of `_HUM_HZ` at which a line has its summit."""
    steps = 2 * plan.turns(_HUM_HZ)[:, None]
    points = np.arange(scores.shape[-1])
    multiples = np.maximum(np.rint(points / steps), 1) * steps
    is_hum = np.abs(points - multiples) < 3.5 + 0.001 * points  # A line is 8 points wide.
    probes = np.maximum(1 - np.abs(points - (steps + np.array([-1.5, 0, 1.5]))[..., None]), 0)
    heights = jnp.einsum("rbp,hsp->srbh", scores, probes.astype(np.float32))
    is_humming = heights[1] > jnp.maximum(jnp.maximum(heights[0], heights[2]), PEAK)
    is_humming &= np.arange(scores.shape[1])[None, :, None] < len(plan.groups)
    return jnp.where(is_humming.astype(float) @ is_hum.astype(np.float32) > 0, 0, scores)


def _drift(plan: Plan, scores: jax.Array) -> jax.Array:
    """Return each segment's speed over the middle one's: [segments, groups + 1, points] to [segments].

    On a logarithmic axis a change of speed shifts every line alike.
    """
    top = min(plan.points, scores.shape[-1] - 1)
    places = np.rint(top * np.exp(_LOG_STEP * np.arange(-_LOG_POINTS, 0))).astype(int)
    lines = jnp.fft.rfft(jnp.clip(scores.max(1) - CLEAR, 0, CLEAR)[:, places])
    steps = np.arange(-_MOST_STEPS, _MOST_STEPS + 1)
    overlap = jnp.fft.irfft(lines * lines[None, plan.segments // 2].conj())[:, steps]
    # Less overlap than one clear line gives is no reason to move.
    return jnp.exp(_LOG_STEP * ((overlap + CLEAR**2 * (steps == 0)[None]).argmax(1) - _MOST_STEPS))


def _in_orders(plan: Plan, scores: jax.Array, turns: jax.Array) -> jax.Array:
    place = jnp.arange(plan.points) * (2 * turns / plan.per_order)
    below = jnp.minimum(place.astype(int), scores.shape[-1] - 2)
    share = (place - below)[None]
    return jnp.where(share <= 1, scores[:, below] * (1 - share) + scores[:, below + 1] * share, 0)


def _scores(plan: Plan, _: None, rows: jax.Array) -> jax.Array:
    """Map [rows, samples and then the turns in a segment] to [rows, groups + 1, points]."""
    scores = _without_hum(
        plan, _over_noise(plan, power(plan, rows[:, :-1].reshape(-1, plan.length)))
    )
    turns = rows[:, -1:]
    if plan.segments > 1:
        by_row = scores.reshape(len(rows), plan.segments, *scores.shape[1:])
        turns *= jax.vmap(lambda segments: _drift(plan, segments))(by_row)
    scores = jax.vmap(lambda *each: _in_orders(plan, *each))(scores, turns.ravel())
    mean = scores.reshape(len(rows), plan.segments, *scores.shape[1:]).mean(1)
    return mean * gain(plan.segments)


def spectra(
    plan: Plan, snapshots: Sequence[np.ndarray] | np.ndarray, turns: np.ndarray
) -> np.ndarray:
    """Return the spectra of `power` by order, in standard deviations above the noise near by.

    Maps [rows, channels, samples] and each row's `Plan.turns` to [rows, channels, groups + 1, points].
    A flat channel, or one with missing values, gives zeros.
    """
    count, channels, used = len(snapshots), len(snapshots[0]), plan.segments * plan.length
    rows = np.empty((count, channels, used + 1), np.float32)
    for row, snapshot, turn_count in zip(rows, snapshots, turns, strict=True):
        row[:, :-1], row[:, -1] = snapshot[:, :used], turn_count
    # A micro-batch holds the eight segments that the FFT takes at once.
    batch = min(max(-(-8 // plan.segments), 2**15 // used), max(1, 2**20 // used))
    block = (2 if used < 2**18 else 1, batch)
    scores = devices.map_rows(_scores, plan, None, rows.reshape(-1, used + 1), block)
    return scores.reshape(count, channels, *scores.shape[1:])
