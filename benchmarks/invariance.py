"""How far forecasts of the real failures move when the record is changed in ways that should not matter."""

import dataclasses
from collections.abc import Callable, Iterator

import numpy as np
import polars as pl

from benchmarks.rigs import RIGS, config_for, units_of
from rul_jax import api
from rul_jax.data import quantities
from rul_jax.data.unit import Unit
from rul_jax.pipeline.model import Model, built_in

HEADERS = (
    "model",
    "change",
    "mean change of `life_left`",
    "most of any unit",
    "rows with the same state",
)


def _slow_clock(unit: Unit) -> Unit:
    return dataclasses.replace(unit, age_h=1000 * unit.age_h)


def _every_fifth_row(unit: Unit) -> Unit:
    def thinned(columns: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
        return {name: values[::5] for name, values in columns.items()}

    return dataclasses.replace(
        unit,
        signals=None if unit.signals is None else unit.signals[::5],
        age_h=unit.age_h[::5],
        readings=thinned(dict(unit.readings)),
        covariates=thinned(dict(unit.covariates)),
        files=unit.files[::5],
    )


def _five_times_the_gain(unit: Unit) -> Unit:
    if unit.signals is not None:
        return dataclasses.replace(unit, signals=5 * unit.signals)
    sizes = (quantities.RMS, quantities.PEAK, quantities.BAND)
    readings = {
        name: values * (5 if quantities.kind_of(name, values) in sizes else 1)
        for name, values in unit.readings.items()
    }
    return dataclasses.replace(unit, readings=readings)


def _raw(unit: Unit) -> Unit:
    """Forget the audit, so that it is made again on the changed record."""
    kept = (
        "name",
        "signals",
        "age_h",
        "sample_rate_hz",
        "outcome",
        "channels",
        "condition",
        "readings",
        "covariates",
    )
    return Unit(**{name: getattr(unit, name) for name in kept})


def _row(
    pairs: list[tuple[Model, Unit, pl.DataFrame]], change: Callable[[Unit], Unit]
) -> list[str]:
    moves, same = [], []
    for model, unit, before in pairs:
        after = api.predict(model, change(unit))
        before = before[:: 1 if len(after) == len(before) else 5]
        moves.append(np.nanmean(np.abs((after["life_left"] - before["life_left"]).to_numpy())))
        same.append(np.mean((after["state"] == before["state"]).to_numpy()))
    name = change.__name__.replace("_", " ").strip()
    return [name, f"{np.mean(moves):.3f}", f"{max(moves):.3f}", f"{np.mean(same):.1%}"]


def rows() -> Iterator[list[str]]:
    """`survival` is here fitted on all of a rig's units, since only the change is measured."""
    failed = {rig: [_raw(unit) for unit in units_of(rig) if unit.failed] for rig in RIGS}
    fitted = {rig: api.fit(units) for rig, units in failed.items()}
    for name, changes in (
        ("generic", (_slow_clock, _every_fifth_row, _five_times_the_gain)),
        ("survival", (_every_fifth_row, _five_times_the_gain)),
    ):
        pairs = []
        for rig, unit in ((r, u) for r, units in failed.items() for u in units):
            model = fitted[rig] if name == "survival" else built_in(config_for(rig), unit)
            pairs.append((model, unit, api.predict(model, unit)))
        yield from ([f"`{name}`", *_row(pairs, change)] for change in changes)
