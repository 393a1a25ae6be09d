"""False calls on disturbed sound stretches, and missed failures, on the real lives of four rigs.

    RUL_JAX_DATA=FOLDER python benchmarks/states.py [--models=survival,generic]

Every unit is judged by a model that has seen neither it nor, for `generic`, its rig.
"""

import collections
import dataclasses
import sys
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
from absl import app, flags, logging
from tabulate import tabulate

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from benchmarks.case import config_of, real_data
from rul_jax import api
from rul_jax.data import quantities
from rul_jax.data.sources.fleet import load_fleet
from rul_jax.data.unit import Unit
from rul_jax.evaluation.folds import plan
from rul_jax.pipeline.measured import measure_fleet
from rul_jax.system import devices

_RIGS = {
    "phm2012": "phm2012",
    "xjtu_sy": "xjtu_sy_trends",
    "ims": "ims_trends",
    "paderborn": "paderborn_trends",
}
_FOLDS = 4
_SOUND_SHARE, _LEAST_SOUND = (
    0.3,
    40,
)  # The start of a life that is taken as sound, and its fewest snapshots.
_SOUND_LEVEL = 2.0
_MODELS = flags.DEFINE_list("models", ["survival", "generic"], "The models to try.")
_VERBOSE = flags.DEFINE_bool("names", False, "Name the units behind each false call and miss.")


def _scaled(unit: Unit, gain: np.ndarray | float, channel: int | None = None) -> Unit:
    """Multiply the vibration of every channel, or of one, by a gain per snapshot."""
    gains = np.ones((len(unit.age_h), len(unit.channels)), np.float32)
    gains[:, slice(None) if channel is None else [channel]] = np.reshape(gain, (-1, 1))
    if unit.signals is not None:
        return dataclasses.replace(unit, signals=unit.signals * gains[..., None])
    sizes = (quantities.RMS, quantities.PEAK, quantities.BAND)
    readings = {
        name: values * gains[:, i] if quantities.kind_of(name, values) in sizes else values
        for i, (name, values) in enumerate(unit.readings.items())
    }
    return dataclasses.replace(unit, readings=readings)


def _with_hum(unit: Unit, rows: np.ndarray) -> Unit | None:
    """Add 50 Hz and its third harmonic, together twice as strong as the signal."""
    if unit.signals is None:
        return None
    phase = 2 * np.pi * 50 * np.arange(unit.layout.samples) / unit.sample_rate_hz
    hum = (np.sin(phase) + np.sin(3 * phase) / 2).astype(np.float32)
    size = 2 * np.median(unit.signals.std(-1), axis=0) / hum.std()
    return dataclasses.replace(
        unit, signals=unit.signals + (rows >= 0)[:, None, None] * size[:, None] * hum
    )


# Each takes a unit, and its snapshots' numbers counted from the disturbance.
_DISTURBANCES: dict[str, Callable[[Unit, np.ndarray], Unit | None]] = {
    "undisturbed": lambda unit, rows: unit,
    "a lasting 1.3-fold step": lambda unit, rows: _scaled(unit, np.where(rows >= 0, 1.3, 1)),
    "a tenfold shock of three snapshots": lambda unit, rows: _scaled(
        unit, np.where((rows >= 0) & (rows < 3), 10, 1)
    ),
    "a slow drift of 20% either way": lambda unit, rows: _scaled(
        unit, 1 + 0.2 * np.sin(3 * np.pi * rows / len(rows))
    ),
    "mains hum": _with_hum,
}


def _failures(unit: Unit) -> Iterator[tuple[str, Unit]]:
    yield "as recorded", unit
    for gain in (0.2, 5):
        yield f"at {gain} times the gain", _scaled(unit, gain)
    levels = (
        list(range(len(unit.channels)))
        if unit.signals is not None
        else quantities.level_columns(unit.channels)
    )
    is_alive = np.arange(len(unit.age_h)) < len(unit.age_h) / 3
    for channel in levels[:2] if len(levels) > 1 else ():
        yield "with one channel dead", _scaled(unit, is_alive, channel)


def _tested(name: str) -> Iterator[tuple[api.Model, Unit]]:
    for rig, folder in _RIGS.items():
        settings = {"data.root": real_data(folder), "eval.max_folds": _FOLDS}
        config = config_of("phm2012.py" if rig == "phm2012" else "custom.py", settings)
        overrides = {"model.name": name, "model.generic.without": rig}
        for fold in plan(config, measure_fleet(config, load_fleet(config))):
            training = [measured.unit for measured in fold.training]
            model = (
                api.generic(training[0], overrides)
                if name == "generic"
                else api.fit(training, overrides)
            )
            yield from ((model, measured.unit) for measured in fold.held_out)


def _outcomes(model: api.Model, unit: Unit) -> Iterator[tuple[str, bool]]:
    sound = unit.first(int(_SOUND_SHARE * len(unit.age_h)))
    rows = np.arange(len(sound.age_h)) - 2 * len(sound.age_h) // 3
    if len(rows) >= _LEAST_SOUND:
        plain = api.predict(model, sound)
        # Some bearings run in as loudly as others fail.
        start = "a quiet start" if plain["level"].max() < _SOUND_LEVEL else "a loud start"
        yield f"`degrading` at some time in {start}", "degrading" in plain["state"]
        for what, disturb in _DISTURBANCES.items():
            if disturbed := disturb(sound, rows):
                yield (
                    f"`replace` in {start}: {what}",
                    "replace" in api.predict(model, disturbed)["state"],
                )
    for what, changed in _failures(unit) if unit.failed else ():
        states = api.predict(model, changed)["state"].to_numpy()
        yield f"Not `replace` at failure: {what}", states[-1] != "replace"
        yield "`healthy` at failure, in any of these", states[-1] == "healthy"
        yield (
            "`healthy` after `replace`",
            "healthy" in states[np.maximum.accumulate(states == "replace")],
        )


def main(_: list[str]) -> None:
    devices.set_up()
    logging.set_verbosity(logging.ERROR)
    counts: dict[str, dict[str, list[str]]] = collections.defaultdict(
        lambda: collections.defaultdict(list)
    )
    for name in _MODELS.value:
        for model, unit in _tested(name):
            for what, happened in _outcomes(model, unit):
                counts[what][name].append(unit.name * bool(happened))

    def cell(names: list[str]) -> str:
        found = list(filter(None, names))
        return f"{len(found)} of {len(names)}" + f" {' '.join(found)}" * _VERBOSE.value

    rows = [[what, *map(cell, by_model.values())] for what, by_model in sorted(counts.items())]
    print(tabulate(rows, ["", *_MODELS.value], "github"))


if __name__ == "__main__":
    app.run(main)
