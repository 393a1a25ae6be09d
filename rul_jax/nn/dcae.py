"""The pump paper's deep convolutional autoencoder."""

from typing import NamedTuple

import flax.linen as nn
import jax

from rul_jax.nn.conv import PRODUCTS, Conv


class Structure(NamedTuple):
    """A row of the paper's Table 3. The decoder mirrors the encoder."""

    widths: tuple[int, ...]  # Channels of the encoder's layers before the one-channel code.
    kernel_size: int = 3
    pooling: str = "max"


STRUCTURES = {
    1: Structure((32, 64, 128, 256, 64)),
    2: Structure((32, 64, 128, 256, 64), kernel_size=7),
    3: Structure((128, 256, 512, 1024, 512)),
    4: Structure((32, 64, 128, 256, 512, 1024, 512, 256)),
    5: Structure((16, 32, 64)),
    6: Structure((32, 64, 128, 256, 64), pooling="average"),
}


class DCAE(nn.Module):
    """Rebuilds windows or spectra [batch, length] through a code [batch, length / prod(pools)].

    The first encoder layers are pooled by `pools`, and the last decoder layers undo that. The code
    and the output are linear: both are signed.
    """

    structure: Structure = STRUCTURES[1]
    pools: tuple[int, ...] = (2, 2, 2, 3)
    formulation: str = PRODUCTS

    def setup(self) -> None:
        widths, size, pooling = self.structure
        factors = self.pools + (1,) * (len(widths) + 1 - len(self.pools))
        self.encoder = [
            Conv(
                width,
                size,
                pool=factor,
                pooling=pooling,
                relu=width > 1,
                formulation=self.formulation,
            )
            for width, factor in zip((*widths, 1), factors, strict=True)
        ]
        self.decoder = [
            Conv(width, size, upsample=factor, relu=width > 1, formulation=self.formulation)
            for width, factor in zip((*widths[::-1], 1), factors[::-1], strict=True)
        ]

    def encode(self, windows: jax.Array) -> jax.Array:
        x = windows[..., None]
        for layer in self.encoder:
            x = layer(x)
        return x[..., 0]

    def __call__(self, windows: jax.Array) -> jax.Array:
        x = self.encode(windows)[..., None]
        for layer in self.decoder:
            x = layer(x)
        return x[..., 0]
