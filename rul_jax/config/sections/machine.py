"""Facts about the machine. A column of the same name in `units.csv` sets one per unit."""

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
}
