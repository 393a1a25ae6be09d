"""One sample rate from all that a file says of it."""

import decimal
from collections.abc import Sequence
from typing import NamedTuple

LEAST_PLAUSIBLE_HZ = 100
_AGREEMENT = 0.01  # Between a nominal rate and a measured one.


class Rate(NamedTuple):
    """One statement of a sample rate."""

    hz: float
    tolerance: float  # Relative: how far rounding may have moved it.
    source: str
    is_vague: bool = False  # It may mean something else, so it counts only if it stands alone.


def rounded(hz: float, tolerance: float, source: str) -> Rate:
    """Take the shortest number that the statement allows: a step of 0.000156 s is 6,400 Hz."""
    shorter = (float(f"{hz:.{digits}g}") for digits in range(2 if tolerance < 0.005 else 3, 7))
    shortest = next((near for near in shorter if abs(near / hz - 1) <= tolerance), None)
    return Rate(shortest or float(f"{hz:.7g}"), tolerance, source)


def of_step(step_s: float, source: str) -> Rate:
    """Return the rate of a stated step, which recorders round to six decimals or more."""
    decimals = -int(decimal.Decimal(f"{step_s:.7g}").as_tuple().exponent)
    tolerance, hz = 0.5 * 10.0 ** -max(6, decimals) / step_s, 1 / step_s
    is_exact = decimals < 6 or abs(float(f"{hz:.5g}") / hz - 1) < 1e-7
    return (
        Rate(float(f"{hz:.7g}"), tolerance, source) if is_exact else rounded(hz, tolerance, source)
    )


def decide(rates: Sequence[Rate]) -> tuple[float, str]:
    """Return the most exact rate. If two disagree, return 0 and words that quote both."""
    rates = [rate for rate in rates if not rate.is_vague] or rates
    if not rates:
        return 0.0, ""
    best = min(rates, key=lambda rate: rate.tolerance)
    for other in rates:
        if abs(other.hz / best.hz - 1) > _AGREEMENT + best.tolerance + other.tolerance:
            return (
                0.0,
                f"{best.source} gives {best.hz:g} Hz, but {other.source} gives {other.hz:g} Hz",
            )
    return best.hz, ""
