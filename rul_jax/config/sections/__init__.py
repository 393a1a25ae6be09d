"""The settings, a file per subject. `rul_jax.config.defaults` puts them together."""
