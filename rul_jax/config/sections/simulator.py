"""The simulated rig."""

from rul_jax.config.setting import Setting

SIMULATOR = {
    "pumps": Setting(4, "How many pumps to simulate.", 1, 10_000),
    "censored": Setting(0, "How many of them are stopped before they fail.", 0, 10_000),
    "samples": Setting(4800, "Samples per snapshot.", 64, 2**24),
    "speed_rpm": Setting(2500.0, "The shaft's speed."),
    "duty_swing": Setting(
        0.0, "The share by which speed and pressure change either way, about twice a day.", 0, 0.5
    ),
}
