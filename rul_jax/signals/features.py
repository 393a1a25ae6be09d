"""Named features: where waveforms and trend tables become one kind of table."""

import pkgutil
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from rul_jax.data import quantities
from rul_jax.data.unit import Layout, Unit

# What is measured of waveforms, each an `Extractor` as `module:name`.
EXTRACTORS = [
    "rul_jax.signals.levels:LEVELS",
]


class Feature(NamedTuple):
    """One column of levels. `kind` is from `data.quantities`."""

    name: str
    channel: str
    kind: str
    low_hz: float = 0.0  # Of a waveform's band.


class Extractor(NamedTuple):
    """Features of waveforms.

    Attributes:
        describe: Names them for a model's layout.
        measure: `measure(unit, rows, layout)` gives their natural logs, [rows, features]. The unit
            has the layout's channels, and may have another sample rate and length.
    """

    describe: Callable[[Layout], list[Feature]]
    measure: Callable[[Unit, np.ndarray, Layout], np.ndarray]


def _extractors() -> list[Extractor]:
    return list(map(pkgutil.resolve_name, EXTRACTORS))


def describe(units: Sequence[Unit]) -> tuple[Feature, ...]:
    """Return all that can be measured of units with one layout."""
    layout = units[0].layout
    if layout.samples:
        return tuple(feature for source in _extractors() for feature in source.describe(layout))
    starts = {
        name: np.concatenate([quantities.early(unit.readings[name]) for unit in units])
        for name in layout.channels
    }
    return tuple(Feature(n, n, quantities.kind_of(n, early)) for n, early in starts.items())


def measure(unit: Unit, rows: np.ndarray, layout: Layout, wanted: Sequence[Feature]) -> np.ndarray:
    """Return the levels of an audited unit, [rows, features]: natural logs, but for signed columns.

    A channel that does not work, an empty cell and a size of 0 give NaN.
    """
    if layout.samples:
        columns: dict[str, np.ndarray] = {}
        for source in _extractors():
            names = [feature.name for feature in source.describe(layout)]
            if any(feature.name in names for feature in wanted):
                columns |= dict(zip(names, source.measure(unit, rows, layout).T, strict=True))
    else:
        columns = {f.name: _level(f, unit.readings[f.name][rows]) for f in wanted}
    levels = np.stack([columns[feature.name] for feature in wanted], axis=1)
    working = unit.audited.working[rows][:, [layout.channels.index(f.channel) for f in wanted]]
    return np.where(working & np.isfinite(levels), levels, np.nan)


def _power(feature: Feature) -> float:
    """A waveform's shape is its root kurtosis, which grows like an amplitude. So is a column's."""
    return 0.5 if "kurt" in feature.name.casefold() else 1.0


@np.errstate(divide="ignore", invalid="ignore")
def _level(feature: Feature, values: np.ndarray) -> np.ndarray:
    if feature.kind == quantities.SIGNED:
        return values
    return _power(feature) * np.log(quantities.as_size(feature.name, values))


def as_measured(feature: Feature, levels: np.ndarray) -> np.ndarray:
    """Return levels in the unit that the feature was measured in."""
    if feature.kind == quantities.SIGNED:
        return levels
    if feature.name == feature.channel and quantities.is_decibels(feature.name):
        return levels * 20 / np.log(10)
    return np.exp(levels / _power(feature))


def in_words(feature: Feature) -> str:
    """Name a feature as a sentence needs it."""
    if feature.name == feature.channel:  # A trend column.
        return feature.name
    quantity = feature.name.removeprefix(f"{feature.channel} ")
    kinds = {quantities.RMS: "vibration", quantities.BAND: f"vibration at {quantity}"}
    return f"{kinds.get(feature.kind, f'the {quantity}')} on channel {feature.channel}"
