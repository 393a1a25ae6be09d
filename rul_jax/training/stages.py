"""Resuming: each stage of a fit is saved when it is finished, and now and then while it trains."""

import dataclasses
import shutil
from collections.abc import Callable
from pathlib import Path

import jax
import numpy as np
from absl import logging

from rul_jax.system import processes
from rul_jax.system.trees import Tree
from rul_jax.training import checkpoints, side_by_side


def _load_if_whole(path: Path) -> checkpoints.Checkpoint | None:
    try:
        return checkpoints.load(path) if path.exists() else None
    except checkpoints.DamagedCheckpointError as error:
        logging.warning("%s Going on from the last good state.", error)
        return None


@dataclasses.dataclass(frozen=True)
class Progress:
    """The checkpoints of a stage that is still training. With no folder nothing is kept."""

    folder: Path | None = None
    tensorboard: Path | None = None  # A folder for its losses.

    def _saved(self) -> list[Path]:
        paths = self.folder.glob("*") if self.folder else []
        return sorted((p for p in paths if p.name.isdecimal()), key=lambda p: -int(p.name))

    def latest(self) -> Tree | None:
        loaded = next(filter(None, map(_load_if_whole, self._saved())), None)
        return loaded.state if loaded else None

    def save(self, step: int, state: Tree) -> None:
        """Keep this step and the one before, in case this one is damaged later."""
        if self.folder:
            checkpoints.save(self.folder / str(step), state, {"steps": step, "parameters": None})
            for path in self._saved()[2:]:
                shutil.rmtree(path, ignore_errors=True)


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
                found = _load_if_whole(place)
                if found and found.facts.get("key") == key:
                    return found.state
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
            shutil.rmtree(unfinished, ignore_errors=True)
        return state
