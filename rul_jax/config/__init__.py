"""Settings: their defaults, limits and help, config files and overrides."""

from rul_jax.config.defaults import SETTINGS, default_config
from rul_jax.config.loading import apply_overrides, flatten, load_config, split_names
from rul_jax.config.setting import Setting

__all__ = [
    "SETTINGS", "Setting", "apply_overrides", "default_config", "flatten", "load_config",
    "split_names",
]  # fmt: skip
