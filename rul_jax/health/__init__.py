"""Health indicators by name. They are imported only when used, so that checking a config is quick."""

from typing import NamedTuple


class Entry(NamedTuple):
    path: str  # Of a `Method`, as `module:name`.
    sections: tuple[str, ...] = ()  # The sections of `config.health` that its fit reads.
    is_size: bool = False  # A size such as a distance rises by factors, so health follows its log.


INDICATORS = {
    "dcae_som": Entry("rul_jax.health.autoencoder_som:DCAE_SOM", ("dcae", "som"), is_size=True),
    "sae": Entry("rul_jax.health.autoencoder_som:SAE_SOM", ("sae", "som"), is_size=True),
    "pca": Entry("rul_jax.health.pca:PCA"),
    "pascal": Entry("rul_jax.health.pascal:PASCAL", ("pascal",)),
    "rms": Entry("rul_jax.health.rms:RMS", is_size=True),
}
