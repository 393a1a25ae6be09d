"""What is known of one setting."""

import math
from collections.abc import Collection
from typing import Any, NamedTuple

from rul_jax.errors import InputError, unknown_name

_ABOVE_ZERO = math.ulp(0)


class Setting(NamedTuple):
    """A default, whose type is the setting's, with its help and its limits.

    Attributes:
        least, most: Limits of a number, or of each number of a tuple.
        choices: All that is allowed, where that is a short list.
        adjustable: It describes the input or the decision, so a saved model accepts another value.
    """

    default: Any
    help: str
    least: float = _ABOVE_ZERO
    most: float = 10**9
    choices: Collection[Any] = ()
    adjustable: bool = False

    def check(self, name: str, value: Any) -> None:
        if self.choices:
            if value not in self.choices:
                raise unknown_name(name, str(value), map(str, self.choices))
        elif not isinstance(value, str | bool):
            numbers = value if isinstance(value, tuple) else [value]
            if not all(self.least <= number <= self.most for number in numbers):
                is_open = self.least == _ABOVE_ZERO
                wanted = "above 0 and at most" if is_open else f"from {self.least} to"
                raise InputError(f"{name} must be {wanted} {self.most:,}, not {value}.")
