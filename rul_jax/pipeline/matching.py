"""Giving a unit a model's channels."""

import dataclasses
from typing import Any

import numpy as np

from rul_jax.data.formats import measures
from rul_jax.data.formats.snapshot import BadFileError, matching_rows
from rul_jax.data.unit import Layout, Unit, positions
from rul_jax.errors import InputError


def matched(unit: Unit, layout: Layout) -> Unit:
    """Match channels by name, or by position where one side has no names. The rate may differ."""
    has, wants = ("waveforms" if one.samples else "a trend table" for one in (unit.layout, layout))
    if has != wants:
        raise InputError(f"{unit.name} has {has}, and the model was trained on {wants}.")
    if (unit.channels, unit.measures) == (layout.channels, layout.measures):
        return unit
    count = len(unit.channels)
    try:
        names = () if unit.channels == positions(count) else unit.channels
        order = list(matching_rows(names, count, layout.channels, chosen=False))
    except BadFileError as error:
        raise InputError(f"{unit.name} does not match the model: {error}.") from None
    stated = [unit.measures[i] if unit.measures else "" for i in order]
    wanted = layout.measures or [""] * len(order)
    factors = [measures.factor(*pair) for pair in zip(stated, wanted, strict=True)]
    # Levels count against the unit's own past, so one that cannot be converted is only another gain.
    kept = tuple(w if f and s and w else s for s, w, f in zip(stated, wanted, factors, strict=True))
    gains = np.array([factor or 1 for factor in factors])
    changes: dict[str, Any] = {"measures": kept if any(kept) else ()}
    if unit.signals is None:
        columns = [
            list(unit.readings.values())[i] * gain for i, gain in zip(order, gains, strict=True)
        ]
        changes["readings"] = dict(zip(layout.channels, columns, strict=True))
    elif order != list(range(count)) or (gains != 1).any():
        changes["signals"] = (
            np.take(unit.signals, order, axis=1) * gains.astype(np.float32)[None, :, None]
        )
    return dataclasses.replace(unit, channels=layout.channels, **changes)


def rate_note(unit: Unit, layout: Layout) -> str:
    if unit.signals is None or layout.rate_ratio(unit.sample_rate_hz) == 1:
        return ""
    return (
        f"sampled at {unit.sample_rate_hz:g} Hz and the model at {layout.sample_rate_hz:g} Hz, "
        "so only the bands that both have are used"
    )
