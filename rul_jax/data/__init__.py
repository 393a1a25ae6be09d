"""Raw, time-stamped units from every source. Nothing here scales, labels, splits or uses JAX."""

# Each module has `load(config)`, and those that read files have a `FORMAT`.
SOURCES = {
    "pump": "rul_jax.data.pump_simulator",
    "phm2012": "rul_jax.data.phm2012",
    "xjtu_sy": "rul_jax.data.xjtu_sy",
    "ims": "rul_jax.data.ims",
    "custom": "rul_jax.data.custom",
}
