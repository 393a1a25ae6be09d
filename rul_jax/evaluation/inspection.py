"""What a run folder's checkpoints hold."""

from pathlib import Path
from typing import Any

import numpy as np
from tabulate import tabulate

from rul_jax.config import flatten
from rul_jax.errors import InputError
from rul_jax.pipeline import results
from rul_jax.training import checkpoints


def inspect_run(folder: Path) -> dict[str, Any]:
    """Describe every stage, and the saved model's arrays, as JSON."""
    paths = checkpoints.find(folder / results.CHECKPOINTS)
    if not paths and not (folder / results.CONFIG).exists():
        raise InputError(
            f"{folder} is not a run folder: it has no {results.CONFIG} and no checkpoints."
        )
    found: dict[str, Any] = {"stages": [_stage(path, folder) for path in paths], "model": None}
    for key, name in (("config", results.CONFIG), ("metrics", results.METRICS)):
        found[key] = results.read_json(folder / name) if (folder / name).exists() else None
    if (folder / results.MODEL).is_dir():
        state, facts = checkpoints.load(folder / results.MODEL)
        arrays = {
            name: {
                "shape": array.shape,
                "count": array.size,
                "norm": np.linalg.norm(array.astype(float)),
            }
            for name, array in flatten(state).items()
        }
        found["config"] = facts["config"]
        found["model"] = {
            name: facts[name] for name in ("format_version", "layout", "notes", "simulated")
        } | {"arrays": arrays}
    return results.jsonable(found)


def _stage(path: Path, folder: Path) -> dict[str, Any]:
    entry = {"stage": path.relative_to(folder / results.CHECKPOINTS).as_posix()}
    try:
        facts = checkpoints.read_facts(path)
    except checkpoints.DamagedCheckpointError:
        return entry | {"status": "damaged"}
    return entry | {
        "status": "training" if "-training" in entry["stage"] else "finished",
        **{name: facts.get(name) for name in ("steps", "parameters", "format_version")},
    }


def describe(found: dict[str, Any]) -> str:
    parts = ["Stages", tabulate(found["stages"], "keys", intfmt=",")]
    if model := found["model"]:
        layout, origin = model["layout"], "; trained on simulated data" * model["simulated"]
        rows = [
            [name, "x".join(map(str, a["shape"])), a["count"], a["norm"]]
            for name, a in model["arrays"].items()
        ]
        header = ["array", "shape", "count", "norm"]
        parts += [
            f"\nSaved model: format {model['format_version']}; channels {', '.join(layout['channels'])}; "
            f"{layout['samples']} samples at {layout['sample_rate_hz']:g} Hz{origin}",
            tabulate(rows, header, floatfmt=".4g", intfmt=",", disable_numparse=[1]),
        ]
    settings = [[name, str(value)] for name, value in flatten(found["config"] or {}).items()]
    return "\n".join(
        [*parts, "\nConfig", tabulate(settings, tablefmt="plain", disable_numparse=True)]
    )
