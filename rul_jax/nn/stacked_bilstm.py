"""The pump paper's predictor."""

import flax.linen as nn
import jax

from rul_jax.nn.conv import PRODUCTS, Conv
from rul_jax.nn.dense import Head
from rul_jax.nn.recurrent import BiLSTM, final_states


class StackedBiLSTM(nn.Module):
    """Maps raw windows [batch, length], or sequences [batch, steps, features], to a logit [batch].

    A convolution and a pooling per entry of `stem_pools` shorten the sequence. With none, every
    sample is a time step. `readout` is `final_states`, or the paper's `last_step`.
    """

    layers: int = 5
    hidden: int = 32
    stem_pools: tuple[int, ...] = ()
    stem_channels: int = 16
    readout: str = "final_states"
    dense: int = 64
    dropout: float = 0.5
    formulation: str = PRODUCTS

    @nn.compact
    def __call__(self, inputs: jax.Array, keys: jax.Array | None = None) -> jax.Array:
        def stem(_: nn.Module, carry: None, x: jax.Array) -> tuple[None, jax.Array]:
            for pool in self.stem_pools:
                x = Conv(self.stem_channels, pool=pool, formulation=self.formulation)(x)
            return carry, x

        x = inputs.reshape(*inputs.shape[:2], -1)
        if self.stem_pools and self.formulation == PRODUCTS and not self.is_initializing():
            # One window at a time stays in a core's cache.
            one_by_one = nn.scan(stem, variable_broadcast="params", split_rngs={"params": False})
            x = one_by_one(self, None, x[:, None])[1][:, 0]
        else:
            _, x = stem(self, None, x)
        x = x.swapaxes(0, 1)
        for _ in range(self.layers):
            x = BiLSTM(self.hidden)(x)
        summary = x[-1] if self.readout == "last_step" else final_states(x)
        return Head(self.dense, self.dropout)(summary, keys)
