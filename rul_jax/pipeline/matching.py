"""Giving a unit a model's channels."""

import dataclasses
from typing import Any

import numpy as np

from rul_jax.data.unit import Layout, Unit, positions
from rul_jax.errors import InputError, listing


def matched(unit: Unit, layout: Layout) -> Unit:
    """Match channels by name, or by position where one side has no names. The rate may differ."""
    kinds = ["a trend table", "waveforms"]
    if (unit.signals is None) != (not layout.samples):
        raise InputError(
            f"{unit.name} has {kinds[unit.signals is not None]}, and the model was trained on {kinds[bool(layout.samples)]}."
        )
    if unit.channels == layout.channels:
        return unit
    names, count = [name.casefold() for name in unit.channels], len(unit.channels)
    is_named = unit.channels != positions(count)
    if is_named and all(name.casefold() in names for name in layout.channels):
        order = [names.index(name.casefold()) for name in layout.channels]
    elif count == len(layout.channels) and (not is_named or layout.channels == positions(count)):
        order = list(range(count))
    else:
        raise InputError(
            f"{unit.name} does not match the model: the channels are {listing(unit.channels, 8)}, "
            f"not {listing(layout.channels, 8)}."
        )
    changes: dict[str, Any] = {"measures": tuple(unit.measures[i] for i in order if unit.measures)}
    if unit.signals is None:
        columns = list(unit.readings.values())
        changes["readings"] = {
            name: columns[i] for name, i in zip(layout.channels, order, strict=True)
        }
    elif order != list(range(count)):
        changes["signals"] = np.take(unit.signals, order, axis=1)
    return dataclasses.replace(unit, channels=layout.channels, **changes)


def rate_note(unit: Unit, layout: Layout) -> str:
    if unit.signals is None or layout.rate_ratio(unit.sample_rate_hz) == 1:
        return ""
    return (
        f"sampled at {unit.sample_rate_hz:g} Hz and the model at {layout.sample_rate_hz:g} Hz, "
        "so only the bands that both have are used"
    )
