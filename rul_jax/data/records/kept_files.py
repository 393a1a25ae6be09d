"""Finding and reading a file only once, until it changes."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

from rul_jax.data.text import sheets

T = TypeVar("T")


class KeptFiles:
    def __init__(self) -> None:
        self._found: dict[tuple[Path, str], tuple[int, Path | None]] = {}
        self._read: dict[Path, tuple[tuple[int, int], Any]] = {}

    def find(self, folder: Path, name: str) -> Path | None:
        """Return a record such as `log.csv`, if the folder exists and has it."""
        if not os.path.isdir(folder):
            return None
        changed = folder.stat().st_mtime_ns
        if self._found.get((folder, name), (None,))[0] != changed:
            self._found[folder, name] = changed, sheets.find(folder, name)
        # A folder's time is coarse, so it may hide a file that has just come.
        path = self._found[folder, name][1] or folder / name
        return path if path.is_file() else None

    def read(self, path: Path, reader: Callable[[Path], T]) -> T:
        status = path.stat()
        version = (status.st_size, status.st_mtime_ns)
        if self._read.get(path, (None,))[0] != version:
            self._read[path] = version, reader(path)
        return self._read[path][1]
