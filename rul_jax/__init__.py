"""Remaining useful life of gear pumps and bearings from vibration. `rul_jax.api` is the Python interface."""
