"""One-dimensional convolutions fused with pooling or upsampling.

Each layer has the parameters and the result of `flax.linen.Conv` with SAME padding, in either
formulation: `PRODUCTS` is matrix products with fewer multiplications than the definition needs,
which suits a CPU, and `NATIVE` is XLA's own convolution.
"""

import functools
import operator
from collections.abc import Sequence

import chex
import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np

from rul_jax.nn.products import max_pooled, product

PRODUCTS, NATIVE = "products", "native"

# Interpolation points of the Toom-Cook transforms. More of them would lose float32 accuracy.
_POINTS = (0.0, 1.0, -1.0, 2.0, -2.0, 0.5, -0.5)
# With fewer channels than this, the transforms cost more than the products that they save.
_MIN_WINOGRAD_CHANNELS = 16
# A tile of several pools saves more, but only pays with enough rows and channels per product.
_WIDE_TILE_BATCH, _WIDE_TILE_CHANNELS = 8, 32
# Up to this many input channels, one wide product with zeros in it beats several narrow ones.
_NARROW_CHANNELS = 24


class Conv(nn.Module):
    """Nearest-neighbour upsampling, a convolution, an optional ReLU, then pooling.

    Maps [batch, length, channels] to [batch, length * upsample // pool, features].
    """

    features: int
    kernel_size: int = 3
    upsample: int = 1
    pool: int = 1
    pooling: str = "max"
    relu: bool = True
    formulation: str = PRODUCTS

    @nn.compact
    def __call__(self, x: jax.Array) -> jax.Array:
        chex.assert_rank(x, 3)
        shape = (self.kernel_size, x.shape[-1], self.features)
        gain = nn.initializers.he_normal() if self.relu else nn.initializers.lecun_normal()
        kernel = self.param("kernel", gain, shape)
        bias = self.param("bias", nn.initializers.zeros, (self.features,))
        x = x.astype(kernel.dtype)

        def activate(y: jax.Array) -> jax.Array:
            return nn.relu(y + bias[None, None]) if self.relu else y + bias[None, None]

        def pooled(phases: Sequence[jax.Array]) -> jax.Array:
            if self.pooling == "max":  # The maximum commutes with the bias and the ReLU.
                return activate(functools.reduce(lambda a, b: jnp.where(a >= b, a, b), phases))
            return functools.reduce(operator.add, map(activate, phases)) / self.pool

        is_narrow = x.shape[-1] <= _NARROW_CHANNELS and self.formulation == PRODUCTS
        if is_narrow and self.pooling == "max" and self.upsample == 1 < self.pool:
            return activate(max_pooled(x, kernel, self.pool))
        phases = _convolve(x, kernel, self.upsample, self.pool, self.formulation)
        pools = [pooled(phases[i : i + self.pool]) for i in range(0, len(phases), self.pool)]
        return _interleave(pools)


def _convolve(
    x: jax.Array, kernel: jax.Array, upsample: int, pool: int, formulation: str
) -> list[jax.Array]:
    """Return the convolution y of the upsampled x, as y[:, phase::n] for each of n phases.

    n is a multiple of `pool`.
    """
    size, channels, features = kernel.shape
    if formulation == NATIVE:
        y = jax.lax.conv_general_dilated(
            jnp.repeat(x, upsample, axis=1), kernel, (1,), "SAME",
            dimension_numbers=("NWC", "WIO", "NWC"),
        )  # fmt: skip
    elif upsample > 1 or features < channels // 4:
        y = _multiply_then_shift(x, kernel, upsample)
    elif (tile := _winograd_tile(x, kernel, pool)) > 1:
        phases = _winograd(x, kernel, tile)
        if tile % pool == 0:
            return phases
        y = _interleave(phases)
    else:
        taps = _taps(x, size, pool)
        flat = kernel.reshape(size * channels, features)
        return [product(jnp.concatenate(taps[p : p + size], axis=-1), flat) for p in range(pool)]
    return _taps(y, 1, pool)


def _interleave(phases: Sequence[jax.Array]) -> jax.Array:
    """Return the y whose y[:, phase::len(phases)] are these."""
    batch, _, features = phases[0].shape
    return jnp.stack(phases, axis=2).reshape(batch, -1, features)


def _winograd_tile(x: jax.Array, kernel: jax.Array, pool: int) -> int:
    """Choose how many outputs one Winograd transform gives, or 1 for no transform."""
    (batch, length, _), (size, *channels) = x.shape, kernel.shape
    most = len(_POINTS) + 2 - size
    # The transforms magnify rounding, which a shorter type cannot afford.
    if size == 1 or min(channels) < _MIN_WINOGRAD_CHANNELS or x.dtype != jnp.float32:
        return 1
    if batch < _WIDE_TILE_BATCH or min(channels) < _WIDE_TILE_CHANNELS:
        return pool if pool <= most else 1
    tiles = [tile for tile in range(1, most + 1) if length % tile == 0]
    return max(tiles if pool > most else [pool, *(t for t in tiles if t % pool == 0)], default=1)


def _taps(x: jax.Array, size: int, stride: int) -> list[jax.Array]:
    """Return the size + stride - 1 strided views that one pooling window's convolutions read."""
    batch, length, channels = x.shape
    tiles, count = length // stride, size + stride - 1
    before = (size - 1) // 2
    padded_tiles = tiles + (count - 1) // stride
    padding = [(0, 0, 0), (before, padded_tiles * stride - length - before, 0), (0, 0, 0)]
    padded = jax.lax.pad(x, jnp.zeros((), x.dtype), padding)
    padded = padded.reshape(batch, padded_tiles, stride, channels)
    return [padded[:, t // stride : t // stride + tiles, t % stride] for t in range(count)]


def _multiply_then_shift(x: jax.Array, kernel: jax.Array, upsample: int) -> jax.Array:
    """Convolve with one product per tap, taken before upsampling, where there are fewer rows."""
    size = len(kernel)

    def shifted(y: jax.Array, by: int) -> jax.Array:
        return jax.lax.pad(y, jnp.zeros((), y.dtype), [(0, 0, 0), (-by, by, 0), (0, 0, 0)])

    products = [product(x, tap) for tap in kernel]
    phases = [
        functools.reduce(
            operator.add,
            (
                shifted(y, (phase + tap - (size - 1) // 2) // upsample)
                for tap, y in enumerate(products)
            ),
        )
        for phase in range(upsample)
    ]
    return _interleave(phases)


def _winograd(x: jax.Array, kernel: jax.Array, outputs: int) -> list[jax.Array]:
    """Winograd's F(outputs, size): outputs + size - 1 products in place of outputs * size.

    Lavin and Gray, "Fast Algorithms for Convolutional Neural Networks", 2016.
    """
    size = len(kernel)
    count = outputs + size - 1

    def evaluation(terms: int) -> np.ndarray:
        """Evaluate a polynomial at the finite points and at infinity."""
        return np.vstack(
            [np.vander(_POINTS[: count - 1], terms, increasing=True), np.eye(terms)[-1]]
        )

    taps = _taps(x, size, outputs)
    products = [
        product(_combine(input_row, taps), _combine(kernel_row, list(kernel)))
        for input_row, kernel_row in zip(
            np.linalg.inv(evaluation(count)).T, evaluation(size), strict=True
        )
    ]
    return [_combine(row, products) for row in evaluation(outputs).T]


def _combine(weights: np.ndarray, arrays: Sequence[jax.Array]) -> jax.Array:
    """Return a linear combination with constant weights, skipping those that are zero."""
    terms = (float(w) * a for w, a in zip(weights, arrays, strict=True) if abs(w) > 1e-9)
    return functools.reduce(operator.add, terms)
