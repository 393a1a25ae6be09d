"""Reading the lines of damaged parts from the spectra of `envelope.spectra`.

Orders are those of the stated speed, so a shaft that runs 3% faster has its first line at 1.03.
A line's strength is in standard deviations above the noise.
"""

from typing import NamedTuple

import numpy as np

from rul_jax.data.geometry import BEARING_PARTS, Geometry

HARMONICS = np.arange(1, 5)
MESH_HARMONICS = np.arange(1, 4)
_FACTORS = np.linspace(0.925, 1.075, 151)  # True frequencies that are tried, over the stated.
_SPEED_ERROR, _SLIP = 0.03, 0.025
ENOUGH = 2.5  # The strength from which a family of lines is evidence.
_CLEAR = 3.0  # A point of noise passes this once in 2,500.
_SHAFT_SEEN = 1.9  # The first harmonic counts 1, and the kth 1 / sqrt(k).
_IMPACT_ORDERS = np.arange(2, 10)  # Unbalance alone gives the first.
_FREE_ORDERS = 48  # Searched where there is no geometry.


class Spectra(NamedTuple):
    """Some snapshots' spectra, and their scales."""

    scores: np.ndarray  # [rows, channels, bands + 1, points]; the last is not an envelope's.
    per_order: int
    shaft_hz: np.ndarray  # [rows], as stated.
    turns: np.ndarray  # [rows]. One bin is 1 / turns orders.


class Shaft(NamedTuple):
    """Per row, the true speed over the stated, and whether lines show it. If not, it is 1."""

    factor: np.ndarray
    is_seen: np.ndarray


class Line(NamedTuple):
    """Per row, the best family of lines that was found."""

    strength: np.ndarray  # Of its weaker half: the first line, or the others together.
    total: np.ndarray  # Of all together. It settles which of two families explains more.
    order: np.ndarray
    channel: np.ndarray


def top_order(geometry: Geometry) -> float:
    """Return the highest order that is read."""
    highest = max(HARMONICS[-1] * max(geometry.orders), MESH_HARMONICS[-1] * geometry.teeth + 1)
    return max(highest * _FACTORS[-1], 24) if highest else _FREE_ORDERS


def _read(scores: np.ndarray, per_order: int, orders: np.ndarray) -> np.ndarray:
    """Interpolate [..., points] at any array of orders, to [..., *orders.shape]."""
    place = np.abs(orders) * per_order
    below = place.astype(int)
    low, high = (scores.take(index, -1, mode="clip") for index in (below, below + 1))
    return low + (high - low) * (place - below).astype(np.float32)


def find_shaft(spectra: Spectra, geometry: Geometry) -> Shaft:
    """Find the true speed from the shaft's harmonics.

    Those that a fault could not have made give a range, and all of them the best speed within it.
    """
    meshes = geometry.teeth * MESH_HARMONICS
    harmonics = np.union1d(np.arange(1, 21), meshes[meshes > 0])
    orders = _FACTORS[:, None] * harmonics
    scores = spectra.scores[..., : int(orders.max() * spectra.per_order) + 4]
    both = np.stack([scores[:, :, -1].max(1), scores[:, :, :-1].max((1, 2))], 1)
    # A line counts up to 1 however strong it is, and only near its summit.
    is_summit = both >= np.maximum(np.roll(both, 1, -1), np.roll(both, -1, -1))
    counts = _read(np.clip(both / 2 - 1.25, 0, 1) * is_summit, spectra.per_order, orders)
    counts = np.minimum(2 * counts, 1) * (counts > 0.2)
    faults = np.outer(geometry.orders[:3], HARMONICS).ravel()
    is_own = (np.abs(faults[:, None] / harmonics - 1) > _SPEED_ERROR).all(0)
    weights = np.stack(
        [
            is_own / harmonics**0.5 + np.isin(harmonics, meshes),
            is_own * (harmonics <= 3) / harmonics**0.5,
        ]
    )
    sure = np.einsum("rkfh,kh->rf", counts, weights.astype(np.float32))
    sure -= 0.25 * ((_FACTORS - 1) / _SPEED_ERROR) ** 2
    best = sure.max(1, keepdims=True)
    heights = np.log1p(np.maximum(_read(both, spectra.per_order, orders) - _CLEAR, 0)).sum((1, 3))
    fit = np.where(sure >= best - 0.5, heights, -1)
    is_seen = best[:, 0] > _SHAFT_SEEN
    return Shaft(np.where(is_seen, _FACTORS[fit.argmax(1)], 1), is_seen)


def _best(strength: np.ndarray, total: np.ndarray, orders: np.ndarray) -> Line:
    """Choose among [rows, channels, bands, candidates]: of those strong enough, the largest."""
    merit = np.where(strength > ENOUGH, ENOUGH + total, strength).reshape(len(total), -1)
    chosen = (np.arange(len(total)), *np.unravel_index(merit.argmax(1), total.shape[1:]))
    return Line(np.maximum(strength[chosen], 0), total[chosen], orders[chosen[-1]], chosen[1])


def _family(
    spectra: Spectra, shaft: Shaft | None, orders: np.ndarray, allowed: np.ndarray | bool
) -> Line:
    """Find the best of some families of lines, [lines, candidates], that start with `HARMONICS`."""
    values = _read(spectra.scores[:, :, :-1], spectra.per_order, orders)
    # Only a summit counts, or the flank of a shaft's harmonic would.
    height = values[..., : len(HARMONICS), :].sum(-2)
    is_summit = np.zeros(height.shape, bool)
    is_summit[..., 1:-1] = height[..., 1:-1] >= np.maximum(height[..., :-2], height[..., 2:])
    if shaft is not None:
        factor, turns = shaft.factor[:, None, None], spectra.turns[:, None, None]
        apart = np.abs(orders - factor * np.rint(orders / factor))
        values *= (apart > 0.7 / turns + 0.001 * orders)[:, None, None]
    first = values[..., 0, :]
    others = values[..., 1 : len(HARMONICS), :].sum(-2) / (len(HARMONICS) - 1) ** 0.5
    if len(orders) > len(HARMONICS):
        others = np.maximum(others, values[..., 1:, :].sum(-2) / (len(orders) - 1) ** 0.5)
    # The first line is picked from many candidates, so it must be stronger.
    strength = np.minimum(first - 1, others) * (is_summit & allowed)
    return _best(strength, first + others, orders[0])


def bearing_part(spectra: Spectra, shaft: Shaft, geometry: Geometry, part: str) -> Line:
    """Read the harmonics of one of `BEARING_PARTS`, and the sidebands of the first two."""
    order = geometry.orders[BEARING_PARTS.index(part)]
    # A defect that moves through the load zone is modulated at the rate at which it does so.
    spacing = {"inner_race": 1.0, "rolling_element": geometry.cage}.get(part)
    sidebands = [h * order + side * spacing for h in (1, 2) for side in (-1, 1)] if spacing else []
    orders = np.outer([*HARMONICS * order, *sidebands], _FACTORS)

    true = _FACTORS / shaft.factor[:, None]
    slip = np.abs(true - 1)
    reach = _SLIP + np.where(shaft.is_seen, 0.01, _SPEED_ERROR)[:, None]
    allowed = slip <= reach
    doubt = 1 / (order * spectra.turns) + np.where(shaft.is_seen, 0.005, _SPEED_ERROR)
    for other, rival in zip(BEARING_PARTS, geometry.orders, strict=True):
        if rival and other != part:
            allowed &= np.abs(true * order / rival - 1) > slip + doubt[:, None]
    line = _family(spectra, shaft, orders, allowed[:, None, None])
    # Of two parts that explain the same lines, prefer the one that lies where it should.
    miss = (line.order / (order * shaft.factor) - 1) / (2 * reach[:, 0])
    return line._replace(total=line.total / (1 + miss**2))


def strongest_repeat(spectra: Spectra, shaft: Shaft | None) -> Line:
    """Find the strongest line with harmonics that is not the mains' or, if given, the shaft's."""
    points = spectra.scores.shape[-1]
    orders = np.outer(HARMONICS, np.arange(8, 2 * points // len(HARMONICS)) / 2) / spectra.per_order
    return _family(spectra, shaft, orders, (orders[0] * spectra.turns[:, None] > 3)[:, None, None])


def gear_impacts(spectra: Spectra, teeth: int) -> Line:
    """Read the median of the many shaft harmonics that a blow once per turn puts in an envelope."""
    orders = np.outer(_IMPACT_ORDERS[_IMPACT_ORDERS % teeth > 0], _FACTORS)
    values = _read(spectra.scores[:, :, :-1], spectra.per_order, orders)
    median = np.sort(values, -2)[..., len(orders) // 2, :]
    return _best(median, median, _FACTORS)


def mesh_modulation(spectra: Spectra, shaft: Shaft, teeth: int, spread: float) -> np.ndarray:
    """Return the depth to which the shaft modulates the mesh: [rows, channels], NaN with no mesh.

    It is the amplitude of the mesh harmonics' first sidebands over their own. Noise gives a floor.
    """
    orders = teeth * MESH_HARMONICS + np.array([-1, 0, 1])[:, None]
    places = np.rint(shaft.factor[:, None] * orders.ravel() * spectra.per_order).astype(int)
    values = np.take_along_axis(spectra.scores[:, :, -1], places[:, None], -1)
    values = values.reshape(*values.shape[:2], *orders.shape)
    is_mesh = values[:, :, 1] > 2 * _CLEAR
    lower, mesh, upper = np.moveaxis(
        ((1 + spread * values) ** 2 * is_mesh[:, :, None]).sum(-1), -1, 0
    )
    return (lower + upper) / np.where(mesh > 0, mesh, np.nan)
