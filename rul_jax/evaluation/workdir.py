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
from rul_jax.training.checkpoints import FORMAT_VERSION

_OF_METHODS = ("health.", "model.")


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
def claim(folder: Path, config: ConfigDict, units: Sequence[Unit]) -> Iterator[bool]:
    """Hold the folder for this run, recording its config and its data's audit.

    Yield whether it is to be left as it is, because a release of an earlier format finished it.
    """
    if folder.exists() and not folder.is_dir():
        raise InputError(f"The workdir {folder} is a file.")
    folder.mkdir(parents=True, exist_ok=True)
    with files.exclusive(folder):
        audit = summary.summarise(units) | {"format_version": FORMAT_VERSION}
        is_earlier = _refuse_another_run(folder, config, audit)
        is_kept = is_earlier and (folder / results.METRICS).exists()
        if not is_kept:
            results.write_json(folder / results.CONFIG, config.to_dict())
            results.write_json(folder / results.AUDIT, audit)
        yield is_kept


def _refuse_another_run(folder: Path, config: ConfigDict, audit: dict[str, Any]) -> bool:
    """Return whether the run that the folder holds is of an earlier format."""

    def refuse_if(what: str, differences: list[str]) -> None:
        if differences:
            raise InputError(f"{folder} {what} {listing(differences)}. Choose another --workdir.")

    if not (folder / results.CONFIG).exists():
        refuse_if(
            "is not a run folder, yet holds", [n for n in results.ALL if (folder / n).exists()]
        )
        return False
    before = (
        results.read_json(folder / results.AUDIT) if (folder / results.AUDIT).exists() else audit
    )
    is_earlier = before.get("format_version", 1) < FORMAT_VERSION
    refuse_if("holds a run with another config:", _changed_settings(folder, config, is_earlier))
    # Each format has its own fingerprints.
    keys = ("snapshots", "outcome") if is_earlier else ("fingerprint",)
    refuse_if("holds a run on other data:", _changed_units(before, audit, keys))
    return is_earlier


def _changed_settings(folder: Path, config: ConfigDict, is_earlier: bool) -> list[str]:
    old, defaults = (
        _settings(results.read_json(folder / results.CONFIG)),
        _settings(default_config().to_dict()),
    )
    # An earlier run lacks the settings added since, and its models had defaults of their own.
    old = (_settings(config.to_dict()) if is_earlier else defaults) | old
    return [
        f"{name} is {old.get(name)!r} there and {value!r} here"
        for name, value in _settings(config.to_dict()).items()
        if old.get(name) != value
        and not (is_earlier and name.startswith(_OF_METHODS) and name != "model.name")
    ]


def _changed_units(old: dict[str, Any], new: dict[str, Any], keys: Sequence[str]) -> list[str]:
    before, now = (
        {unit["unit"]: [unit.get(key) for key in keys] for unit in audit["units"]}
        for audit in (old, new)
    )
    return [
        *(f"{name} is new" for name in now if name not in before),
        *(f"{name} is gone" for name in before if name not in now),
        *(f"{name} has changed" for name in now if before.get(name, now[name]) != now[name]),
    ]
