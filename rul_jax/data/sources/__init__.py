"""Data sets by name, a file each."""

# Each module has `load(config)`, and those that read files have a `FORMAT`.
SOURCES = {
    "pump": "rul_jax.data.sources.pump_simulator",
    "phm2012": "rul_jax.data.sources.phm2012",
    "xjtu_sy": "rul_jax.data.sources.xjtu_sy",
    "ims": "rul_jax.data.sources.ims",
    "cmapss": "rul_jax.data.sources.cmapss",
    "custom": "rul_jax.data.sources.custom",
}
