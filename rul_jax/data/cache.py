"""A cache of memory-mapped signals that notices when their source has changed."""

import json
import os
import sys
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import filelock
import numpy as np

from rul_jax import files
from rul_jax.data import limits

_FORMAT = 1

Rows = Iterable[tuple[np.ndarray, Any]]


def signature(paths: Iterable[Path]) -> str:
    """Digest the files' names, sizes and times. The change time also reveals a restored mtime."""
    stats = ((path.name, os.stat(path)) for path in paths)
    return files.digest([(name, s.st_size, s.st_mtime_ns, s.st_ctime_ns) for name, s in stats])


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


def cached(
    source: Any, version: str, shape: tuple[int, int, int], read: Callable[[], Rows]
) -> tuple[np.ndarray, list[Any]]:
    """Return the signals of a source and a JSON note for each snapshot.

    Args:
        source: JSON that names the source. Each source has one entry.
        version: The source's present state. An entry of another version is rebuilt.
        shape: [snapshots, channels, samples].
        read: Yields each snapshot with its note. They go straight to disk.
    """
    folder = files.cache_folder() / "units" / files.digest(_FORMAT, source)
    folder.mkdir(parents=True, exist_ok=True)
    _allow_open_files()
    signals, index = folder / "signals.f32", folder / "index.json"

    def stamp() -> list[Any]:
        return [version, list(shape), signals.stat().st_size, signals.stat().st_mtime_ns]

    with filelock.FileLock(folder / "lock"):
        try:
            entry = json.loads(index.read_bytes())
            fresh = entry["stamp"] == stamp()
        except (FileNotFoundError, ValueError):
            fresh = False
        if not fresh:
            notes = []
            with files.replacing(signals) as scratch, scratch.open("wb") as file:
                for signal, note in read():
                    file.write(np.ascontiguousarray(signal, np.float32).data)
                    notes.append(note)
            entry = {"stamp": stamp(), "notes": notes}
            files.write_bytes(index, json.dumps(entry).encode())
        return np.memmap(signals, np.float32, "r", shape=shape), entry["notes"]
