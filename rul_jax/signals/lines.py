"""The lines that each damaged part puts in a spectrum.

A strength is in standard deviations above the noise. None can come from a single line.
"""

from typing import NamedTuple

import numpy as np

from rul_jax.data.geometry import BEARING_PARTS, Geometry
from rul_jax.signals.envelope import CLEAR, SPREAD
from rul_jax.signals.shaft import (
    FACTORS,
    HARMONICS,
    MESH_HARMONICS,
    SHAFT_HARMONICS,
    SPEED_ERROR,
    Shaft,
    Spectra,
    beside,
    is_apart,
)

ENOUGH = 2.5  # The strength from which lines are evidence of damage.
_SLIP = 0.025  # How far slip and thrust move a bearing's lines from their nominal orders.
_BLOW_HARMONICS = np.arange(1, 10)
_FREE_ORDERS = 48  # Searched where there is no geometry.


class Line(NamedTuple):
    """Per row, the best family of lines that was found."""

    strength: np.ndarray  # NaN where the part cannot be told from another.
    total: np.ndarray  # Of all its lines together. It settles which of two families explains more.
    order: np.ndarray
    channel: np.ndarray


def top_order(geometry: Geometry) -> float:
    """Return the highest order that is read."""
    if not any(geometry):
        return _FREE_ORDERS
    bearing, gear = HARMONICS[-1] * max(geometry.orders), MESH_HARMONICS[-1] * geometry.teeth + 1
    return float(max(bearing, gear, SHAFT_HARMONICS[-1]) * FACTORS[-1])


def _best(strength: np.ndarray, total: np.ndarray, orders: np.ndarray) -> Line:
    """Choose among [rows, channels, bands, candidates]: of those strong enough, the largest."""
    merit = np.where(strength > ENOUGH, total, strength).reshape(len(total), -1)
    chosen = (np.arange(len(total)), *np.unravel_index(merit.argmax(1), total.shape[1:]))
    return Line(np.maximum(strength[chosen], 0), total[chosen], orders[chosen[-1]], chosen[1])


def _family(spectra: Spectra, shaft: Shaft | None, orders: np.ndarray, allowed: np.ndarray) -> Line:
    """Judge families by their weaker half: the first line, or the others together.

    Args:
        orders: [lines, candidates]: `HARMONICS`, and then any sidebands.
        allowed: [rows, candidates].
    """
    values = spectra.read(spectra.envelopes, orders)
    turns = spectra.turns[:, None]
    first = values[..., 0, :]
    if shaft is not None:
        is_free = is_apart(orders, shaft.factor[:, None, None], turns[..., None])
        is_free[~shaft.is_seen, 1:] = True  # A stated speed does not place high harmonics.
        values *= is_free[:, None, None]
        # A shaft's harmonic that is strong, or smeared by a wandering speed, has two flanks.
        offset = beside(orders[0], shaft.factor[:, None])
        is_near = np.abs(offset) < 2 / turns + _SLIP * orders[0]
        mirrored = spectra.read_rows(spectra.envelopes, orders[0] - 2 * offset)
        first = first - np.maximum(mirrored - 1, 0) * is_near[:, None, None]
    is_summit = np.ones(first.shape, bool)
    for side in (-1, 1):
        next_bin = spectra.read_rows(spectra.envelopes, orders[0] + side / turns)
        is_summit &= values[..., 0, :] >= next_bin
    others = values[..., 1 : len(HARMONICS), :].sum(-2) / (len(HARMONICS) - 1) ** 0.5
    if len(orders) > len(HARMONICS):
        others = np.maximum(others, values[..., 1:, :].sum(-2) / (len(orders) - 1) ** 0.5)
    # The first line is picked from many candidates, so it must be stronger.
    strength = np.minimum(first - 1, others) * (is_summit & allowed[:, None, None])
    return _best(strength, first + others, orders[0])


def blows(spectra: Spectra, order: float, count: int, teeth: int = 0) -> Line:
    """Judge a slow train of blows by the height that `count` of its first nine harmonics reach.

    A sound shaft or cage modulates the noise smoothly, which gives only the first few.
    """
    values = spectra.read(spectra.envelopes, np.outer(FACTORS, order * _BLOW_HARMONICS))
    if teeth:  # Sound teeth strike too, and not quite alike.
        values = (values - 1) * (_BLOW_HARMONICS % teeth > 0)
    heights = np.sort(values, -1)[..., -count]
    line = _best(heights, heights * (1 + count**0.5), order * FACTORS)
    return line._replace(strength=np.where(order * spectra.turns > 4, line.strength, np.nan))


def bearing_part(spectra: Spectra, shaft: Shaft, geometry: Geometry, part: str) -> Line:
    """Read the harmonics of one of `BEARING_PARTS`, and the sidebands of the first two."""
    order = geometry.orders[BEARING_PARTS.index(part)]
    if part == "cage":
        return blows(spectra, order, 8)
    # A defect that moves through the load zone is modulated at the rate at which it does so.
    spacing = {"inner_race": 1.0, "rolling_element": geometry.cage}.get(part)
    sidebands = [h * order + side * spacing for h in (1, 2) for side in (-1, 1)] if spacing else []
    orders = np.outer([*HARMONICS * order, *sidebands], FACTORS)

    true = FACTORS / shaft.factor[:, None]
    slip = np.abs(true - 1)
    speed_doubt = np.where(shaft.is_seen, 0.01, SPEED_ERROR)[:, None]
    allowed = slip <= _SLIP + speed_doubt
    doubt = speed_doubt + 1 / (order * spectra.turns[:, None])
    for other, rival in zip(BEARING_PARTS, geometry.orders, strict=True):
        if rival and other != part:
            allowed &= np.abs(true * order / rival - 1) > slip + doubt
    line = _family(spectra, shaft, orders, allowed)
    # Of two parts that explain the same lines, prefer the one that lies where it should.
    miss = (line.order / (order * shaft.factor) - 1) / (2 * (_SLIP + speed_doubt[:, 0]))
    strength = np.where(allowed.any(1), line.strength, np.nan)
    return line._replace(strength=strength, total=line.total / (1 + miss**2))


def strongest_repeat(spectra: Spectra, shaft: Shaft | None) -> Line:
    """Find the strongest line that has harmonics, and is not the shaft's if that is given."""
    points = np.arange(8, 2 * spectra.scores.shape[-1] // len(HARMONICS)) / 2
    orders = np.outer(HARMONICS, points / spectra.per_order)
    return _family(spectra, shaft, orders, orders[0] * spectra.turns[:, None] > 3)


def mesh_modulation(spectra: Spectra, shaft: Shaft, teeth: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the least and the most that the shaft modulates the mesh: [rows, channels].

    The depth is the amplitude of the mesh harmonics' first sidebands over their own, or NaN with
    no mesh. The least counts only sidebands that stand clear of the noise.
    """
    orders = teeth * MESH_HARMONICS + np.array([0, -1, 1])[:, None]
    values = spectra.read_rows(spectra.plain, shaft.factor[:, None] * orders.ravel())
    values = values.reshape(*values.shape[:2], *orders.shape)
    amplitudes = (1 + SPREAD * values / spectra.gain[:, None, None, None]) ** 2
    amplitudes *= values[:, :, :1] > 2 * CLEAR
    mesh, sidebands = amplitudes[:, :, 0].sum(-1), amplitudes[:, :, 1:]
    mesh[mesh == 0] = np.nan
    return (sidebands * (values[:, :, 1:] > CLEAR)).sum((2, 3)) / mesh, sidebands.sum((2, 3)) / mesh
