"""What a benchmark consists of."""

from collections.abc import Callable
from typing import NamedTuple


class Case(NamedTuple):
    ours: Callable[[], object]
    peers: dict[str, Callable[[], object]]  # The usual way first, then tuned variants.
    check: Callable[[], None]  # Raises unless both sides compute the same thing.
    rounds: int = 5
