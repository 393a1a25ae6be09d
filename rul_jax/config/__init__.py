"""Settings: their defaults, config files and overrides."""

from rul_jax.config.defaults import default_config
from rul_jax.config.loading import apply_overrides, flatten, load_config, split_names

__all__ = ["apply_overrides", "default_config", "flatten", "load_config", "split_names"]
