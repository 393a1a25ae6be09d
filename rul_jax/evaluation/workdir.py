"""Choosing a run folder, and making sure that it holds this run and no other."""

import contextlib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from ml_collections import ConfigDict

from rul_jax.config import default_config, flatten
from rul_jax.data.audit import summary
from rul_jax.data.unit import Unit
from rul_jax.errors import InputError, listing
from rul_jax.pipeline import results
from rul_jax.system import files


def _settings(config: dict[str, Any]) -> dict[str, Any]:
    """The data may move: its content identifies it."""
    return {
        name: value
        for name, value in flatten(results.jsonable(config)).items()
        if name != "data.root"
    }


def name_for(config: ConfigDict, units: Sequence[Unit]) -> str:
    """Return a folder name that other settings or other data never share."""
    identity = files.digest(_settings(config.to_dict()), [unit.fingerprint for unit in units])
    return f"{config.data.name}-{config.model.name}-{identity[:10]}"


@contextlib.contextmanager
def claim(folder: Path, config: ConfigDict, units: Sequence[Unit]) -> Iterator[None]:
    """Hold the folder for this run, recording its config and its data's audit."""
    if folder.exists() and not folder.is_dir():
        raise InputError(f"The workdir {folder} is a file.")
    folder.mkdir(parents=True, exist_ok=True)
    with files.exclusive(folder):
        _refuse_another_run(folder, config, units)
        results.write_json(folder / results.CONFIG, config.to_dict())
        results.write_json(folder / results.AUDIT, summary.summarise(units))
        yield


def _refuse_another_run(folder: Path, config: ConfigDict, units: Sequence[Unit]) -> None:
    def refuse_if(what: str, differences: list[str]) -> None:
        if differences:
            raise InputError(f"{folder} {what} {listing(differences)}. Choose another --workdir.")

    if not (folder / results.CONFIG).exists():
        refuse_if(
            "is not a run folder, yet holds", [n for n in results.ALL if (folder / n).exists()]
        )
        return
    refuse_if("holds a run with another config:", _changed_settings(folder, config))
    if (folder / results.AUDIT).exists():
        refuse_if("holds a run on other data:", _changed_units(folder, units))


def _changed_settings(folder: Path, config: ConfigDict) -> list[str]:
    # A run from an earlier release lacks the settings added since, and had their defaults.
    old = _settings(default_config().to_dict()) | _settings(
        results.read_json(folder / results.CONFIG)
    )
    return [
        f"{name} is {old[name]!r} there and {value!r} here"
        for name, value in _settings(config.to_dict()).items()
        if old[name] != value
    ]


def _changed_units(folder: Path, units: Sequence[Unit]) -> list[str]:
    audit = results.read_json(folder / results.AUDIT)
    before = {unit["unit"]: unit["fingerprint"] for unit in audit["units"]}
    now = {unit.name: unit.fingerprint for unit in units}
    return [
        *(f"{name} is new" for name in now if name not in before),
        *(f"{name} is gone" for name in before if name not in now),
        *(f"{name} has changed" for name in now if before.get(name, now[name]) != now[name]),
    ]
