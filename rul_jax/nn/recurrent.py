"""Scanned LSTM layers. Sequences are time-major: [time, batch, features]."""

import functools
from typing import Any

import chex
import flax.linen as nn
import jax
import jax.numpy as jnp

_Arrays = tuple[jax.Array, ...]
_LONGEST_SPAN = 12
_SHORT = 40  # Up to this many steps, the gates stay in cache until the gradient needs them.


def _sigmoid(x: jax.Array) -> jax.Array:
    return 0.5 * jnp.tanh(0.5 * x) + 0.5  # XLA's tanh is faster than its logistic on a CPU.


def _product(a: jax.Array, b: jax.Array, dtype: Any) -> jax.Array:
    """Multiply in the parameters' type. Sums over time need float32, so the result has it."""
    return jnp.matmul(a.astype(dtype), b.astype(dtype), preferred_element_type=jnp.float32)


def _gates(logits: jax.Array) -> _Arrays:
    """Return the input gate, forget gate, candidate and output gate."""
    i, f, g, o = jnp.split(logits, 4, axis=-1)
    return _sigmoid(i), _sigmoid(f), jnp.tanh(g), _sigmoid(o)


def _forward(
    reverse: bool, kernel: jax.Array, bias: jax.Array, xs: jax.Array
) -> tuple[jax.Array, tuple[Any, ...]]:
    def step(state: _Arrays, x: jax.Array) -> tuple[_Arrays, Any]:
        h, c = state
        gates = _gates(_product(jnp.concatenate([x, h], -1), kernel, kernel.dtype) + bias[None])
        i, f, g, o = gates
        c = f * c + i * g
        h = o * jnp.tanh(c)
        return (h, c), (h, c, gates if len(xs) <= _SHORT else None)

    start: _Arrays = (jnp.zeros((xs.shape[1], len(bias) // 4), xs.dtype),) * 2
    _, (hs, cs, gates) = jax.lax.scan(step, start, xs, reverse=reverse)
    return hs, (kernel, bias, xs, hs, cs, gates)


def _backward(reverse: bool, saved: tuple[Any, ...], d_hs: jax.Array) -> _Arrays:
    """Recompute a long sequence's gates from h: cheaper than writing them to memory and reading them back.

    Only the gradient of h must go step by step. The other products take a span of steps at once.
    """
    kernel, bias, xs, hs, cs, kept_gates = saved
    steps, batch, features = xs.shape
    longest = steps if kept_gates else _LONGEST_SPAN
    length = max(n for n in range(1, longest + 1) if steps % n == 0)
    to_x, to_h = kernel[:features].T, kernel[features:].T

    def step(carry: _Arrays, known: _Arrays) -> tuple[_Arrays, jax.Array]:
        (d_h, d_c), (gates, c_before, c, d_output) = carry, known
        i, f, g, o = gates if kept_gates else _gates(gates)
        squashed = jnp.tanh(c)
        d_h = d_h + d_output
        d_c = d_c + d_h * o * (1 - squashed**2)
        d_i, d_f, d_g = d_c * g * i * (1 - i), d_c * c_before * f * (1 - f), d_c * i * (1 - g**2)
        d_logits = jnp.concatenate([d_i, d_f, d_g, d_h * squashed * o * (1 - o)], axis=-1)
        return (_product(d_logits, to_h, kernel.dtype), d_c * f), d_logits

    def span(carry: Any, start: Any) -> tuple[Any, jax.Array]:
        d_state, d_kernel, d_bias = carry
        x, c, d_output = (jax.lax.dynamic_slice_in_dim(a, start, length) for a in (xs, cs, d_hs))
        h_before, c_before = (_states_before(a, start, length, reverse) for a in (hs, cs))
        inputs = jnp.concatenate([x, h_before], axis=-1).reshape(length * batch, -1)
        # Logits stand in for gates that were not kept.
        gates = kept_gates or (_product(inputs, kernel, kernel.dtype) + bias[None]).reshape(
            length, batch, -1
        )
        known: _Arrays = (gates, c_before, c, d_output)
        d_state, d_logits = jax.lax.scan(step, d_state, known, reverse=not reverse)
        d_logits = d_logits.reshape(length * batch, -1)
        d_kernel += _product(inputs.T, d_logits, kernel.dtype)
        d_x = _product(d_logits, to_x, kernel.dtype)
        return (d_state, d_kernel, d_bias + d_logits.sum(0)), d_x

    zeros = (jnp.zeros_like(hs[0]),) * 2, jnp.zeros(kernel.shape), jnp.zeros(bias.shape)
    if length == steps:
        (_, d_kernel, d_bias), d_xs = span(zeros, 0)
    else:
        starts = jnp.arange(0, steps, length)
        (_, d_kernel, d_bias), d_xs = jax.lax.scan(span, zeros, starts, reverse=not reverse)
    return d_kernel.astype(kernel.dtype), d_bias.astype(bias.dtype), d_xs.reshape(xs.shape)


def _states_before(states: jax.Array, start: jax.Array, length: int, reverse: bool) -> jax.Array:
    """Return the state that each step of a span began with. The sequence's first began with 0."""
    outside = start + length if reverse else start - 1
    exists = (outside >= 0) & (outside < len(states))
    edge = jnp.where(exists, jax.lax.dynamic_slice_in_dim(states, outside, 1), 0)
    inside = jax.lax.dynamic_slice_in_dim(states, start + reverse, length - 1)
    return jnp.concatenate([inside, edge] if reverse else [edge, inside])


@functools.partial(jax.custom_vjp, nondiff_argnums=(0,))
def _lstm(reverse: bool, kernel: jax.Array, bias: jax.Array, xs: jax.Array) -> jax.Array:
    return _forward(reverse, kernel, bias, xs)[0]


_lstm.defvjp(_forward, _backward)


class LSTM(nn.Module):
    """One direction (the pump paper's eqs. 5 to 10): [time, batch, features] to [time, batch, hidden].

    The kernel's rows take the input and then h. Its columns are the gates in Flax's order.
    """

    hidden: int
    reverse: bool = False

    @nn.compact
    def __call__(self, xs: jax.Array) -> jax.Array:
        chex.assert_rank(xs, 3)
        # A gain above 1 keeps a signal alive through a deep stack of half-open gates, but over
        # thousands of steps it makes the recurrence chaotic.
        gain = 4.0 if len(xs) <= 100 else 1.0
        start = nn.initializers.variance_scaling(gain, "fan_in", "uniform")
        kernel = self.param("kernel", start, (xs.shape[-1] + self.hidden, 4 * self.hidden))
        # The forget gate starts open.
        bias = self.param("bias", lambda _: jnp.repeat(jnp.array([0.0, 1, 0, 0]), self.hidden))
        return _lstm(self.reverse, kernel, bias, jnp.asarray(xs, jnp.float32))


class BiLSTM(nn.Module):
    """Both directions side by side (eq. 19): [time, batch, features] to [time, batch, 2 * hidden]."""

    hidden: int

    @nn.compact
    def __call__(self, xs: jax.Array) -> jax.Array:
        forward = LSTM(self.hidden, name="forward")(xs)
        return jnp.concatenate([forward, LSTM(self.hidden, True, name="backward")(xs)], axis=-1)


def final_states(hs: jax.Array) -> jax.Array:
    """Take each direction of a BiLSTM after it has read the whole sequence."""
    hidden = hs.shape[-1] // 2
    return jnp.concatenate([hs[-1, :, :hidden], hs[0, :, hidden:]], axis=-1)
