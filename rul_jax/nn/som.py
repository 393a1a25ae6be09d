"""A self-organising map as pure functions. Weights are [rows, columns, features]."""

import math

import chex
import jax
import jax.numpy as jnp

_EXACT = jax.lax.Precision.HIGHEST


def side_for(samples: int) -> int:
    """Return the side of a square map of about 5 sqrt(samples) nodes."""
    return max(2, round(math.sqrt(5 * math.sqrt(samples))))


def _decayed(value: float, step: jax.Array, steps: int) -> jax.Array:
    """Fall from `value` to a third of it."""
    return value / (1 + 2 * step / steps)


def _gaussian(side: int, sigma: jax.Array) -> jax.Array:
    """The neighbourhood along one axis, [side, side]. The map's is the product of two (eq. 13)."""
    positions = jnp.arange(side)
    return jnp.exp(-((positions[:, None] - positions[None]) ** 2) / (2 * sigma**2))


def best_node(weights: jax.Array, sample: jax.Array) -> jax.Array:
    """Return the flat index of the node nearest to one sample. Under vmap it is a matrix product."""
    nodes = weights.reshape(-1, weights.shape[-1])
    # Centring keeps the expanded square accurate when the data lies far from the origin.
    centre = nodes.mean(0)
    nodes = nodes - centre[None]
    return jnp.argmin((nodes**2).sum(1) - 2 * jnp.dot(nodes, sample - centre, precision=_EXACT))


@jax.jit
def quantisation_error(weights: jax.Array, samples: jax.Array) -> jax.Array:
    """Return each sample's distance to its nearest node (eq. 14): [samples, features] to [samples]."""
    chex.assert_shape(samples, (None, weights.shape[-1]))
    best = jax.vmap(best_node, (None, 0))(weights, samples)
    return jnp.linalg.norm(samples - weights.reshape(-1, weights.shape[-1])[best], axis=1)


@jax.jit
def fit_online(weights: jax.Array, samples: jax.Array, sigma: float, rate: float) -> jax.Array:
    """Apply w += rate * neighbourhood * (x - w) for each sample in turn (eq. 12)."""
    chex.assert_shape(samples, (None, weights.shape[-1]))
    rows, columns, width = weights.shape
    row, column = jnp.divmod(jnp.arange(rows * columns), columns)

    def update(nodes: jax.Array, inputs: tuple[jax.Array, jax.Array]) -> tuple[jax.Array, None]:
        step, sample = inputs
        best = jnp.argmin(((sample[None] - nodes) ** 2).sum(1))
        distance = (row - row[best]) ** 2 + (column - column[best]) ** 2
        pull = jnp.exp(-distance / (2 * _decayed(sigma, step, len(samples)) ** 2))
        pull *= _decayed(rate, step, len(samples))
        return nodes + pull[:, None] * (sample[None] - nodes), None

    nodes, _ = jax.lax.scan(update, weights.reshape(-1, width), (jnp.arange(len(samples)), samples))
    return nodes.reshape(weights.shape)


@jax.jit(static_argnames="epochs")
def fit_batch(weights: jax.Array, samples: jax.Array, sigma: float, epochs: int) -> jax.Array:
    """Move each node to the neighbourhood-weighted mean of all samples, once per epoch."""
    chex.assert_shape(samples, (None, weights.shape[-1]))
    rows, columns, _ = weights.shape
    counted = jnp.concatenate([samples, jnp.ones((len(samples), 1))], axis=1)

    def epoch(weights: jax.Array, step: jax.Array) -> tuple[jax.Array, None]:
        best = jax.vmap(best_node, (None, 0))(weights, samples)
        sums = jax.ops.segment_sum(counted, best, rows * columns).reshape(rows, columns, -1)
        width = _decayed(sigma, step, epochs)
        along = _gaussian(rows, width), _gaussian(columns, width)
        sums = jnp.einsum("ar,bc,rcf->abf", *along, sums, precision=_EXACT)
        totals, counts = sums[..., :-1], sums[..., -1:]
        return jnp.where(counts > 1e-30, totals / counts, weights), None

    return jax.lax.scan(epoch, weights, jnp.arange(epochs))[0]
