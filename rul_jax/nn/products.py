"""Matrix products for convolutions on a CPU, with gradients that move less memory than JAX's own."""

import functools

import jax
import jax.numpy as jnp


@jax.custom_vjp
def product(x: jax.Array, kernel: jax.Array) -> jax.Array:
    """`x @ kernel`. JAX's rule for the kernel's gradient would first copy the result's, to transpose it."""
    return x @ kernel


def _product_gradients(
    factors: tuple[jax.Array, jax.Array], d_y: jax.Array
) -> tuple[jax.Array, jax.Array]:
    x, kernel = factors
    return d_y @ kernel.T, x.reshape(-1, x.shape[-1]).T @ d_y.reshape(-1, d_y.shape[-1])


product.defvjp(lambda x, kernel: (x @ kernel, (x, kernel)), _product_gradients)


def max_pooled(x: jax.Array, kernel: jax.Array, pool: int) -> jax.Array:
    """Convolve [batch, length, channels] with SAME padding in one product, and keep each pool's largest."""
    return _largest(pool, _banded(x, kernel, pool))


def _banded(x: jax.Array, kernel: jax.Array, pool: int) -> jax.Array:
    """Return each pool's convolutions side by side, [batch, length // pool, pool * features]."""
    (batch, length, channels), size = x.shape, len(kernel)
    tiles, span = length // pool, size + pool - 1
    blocks, before = -(-span // pool), (size - 1) // 2
    padding = [(0, 0, 0), (before, (tiles + blocks - 1) * pool - length - before, 0), (0, 0, 0)]
    rows = jax.lax.pad(x, jnp.zeros((), x.dtype), padding).reshape(batch, -1, pool * channels)
    parts = [rows[:, i : i + tiles, : (span - i * pool) * channels] for i in range(blocks)]
    shifted = [jnp.pad(kernel, [(i, pool - 1 - i), (0, 0), (0, 0)]) for i in range(pool)]
    band = jnp.concatenate(shifted, axis=-1).reshape(span * channels, -1)
    return product(jnp.concatenate(parts, axis=-1), band)


def _largest_and_which(pool: int, y: jax.Array) -> tuple[jax.Array, jax.Array]:
    largest, *others = jnp.split(y, pool, axis=-1)
    which = jnp.zeros_like(largest)
    for number, other in enumerate(others, 1):
        largest, which = jnp.maximum(largest, other), jnp.where(other > largest, number, which)
    return largest, which


def _largest_gradient(pool: int, which: jax.Array, d_largest: jax.Array) -> tuple[jax.Array]:
    is_chosen = which[:, :, None] == jnp.arange(pool, dtype=which.dtype)[None, None, :, None]
    return (jnp.where(is_chosen, d_largest[:, :, None], 0).reshape(*which.shape[:2], -1),)


@functools.partial(jax.custom_vjp, nondiff_argnums=(0,))
def _largest(pool: int, y: jax.Array) -> jax.Array:
    """Max-pool what `_banded` gives. Its gradient takes one pass, where JAX's own takes one per phase."""
    return _largest_and_which(pool, y)[0]


_largest.defvjp(_largest_and_which, _largest_gradient)
