"""Finding and reading a file only once, until it changes."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

from rul_jax.data.text import sheets
from rul_jax.errors import InputError

T = TypeVar("T")
OnFault = Callable[[InputError], None]


class KeptFiles:
    """With `on_fault`, a file that has become unreadable is reported, and its last reading serves on."""

    def __init__(self, on_fault: OnFault | None = None) -> None:
        self._on_fault = on_fault
        self._found: dict[Path, dict[str, Path | None]] = {}
        self._read: dict[Path, tuple[tuple[int, int], Any]] = {}

    def find(self, folder: Path, name: str) -> Path | None:
        """Return a record such as `log.csv`, if the folder exists and has it.

        The folder is listed once. After that, a new record is seen only under that exact name.
        """
        if not os.path.isdir(folder):
            return None
        found = self._found.setdefault(folder, {})
        if name not in found:
            found[name] = sheets.find(folder, name)
        return next((p for p in (found[name], folder / name) if p and p.is_file()), None)

    def look_again(self, folder: Path) -> None:
        self._found.pop(folder, None)

    def read(self, path: Path, reader: Callable[[Path], T]) -> T:
        status = path.stat()
        version = (status.st_size, status.st_mtime_ns)
        kept_version, content = self._read.get(path, (None, None))
        if kept_version != version:
            try:
                content = reader(path)
            except InputError as error:
                if not (kept_version and self._on_fault):
                    raise
                self._on_fault(error)
            self._read[path] = version, content
        return self._read[path][1]
