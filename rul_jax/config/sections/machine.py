"""Facts about the machine, and its limits. A column in `units.csv` sets a fact per unit."""

from rul_jax.config.setting import Setting

MACHINE = {
    "speed_rpm": Setting(
        0.0, "The shaft's speed, where the data does not give it.", 0, adjustable=True
    ),
    "bearing": Setting(
        "", "Elements, element diameter, pitch diameter and angle in degrees.", adjustable=True
    ),
    "orders": Setting(
        "", "Fault orders, such as `outer_race:6.72,inner_race:9.46`.", adjustable=True
    ),
    "teeth": Setting(0, "Teeth of a pump's gear.", 0, 1000, adjustable=True),
    "expected_life_h": Setting(0.0, "The typical life of such a machine.", 0, adjustable=True),
    "degrading_mm_s": Setting(
        0.0,
        "The overall velocity from which a unit is `degrading`; 0 for none.",
        0,
        adjustable=True,
    ),
    "replace_mm_s": Setting(
        0.0, "The overall velocity that calls for `replace`; 0 for none.", 0, adjustable=True
    ),
}
