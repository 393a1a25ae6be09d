"""Scoring a saved model on a data set that it was not trained on."""

from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any

from ml_collections import ConfigDict

from rul_jax.config import SETTINGS, flatten
from rul_jax.data.unit import Unit
from rul_jax.errors import InputError, listing
from rul_jax.evaluation.run import score_saved
from rul_jax.pipeline import results
from rul_jax.pipeline.model import Model
from rul_jax.pipeline.saved import open_model
from rul_jax.system import files

_WRITTEN = {results.PREDICTIONS, results.DETAILS, results.METRICS, ".lock"}


def open_for(workdir: Path, config: ConfigDict, overridden: Collection[str]) -> Model:
    """Load a model with the config's facts about the data and the machine, and the user's overrides."""
    values = flatten(config.to_dict())
    names = [
        name
        for name, setting in flatten(SETTINGS).items()
        if setting.adjustable and (name.startswith(("data.", "machine.")) or name in overridden)
    ]
    return open_model(workdir, {name: values[name] for name in names})


def score(
    model: Model, workdir: Path, config: ConfigDict, units: Sequence[Unit], folder: Path | None
) -> tuple[Path, dict[str, Any]]:
    """Write the forecasts and metrics, by default in the run folder. Return where, and the metrics."""
    identity = files.digest(model.config.to_dict(), [unit.fingerprint for unit in units])
    folder = folder or workdir / "evaluate" / f"{config.data.name}-{identity[:6]}"
    if folder.exists() and not (folder.is_dir() and _holds_only_scores(folder)):
        raise InputError(f"--output must be a new or empty folder, and {folder} is not.")
    table, metrics = score_saved(model, units)
    if seen := _trained_on(workdir, units):
        metrics["notes"].append(f"The model has learned from {listing(seen)}, so this is no test.")
    folder.mkdir(parents=True, exist_ok=True)
    with files.exclusive(folder):
        results.write_run(folder, table, metrics)
    return folder, metrics


def _holds_only_scores(folder: Path) -> bool:
    names = {path.name for path in folder.iterdir()}
    return names <= _WRITTEN and (names <= {".lock"} or results.DETAILS in names)


def _trained_on(workdir: Path, units: Sequence[Unit]) -> list[str]:
    path = workdir / results.AUDIT
    trained = results.read_json(path)["units"] if path.exists() else []
    fingerprints = {unit["fingerprint"] for unit in trained}
    return [unit.name for unit in units if unit.fingerprint in fingerprints]
