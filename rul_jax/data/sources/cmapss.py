"""NASA's simulated turbofans, C-MAPSS (Saxena et al., 2008). A cycle counts as an hour."""

from pathlib import Path

import numpy as np
from ml_collections import ConfigDict

from rul_jax.config import split_names
from rul_jax.data.folders import folder
from rul_jax.data.records import columns
from rul_jax.data.unit import Unit, channel_index, select
from rul_jax.errors import InputError, unknown_name

_SETTINGS = ("altitude_kft", "mach", "throttle_pct")
_SENSORS = tuple(f"sensor_{number:02}" for number in range(1, 22))
_COLUMNS = (*_SETTINGS, *_SENSORS)


def load(config: ConfigDict) -> list[Unit]:
    """Read the training engines, which failed, and the test engines, which are cut short.

    Only under the challenge protocol do the test engines carry the published answers.
    """
    data, root = config.data, folder.data_root(config.data)
    challenge = config.eval.protocol == "challenge"
    engines = {
        f"{kind}_{number:03}": rows
        for kind in ("train", "test")
        for number, rows in _engines(_find(root, f"{kind}_{data.subset}.txt")).items()
    }
    lives_h: dict[str, float] = {}
    if challenge:
        path = _find(root, f"RUL_{data.subset}.txt")
        tested, answers = [name for name in engines if name.startswith("test")], _table(path, 1)
        if len(answers) != len(tested):
            raise InputError(f"{path} has {len(answers)} answers for {len(tested)} test engines.")
        lives_h = {n: engines[n][-1, 0] + left for n, (left,) in zip(tested, answers, strict=True)}
    named = columns.named_covariates(data, None)
    covariates = _SETTINGS if named is None else named
    for name in sorted(set(covariates) - set(_COLUMNS)):
        raise unknown_name("covariate", name, _COLUMNS)
    sensors = tuple(name for name in _SENSORS if name not in covariates)
    channels = [sensors[channel_index(sensors, n)] for n in split_names(data.channels)] or sensors
    units = []
    for name in select(engines, data.units):
        cycles, *values = engines[name].T
        column = dict(zip(_COLUMNS, values, strict=True))
        units.append(
            Unit(
                name, None, cycles, 0.0, "failed" if name.startswith("train") else "running",
                readings={key: column[key] for key in channels},
                covariates={key: column[key] for key in covariates},
                files=tuple(f"cycle {cycle:g}" for cycle in cycles),
                simulated=True,
                true_life_h=lives_h.get(name),
            )
        )  # fmt: skip
    return units


def _find(root: Path, name: str) -> Path:
    """Find a file in any letter case, in the root or in the folder that the archive unpacks to."""
    for path in (*root.glob("*"), *root.glob("*/*")):
        if path.name.casefold() == name.casefold():
            return path
    raise InputError(f"{root} holds no {name}. It must be the unpacked C-MAPSS folder.")


def _table(path: Path, width: int) -> np.ndarray:
    try:
        table = np.loadtxt(path, ndmin=2, encoding="utf-8-sig")
    except (ValueError, OSError) as error:
        raise InputError(f"Cannot read {path}: {str(error).split(';')[0]}.") from None
    if table.shape[1] != width or not len(table) or not np.isfinite(table).all():
        raise InputError(f"{path} must have rows of {width} numbers.")
    return table


def _engines(path: Path) -> dict[int, np.ndarray]:
    """Return each engine's rows: the cycle, and then `_COLUMNS`."""
    table = _table(path, 2 + len(_COLUMNS))
    return {int(number): table[table[:, 0] == number, 1:] for number in np.unique(table[:, 0])}
