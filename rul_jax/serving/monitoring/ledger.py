"""The monitor's memory on disk: one SQLite file, so that a kill leaves each step whole or undone."""

import contextlib
import json
import sqlite3
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from absl import logging

from rul_jax.errors import InputError

FORMAT = 1
_SCHEMA = f"""
BEGIN;
CREATE TABLE notes (key TEXT PRIMARY KEY, value TEXT) WITHOUT ROWID;
CREATE TABLE files (unit TEXT, name BLOB, size INT, mtime_ns INT, PRIMARY KEY (unit, name)) WITHOUT ROWID;
CREATE TABLE snapshots (
    id INTEGER PRIMARY KEY AUTOINCREMENT, unit TEXT, order_s REAL, digest TEXT, file BLOB, label TEXT
);
CREATE INDEX snapshots_by_time ON snapshots (unit, order_s);
CREATE INDEX snapshots_by_content ON snapshots (unit, digest);
CREATE INDEX snapshots_by_file ON snapshots (unit, file);
CREATE TABLE marks (
    unit TEXT, count INT, order_s REAL, snapshot INT, content BLOB, PRIMARY KEY (unit, count)
);
CREATE TABLE lines (id INTEGER PRIMARY KEY AUTOINCREMENT, snapshot INT, text BLOB);
CREATE INDEX lines_by_snapshot ON lines (snapshot);
CREATE TABLE calls (id INTEGER PRIMARY KEY AUTOINCREMENT, unit TEXT, message TEXT);
PRAGMA user_version = {FORMAT};
COMMIT;
"""


class Ledger(sqlite3.Connection):
    """Changes are kept together when a `with ledger:` block ends, and undone if it fails."""

    def note(self, key: str, default: Any = None) -> Any:
        found = self.execute("SELECT value FROM notes WHERE key = ?", [key]).fetchone()
        return json.loads(found[0]) if found else default

    def keys_of(self, prefix: str, value: Any = None) -> list[str]:
        """Return how the keys with a prefix go on: all of them, or those that have some value."""
        found = self.execute(
            "SELECT key FROM notes WHERE key GLOB ? AND (? OR value = ?)",
            [f"{prefix}*", value is None, json.dumps(value)],
        )
        return [key.removeprefix(prefix) for (key,) in found]

    def set_note(self, key: str, value: Any) -> None:
        self.execute("INSERT OR REPLACE INTO notes VALUES (?, ?)", [key, json.dumps(value)])


@contextlib.contextmanager
def opened(path: Path) -> Iterator[Ledger]:
    """Open or create a ledger. A damaged one is set aside, and the CSV is then taken over."""
    try:
        try:
            ledger = _connect(path)
        except sqlite3.DatabaseError as error:
            if not _set_aside_if_damaged(path, error):
                raise
            ledger = _connect(path)
        with contextlib.closing(ledger):
            yield ledger
    except sqlite3.DatabaseError as error:
        advice = ". The same command goes on without it" * _set_aside_if_damaged(path, error)
        raise OSError(f"Cannot keep the monitor's memory in {path}: {error}{advice}.") from None


def _set_aside_if_damaged(path: Path, error: sqlite3.DatabaseError) -> bool:
    if not getattr(error, "sqlite_errorname", "").startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB")):
        return False
    aside = path.replace(path.with_name(f"{path.name}.damaged"))
    path.with_name(f"{path.name}-wal").unlink(missing_ok=True)
    logging.warning("The monitor's memory was damaged, and is now %s.", aside)
    return True


def _connect(path: Path) -> Ledger:
    with contextlib.ExitStack() as on_failure:
        ledger = sqlite3.connect(path, factory=Ledger)
        on_failure.callback(ledger.close)
        # With one user the log needs no shared memory, which a network share lacks.
        ledger.executescript("PRAGMA locking_mode = EXCLUSIVE; PRAGMA journal_mode = WAL;")
        (version,) = ledger.execute("PRAGMA user_version").fetchone()
        if version > FORMAT:
            raise InputError(f"{path} was written by a newer release. Choose another --output.")
        if not version:
            ledger.executescript(_SCHEMA)
        on_failure.pop_all()
    return ledger
