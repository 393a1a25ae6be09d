"""Health indicators by name. They are imported only when used, so that checking a config is quick."""

from typing import NamedTuple

from ml_collections import ConfigDict


class Entry(NamedTuple):
    path: str  # Of a `Method`, as `module:name`.
    sections: tuple[str, ...] = ()  # The parts of `config.health` that its fit reads.
    is_size: bool = False  # A size such as a distance rises by factors, so health follows its log.


INDICATORS = {
    "dcae_som": Entry(
        "rul_jax.health.autoencoder_som:DCAE_SOM", ("input", "dcae", "som"), is_size=True
    ),
    "sae": Entry("rul_jax.health.autoencoder_som:SAE_SOM", ("input", "sae", "som"), is_size=True),
    "pca": Entry("rul_jax.health.pca:PCA"),
    "pascal": Entry("rul_jax.health.pascal:PASCAL", ("pascal",)),
    "rms": Entry("rul_jax.health.rms:RMS", is_size=True),
}


def is_size(settings: ConfigDict) -> bool:
    """Whether the indicator of `config.health` is one. A distance between log spectra is a log already."""
    entry = INDICATORS[settings.name]
    return entry.is_size and not ("input" in entry.sections and settings.input == "spectrum")
