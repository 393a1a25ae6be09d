"""Resuming: each stage of a fit is saved when it is finished, and now and then while it trains."""

import dataclasses
import shutil
from collections.abc import Callable
from pathlib import Path

import jax
import numpy as np
from absl import logging

from rul_jax.system import leader_disk, processes
from rul_jax.system.trees import Tree
from rul_jax.training import checkpoints, side_by_side


def _load_if_whole(path: Path) -> checkpoints.Checkpoint | None:
    try:
        return checkpoints.load(path) if path.exists() else None
    except checkpoints.DamagedCheckpointError as error:
        logging.warning("%s Going on from the last good state.", error)
        return None


@leader_disk.there
def _finished(place: Path, key: str) -> Tree | None:
    found = _load_if_whole(place)
    return found.state if found and found.facts.get("key") == key else None


@leader_disk.there
def _remove(folder: Path) -> None:
    shutil.rmtree(folder, ignore_errors=True)


def _newest_first(folder: Path) -> list[Path]:
    return sorted((p for p in folder.glob("*") if p.name.isdecimal()), key=lambda p: -int(p.name))


@leader_disk.there
def _latest(folder: Path) -> Tree | None:
    loaded = next(filter(None, map(_load_if_whole, _newest_first(folder))), None)
    return loaded.state if loaded else None


@leader_disk.there
def _save_step(folder: Path, step: int, state: Tree) -> None:
    """Keep this step and the one before, in case this one is damaged later."""
    checkpoints.save(folder / str(step), state, {"steps": step, "parameters": None})
    for path in _newest_first(folder)[2:]:
        _remove(path)


@dataclasses.dataclass(frozen=True)
class Progress:
    """The checkpoints of a stage that is still training. With no folder nothing is kept."""

    folder: Path | None = None
    tensorboard: Path | None = None  # A folder for its losses.

    def latest(self) -> Tree | None:
        return _latest(self.folder) if self.folder else None

    def save(self, step: int, state: Tree) -> None:
        if self.folder:
            _save_step(self.folder, step, state)


@dataclasses.dataclass(frozen=True)
class Stages:
    """Runs each stage of one fit once. With no folder nothing is kept.

    `shared` is a folder through which several runs reuse stages with equal keys. `tensorboard` gets
    a folder of losses per stage.
    """

    folder: Path | None = None
    shared: Path | None = None
    tensorboard: Path | None = None

    def run(self, name: str, key: str, compute: Callable[[Progress], Tree]) -> Tree:
        """Return the stage's result. `key` is a digest of everything that it depends on."""
        side_by_side.take_turns()
        if self.folder is None:
            return jax.tree.map(np.asarray, compute(Progress()))
        places = [self.folder / name, *([self.shared / key] if self.shared else [])]
        unfinished, missing = self.folder / f"{name}-training", []

        def find() -> Tree | None:
            for place in places:
                if (found := _finished(place, key)) is not None:
                    return found
                missing.append(place)
            return None

        state = processes.from_leader(find)
        if state is None:
            progress = Progress(unfinished / key, self.tensorboard and self.tensorboard / name)
            own = compute(progress if processes.is_leader() else Progress())
            # Machines round differently, and all must go on from the same numbers.
            state = processes.from_leader(lambda: jax.tree.map(np.asarray, own))
        for place in missing:
            checkpoints.save(place, state, {"key": key})
        if processes.is_leader():
            _remove(unfinished)
        return state
