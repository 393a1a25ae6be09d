"""The four public rigs on which `generic` is pretrained and every model is scored."""

import functools

from ml_collections import ConfigDict

from benchmarks.case import config_of, real_data
from rul_jax.data.sources.fleet import load_for_training
from rul_jax.data.unit import Unit

# Each rig's config, and its folder under RUL_JAX_DATA.
RIGS = {
    "phm2012": ("phm2012.py", "phm2012"),
    "xjtu_sy": ("custom.py", "xjtu_sy_trends"),
    "paderborn": ("custom.py", "paderborn_trends"),
    "ims": ("custom.py", "ims_trends"),
}


def config_for(rig: str, overrides: dict[str, object] | None = None) -> ConfigDict:
    """Return the rig's config, with built-in weights that never saw it."""
    spec, folder = RIGS[rig]
    own = {"data.root": str(real_data(folder)), "model.generic.without": rig}
    return config_of(spec, own | (overrides or {}))


@functools.cache
def units_of(rig: str) -> list[Unit]:
    return load_for_training(config_for(rig))
