"""Which of a unit's files are new or changed, and have come to rest."""

import os
import time
from collections.abc import Iterable
from pathlib import Path

from rul_jax.data.folders import names
from rul_jax.serving.monitoring.ledger import Ledger

_RETRY_S = 5.0

Version = tuple[int, int]  # Size and time of change.


def version(path: Path | str) -> Version | None:
    try:
        status = os.stat(path)
    except (FileNotFoundError, NotADirectoryError):
        return None
    return status.st_size, status.st_mtime_ns


class Arrivals:
    """Names are paths within the unit's folder."""

    def __init__(self, ledger: Ledger, unit: str, folder: Path, ours: Iterable[Path]) -> None:
        self._ledger, self._unit, self.folder, self._ours = ledger, unit, folder, set(ours)
        self._waiting: dict[str, tuple[Version | None, float]] = {}  # Since when it has been so.

    def name(self, path: Path) -> str:
        return path.as_posix()[len(self.folder.as_posix()) + 1 :]

    def notice(self, path: Path) -> None:
        name = self.name(path)
        is_hidden = any(map(names.is_hidden, Path(name).parts))
        if names.may_be_snapshot(path.name) and not is_hidden and path not in self._ours:
            self._waiting.setdefault(name, (None, 0.0))

    def look_at_all(self) -> None:
        found = self._ledger.execute("SELECT * FROM files WHERE unit = ?", [self._unit])
        done = {os.fsdecode(name): (size, mtime_ns) for _, name, size, mtime_ns in found}
        for name in names.files_in(self.folder) if self.folder.is_dir() else ():
            if done.pop(name, None) != version(f"{self.folder}/{name}"):
                self.notice(self.folder / name)
        with self._ledger:
            gone = [(self._unit, os.fsencode(name)) for name in done]
            self._ledger.executemany("DELETE FROM files WHERE unit = ? AND name = ?", gone)

    @property
    def are_waiting(self) -> bool:
        return bool(self._waiting)

    def at_rest(self, least_s: float) -> dict[str, float]:
        """Return how long each has been unchanged. A file's own time may be another machine's."""
        now_s, resting = time.monotonic(), {}
        for name, (before, since_s) in list(self._waiting.items()):
            present = self.version(name)
            if present != before:
                self._waiting[name] = (present, since_s := now_s)
            if present is None or present == self._done(name):
                del self._waiting[name]
            elif now_s - since_s >= least_s or not least_s:
                resting[name] = now_s - since_s
        return resting

    def _done(self, name: str) -> Version | None:
        return self._ledger.execute(
            "SELECT size, mtime_ns FROM files WHERE unit = ? AND name = ?",
            [self._unit, os.fsencode(name)],
        ).fetchone()

    def version(self, name: str) -> Version | None:
        return version(self.folder / name)

    def changed_s(self, name: str) -> float:
        return (self.version(name) or (0, 0))[1] / 1e9

    def is_as_read(self, name: str) -> bool:
        present = self.version(name) if name else None
        waiting = self._waiting.get(name, (None,))[0]
        return present is not None and present == (self._done(name) or waiting)

    def postpone(self, name: str) -> None:
        """Try a file again later, though it does not change: another program may hold it."""
        self._waiting[name] = (self.version(name), time.monotonic() + _RETRY_S)

    def finish(self, name: str, for_good: bool = True) -> None:
        """Stop waiting for a file. Unless that is for good, the next full look tries it again."""
        present, _ = self._waiting.pop(name, (None, 0))
        if present and for_good:
            values = [self._unit, os.fsencode(name), *present]
            self._ledger.execute("INSERT OR REPLACE INTO files VALUES (?, ?, ?, ?)", values)
        if present and present != self.version(name):
            self._waiting[name] = (None, 0.0)

    def forget(self) -> None:
        self._ledger.execute("DELETE FROM files WHERE unit = ?", [self._unit])
