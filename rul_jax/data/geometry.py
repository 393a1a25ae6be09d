"""A machine's build, and the orders at which its damaged parts strike.

An order is a frequency in multiples of the shaft's. Checking a config uses this, so it loads no NumPy.
"""

import math
from typing import TYPE_CHECKING, NamedTuple

from ml_collections import ConfigDict

from rul_jax.errors import InputError, unknown_name

if TYPE_CHECKING:
    from rul_jax.data.unit import Machine

BEARING_PARTS = ("outer_race", "inner_race", "rolling_element", "cage")
PARTS = (*BEARING_PARTS, "gear")
_MOST_ORDER = 100


class Geometry(NamedTuple):
    """The order of each of `BEARING_PARTS`, and a gear's teeth. 0 stands for not known."""

    outer_race: float = 0.0
    inner_race: float = 0.0
    rolling_element: float = 0.0
    cage: float = 0.0
    teeth: int = 0

    @property
    def orders(self) -> tuple[float, ...]:
        return self[: len(BEARING_PARTS)]


def merge(settings: ConfigDict, own: "Machine") -> "Machine":
    """Lay a unit's own values over `config.machine`. Its `bearing` or `orders` replaces both."""
    values = {name: value or settings[name] for name, value in own._asdict().items()}
    if own.bearing or own.orders:
        values |= {"bearing": own.bearing, "orders": own.orders}
    return own._replace(**values)


def parse(machine: "Machine | ConfigDict", source: str = "machine.") -> Geometry:
    """Read a `Machine` or `config.machine`. An order that is stated replaces the bearing's.

    Args:
        source: What a message puts before the name of a faulty value.
    """
    orders = _bearing_orders(machine.bearing, source) if machine.bearing.strip() else {}
    orders |= _stated_orders(machine.orders, source)
    if machine.teeth and not 3 <= machine.teeth <= 1000:
        raise InputError(f"{source}teeth must be from 3 to 1,000, not {machine.teeth}.")
    return Geometry(**orders, teeth=int(machine.teeth))


def _items(text: str) -> list[str]:
    """Split at commas, or at semicolons, between which a comma is the decimal mark."""
    text = text.strip().strip("()[]")
    items = text.replace(",", ".").split(";") if ";" in text else text.split(",")
    return [item.strip() for item in items if item.strip()]


def _bearing_orders(text: str, source: str) -> dict[str, float]:
    """Return the orders of a bearing whose inner ring turns with the shaft."""

    def refusal(cause: str) -> InputError:
        return InputError(
            f"{source}bearing is {text!r}: {cause}. Give elements, element diameter, "
            "pitch diameter and angle in degrees, such as 8,7.92,34.55,0."
        )

    try:
        elements, diameter, pitch, angle = map(float, _items(text))
    except ValueError:
        raise refusal("that is not four numbers") from None
    if not (3 <= elements <= _MOST_ORDER and elements.is_integer()):
        raise refusal(f"the elements must be a whole number from 3 to {_MOST_ORDER}")
    if not 0 < diameter < pitch < math.inf:
        raise refusal("the element diameter must be above 0 and below the pitch diameter")
    if elements * diameter > 1.05 * math.pi * pitch or pitch > _MOST_ORDER * diameter:
        raise refusal("those do not fit. Count one row, and give both diameters in one unit")
    if not 0 <= angle <= 90:
        raise refusal("the angle must be from 0 to 90")
    ratio = diameter / pitch * math.cos(math.radians(angle))
    return {
        "outer_race": elements * (1 - ratio) / 2,
        "inner_race": elements * (1 + ratio) / 2,
        "rolling_element": pitch / diameter * (1 - ratio**2),  # It strikes both races per spin.
        "cage": (1 - ratio) / 2,
    }


def _stated_orders(text: str, source: str) -> dict[str, float]:
    orders: dict[str, float] = {}
    for item in _items(text):
        name, _, value = (word.strip() for word in item.partition(":"))
        try:
            order = float(value)
        except ValueError:
            raise InputError(
                f"{source}orders has {item!r}. Write it like outer_race:6.72,inner_race:9.46."
            ) from None
        part = name.lower().replace(" ", "_")
        if part not in BEARING_PARTS:
            raise unknown_name(f"part in {source}orders:", name, BEARING_PARTS)
        if part in orders:
            raise InputError(f"{source}orders gives {part} twice.")
        most = 1 if part == "cage" else _MOST_ORDER
        if not 0.1 <= order <= most:
            raise InputError(
                f"{source}orders: {part} must be from 0.1 to {most}, not {value}. "
                "An order is in multiples of the shaft's speed, not in hertz."
            )
        orders[part] = order
    return orders
