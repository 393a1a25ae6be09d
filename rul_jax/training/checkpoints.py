"""Orbax checkpoints. Each holds a tree of arrays and JSON, and nothing that can run."""

import contextlib
import errno
import io
import json
import os
import re
import shutil
import tempfile
import threading
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import jax
import numpy as np
import xxhash

from rul_jax.config import flatten
from rul_jax.errors import InputError
from rul_jax.system import interrupts, leader_disk
from rul_jax.system.trees import Tree

FORMAT_VERSION = 2
_MARKER = "_CHECKPOINT_METADATA"
_UNFINISHED = ".orbax-checkpoint-tmp"
# Orbax takes a path for a pattern or a URL. Under `run [1]` it saves what it can never load.
_MISREAD = re.compile(r"[\[*?\\\udc80-\udcff]|..:/")
_ONE_AT_A_TIME = threading.Lock()  # Orbax numbers its operations in a global.


class Checkpoint(NamedTuple):
    state: Tree
    facts: dict[str, Any]  # JSON.


class DamagedCheckpointError(InputError):
    """A checkpoint is cut off or altered."""


def save(path: Path, state: Tree, facts: dict[str, Any] | None = None) -> None:
    """Write a checkpoint. It appears under its name only once it is whole."""
    state = jax.tree.map(np.asarray, jax.device_get(state))
    metadata = {
        "format_version": FORMAT_VERSION,
        "checksum": checksum(state),
        **_size(state),
        **(facts or {}),
    }
    _write(path, state, json.loads(json.dumps(metadata)))


@leader_disk.there
@interrupts.held_back()
def _write(path: Path, state: Tree, metadata: dict[str, Any]) -> None:
    if _holds(path, metadata):  # Orbax deletes before it writes, and a kill may come between.
        return
    try:
        with _plainly_named(path, writing=True) as plain, _checkpointer() as orbax:
            orbax.save(plain, state, force=True, custom_metadata=metadata)
    except ValueError as error:  # TensorStore reports the system's errors as ValueError.
        for code in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EACCES, errno.EROFS):
            if os.strerror(code) in str(error):
                raise OSError(code, os.strerror(code), str(path)) from error
        raise


def _holds(path: Path, metadata: dict[str, Any]) -> bool:
    """Whether the checkpoint is there already, and whole. The metadata includes its checksum."""
    try:
        return is_checkpoint(path) and read_facts(path) == metadata and bool(load(path))
    except DamagedCheckpointError:
        return False


@contextlib.contextmanager
def _plainly_named(path: Path, writing: bool) -> Iterator[Path]:
    """Yield the path for Orbax: the checkpoint's own, or a copy's if Orbax would misread that."""
    if not _MISREAD.search(path.resolve().as_posix()):
        yield path.resolve()
        return
    with tempfile.TemporaryDirectory() as scratch:
        plain = Path(scratch) / "checkpoint"
        if not writing:
            shutil.copytree(path, plain)
        yield plain
        if writing:
            unfinished = path.with_name(path.name + _UNFINISHED)
            shutil.rmtree(unfinished, ignore_errors=True)
            shutil.copytree(plain, unfinished)
            shutil.rmtree(path, ignore_errors=True)
            unfinished.rename(path)


@contextlib.contextmanager
def _checkpointer() -> Iterator[Any]:
    """Yield a checkpointer that never waits for other processes: only the leader has the folder."""
    import orbax.checkpoint as orbax  # Late: slow, and the built-in model needs none of it.

    alone = orbax.options.MultiprocessingOptions(primary_host=0, active_processes={0})
    # Given a handler, Orbax does not look up the one that a checkpoint names.
    handler = orbax.PyTreeCheckpointHandler(multiprocessing_options=alone)
    # When one array fails, Orbax closes its event loop under the others, and TensorStore's threads
    # then print a traceback for each. The error itself is raised as usual.
    with _ONE_AT_A_TIME, contextlib.redirect_stderr(io.StringIO()):
        try:
            yield orbax.Checkpointer(handler, multiprocessing_options=alone)
        except Exception:
            time.sleep(0.25)
            raise


@contextlib.contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # Orbax and TensorStore raise many kinds for a damaged file.
        raise DamagedCheckpointError(
            f"The checkpoint {path} is damaged ({type(error).__name__})."
        ) from error


def read_facts(path: Path) -> dict[str, Any]:
    """Return a checkpoint's JSON without opening its arrays."""
    import orbax.checkpoint as orbax

    with _reading(path):
        facts: Any = orbax.metadata.get_step_metadata(path.resolve()).custom_metadata
        is_newer = facts["format_version"] > FORMAT_VERSION
    if is_newer:
        raise InputError(
            f"{path} has format version {facts['format_version']}, "
            f"and this rul-jax reads up to {FORMAT_VERSION}. Upgrade it."
        )
    return facts


@interrupts.held_back()
def load(path: Path) -> Checkpoint:
    """Return a checkpoint's arrays and facts."""
    facts = read_facts(path)
    with _reading(path), _plainly_named(path, writing=False) as plain, _checkpointer() as orbax:
        inner = plain / "state"  # Where format 1 keeps its arrays.
        state = orbax.restore(inner if inner.is_dir() else plain)
    if facts.get("checksum") != checksum(state):
        raise DamagedCheckpointError(f"The checkpoint {path} is damaged (its checksum differs).")
    return Checkpoint(state, facts)


def is_checkpoint(path: Path) -> bool:
    return (path / _MARKER).is_file()


def find(root: Path) -> list[Path]:
    """List the finished checkpoints under a folder."""
    return sorted(
        marker.parent for marker in root.rglob(_MARKER) if _UNFINISHED not in marker.parent.name
    )


def _size(state: Tree) -> dict[str, int]:
    """Count the trained parameters and the steps that the training curves record."""
    arrays = flatten(state)
    return {
        "parameters": sum(
            array.size for name, array in arrays.items() if "params" in name.split(".")
        ),
        "steps": sum(int(array[-1, 0]) for name, array in arrays.items() if name.endswith("curve")),
    }


def checksum(state: Tree) -> str:
    content = xxhash.xxh3_64()
    for key, leaf in jax.tree.leaves_with_path(state):
        array = np.asarray(leaf)
        content.update(f"{jax.tree_util.keystr(key)}{array.shape}".encode() + array.tobytes())
    return content.hexdigest()
