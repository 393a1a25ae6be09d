"""The bearing paper's network. Its comparisons are settings of it."""

import flax.linen as nn
import jax
import jax.numpy as jnp

from rul_jax.nn.conv import PRODUCTS, Conv
from rul_jax.nn.dense import Head
from rul_jax.nn.recurrent import LSTM, BiLSTM, final_states


class Attention(nn.Module):
    """Scaled dot-product attention, softmax(q k / sqrt(d)) v, with the latest step as the query.

    Maps [time, batch, features] to a summary [batch, features] and its weights [time, batch].
    """

    @nn.compact
    def __call__(self, hs: jax.Array) -> tuple[jax.Array, jax.Array]:
        width = hs.shape[-1]
        query = nn.Dense(width, name="query")(hs[-1])
        # Both maps are linear, so they move outside the sums over time: one row each, not `time`.
        probe = nn.Dense(width, use_bias=False, name="key")(query)
        weights = nn.softmax((hs * probe[None]).sum(-1) / width**0.5, axis=0)
        return nn.Dense(width, name="value")((weights[..., None] * hs).sum(0)), weights


class CnnLstm(nn.Module):
    """Maps recent features [batch, time, features] to a logit [batch]."""

    convolution: bool = True
    bidirectional: bool = False
    attention: bool = True
    channels: int = 32
    hidden: int = 32
    dense: int = 32
    dropout: float = 0.2
    formulation: str = PRODUCTS

    @nn.compact
    def __call__(self, x: jax.Array, keys: jax.Array | None = None) -> jax.Array:
        if self.convolution:
            x = Conv(self.channels, pool=2, formulation=self.formulation)(x)
        hs = (BiLSTM if self.bidirectional else LSTM)(self.hidden)(jnp.swapaxes(x, 0, 1))
        if self.attention:
            summary, weights = Attention()(hs)
            self.sow("intermediates", "attention", weights)
        else:
            summary = final_states(hs) if self.bidirectional else hs[-1]
        return Head(self.dense, self.dropout)(summary, keys)
