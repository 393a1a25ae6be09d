"""A cache of memory-mapped signals that notices when their source has changed."""

import contextlib
import errno
import functools
import json
import math
import os
import shutil
import sys
import time
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import filelock
import numpy as np

from rul_jax.data import limits
from rul_jax.system import files

_FORMAT = 1
_SIGNALS = "signals.f32"
_KEEP_UNUSED_S = 30 * 86_400

Rows = Iterable[tuple[np.ndarray, Any]]


def signature(paths: Iterable[Path]) -> str:
    """Digest the files' names, sizes and times. The change time also reveals a restored mtime."""
    return files.digest([_version(path) for path in paths])


def _version(path: Path) -> tuple[object, ...]:
    try:
        status = os.stat(path)
    except OSError:  # Reading it will give the finding.
        return (path.name,)
    return path.name, status.st_size, status.st_mtime_ns, status.st_ctime_ns


def _allow_open_files() -> None:
    """Each mapped unit holds a file open, and the usual soft limit is 1,024 or less."""
    if sys.platform != "win32":
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        wanted = limits.UNITS + 200
        if 0 <= soft < wanted:
            resource.setrlimit(
                resource.RLIMIT_NOFILE, (hard if 0 <= hard < wanted else wanted, hard)
            )


@functools.cache
def _drop_unused(root: Path) -> None:
    """Free the entries that have not been used for a month. The lock files stay, for their holders."""
    for index in root.glob("*/index.json"):
        with contextlib.suppress(OSError):  # Another run may hold the entry, or drop it first.
            if time.time() - index.stat().st_mtime > _KEEP_UNUSED_S:
                with filelock.FileLock(index.with_name("lock")).acquire(blocking=False):
                    index.with_name(_SIGNALS).unlink(missing_ok=True)
                    index.unlink()


def _require_room(folder: Path, size: int) -> None:
    free = shutil.disk_usage(folder).free
    if size > free:
        raise OSError(
            errno.ENOSPC,
            f"No space for a unit of {size / 1e9:.3g} GB, with {free / 1e9:.3g} GB free in the "
            "cache, which RUL_JAX_CACHE can move",
            str(files.cache_folder()),
        )


def cached(
    source: Any,
    version: str,
    shape: tuple[int, int, int],
    read: Callable[[], Rows],
    is_passing: Callable[[Any], bool] = lambda note: False,
) -> tuple[np.ndarray, list[Any]]:
    """Return the signals of a source and a JSON note for each snapshot.

    Args:
        source: JSON that names the source. Each source has one entry.
        version: The source's present state. An entry of another version is rebuilt.
        shape: [snapshots, channels, samples].
        read: Yields each snapshot with its note. They go straight to disk.
        is_passing: Whether a note tells of a fault that may be gone next time. Then the entry is not reused.
    """
    folder = files.cache_folder() / "units" / files.digest(_FORMAT, source)
    folder.mkdir(parents=True, exist_ok=True)
    _allow_open_files()
    signals, index = folder / _SIGNALS, folder / "index.json"

    def stamp() -> list[Any]:
        return [version, list(shape), signals.stat().st_size, signals.stat().st_mtime_ns]

    with filelock.FileLock(folder / "lock"):
        try:
            entry = json.loads(index.read_bytes())
            fresh = entry["stamp"] == stamp()
        except (FileNotFoundError, ValueError):
            fresh = False
        if fresh:
            index.touch()
        else:
            _drop_unused(folder.parent)
            signals.unlink(missing_ok=True)
            _require_room(folder, 4 * math.prod(shape))
            notes = []
            with files.replacing(signals) as file:
                for signal, note in read():
                    file.write(np.ascontiguousarray(signal, np.float32).data)
                    notes.append(note)
            entry = {"stamp": None if any(map(is_passing, notes)) else stamp(), "notes": notes}
            files.write_bytes(index, json.dumps(entry).encode())
        return np.memmap(signals, np.float32, "r", shape=shape), entry["notes"]
