"""The CSV of forecasts. Rows go into the ledger first, and the file is kept equal to them."""

import codecs
import datetime
import os
from collections.abc import Iterable, Iterator
from pathlib import Path

import polars as pl
from absl import logging

from rul_jax.pipeline import results
from rul_jax.serving.monitoring.ledger import Ledger
from rul_jax.system import files

_WRITTEN = "written"  # The last line that the file holds, its size and its inode.
_WITHDRAWN = "withdrawn"  # Whether it holds lines that no longer stand.


def to_text(table: pl.DataFrame) -> bytes:
    """Return a line for each row."""
    on_one_line = pl.col(pl.String).str.replace_all("[\r\n]", " ")
    return results.to_csv(table.select(results.PREDICT_COLUMNS).with_columns(on_one_line), False)


class Journal:
    def __init__(self, ledger: Ledger, path: Path) -> None:
        self._ledger, self.path = ledger, path

    @property
    def is_new(self) -> bool:
        return self._ledger.note(_WRITTEN) is None

    def start(self, text: bytes, is_edited: bool) -> None:
        """Begin with the lines that an earlier file holds, which is then written afresh."""
        self.add([(None, text)])
        self._ledger.set_note(
            _WRITTEN, [0, self.path.stat().st_size if text and not is_edited else 0, 0]
        )
        self._ledger.set_note(_WITHDRAWN, True)

    def add(self, lines: Iterable[tuple[int | None, bytes]]) -> None:
        """Add text. A line that comes with its snapshot's id can be withdrawn."""
        self._ledger.executemany("INSERT INTO lines VALUES (NULL, ?, ?)", lines)

    def withdraw(self, snapshots: Iterable[int]) -> dict[int, bytes]:
        """Take back the lines of some snapshots, and return those that the present file had."""
        lines: dict[int, bytes] = {}
        for snapshot in snapshots:
            where, key = "FROM lines WHERE snapshot = ?", [snapshot]
            lines.update(self._ledger.execute(f"SELECT snapshot, text {where}", key))
            self._ledger.execute(f"DELETE {where}", key)
        if lines:
            self._ledger.set_note(_WITHDRAWN, True)
        return lines

    def flush(self) -> None:
        """Bring the file up to date. After an OSError nothing is lost, and the next call goes on."""
        last, size, inode = self._ledger.note(_WRITTEN)
        (newest,) = self._ledger.execute("SELECT coalesce(max(id), 0) FROM lines").fetchone()
        found = self.path.stat() if self.path.exists() else None
        if not found or (not found.st_size and found.st_ino != inode):  # It was moved away.
            if last:
                logging.info("%s has gone, so a new one starts here.", self.path)
                with self._ledger:
                    self._ledger.execute("DELETE FROM lines WHERE id <= ?", [last])
                    self._ledger.set_note(_WRITTEN, [0, 0, 0])
            size, inode = self._rewrite()
        elif found.st_size != size:
            self._keep_edits()
            size, inode = self._rewrite()
        elif self._ledger.note(_WITHDRAWN):
            size, inode = self._rewrite()
        elif newest > last:
            size, inode = self._append(last, size)
        else:
            return
        with self._ledger:
            self._ledger.set_note(_WRITTEN, [newest, size, inode])
            self._ledger.set_note(_WITHDRAWN, False)

    def _lines(self, after: int = 0) -> Iterator[bytes]:
        found = self._ledger.execute("SELECT text FROM lines WHERE id > ? ORDER BY id", [after])
        return (text for (text,) in found)

    def _append(self, after: int, size: int) -> tuple[int, int]:
        with self.path.open("r+b") as file:
            file.seek(size)
            file.writelines(self._lines(after))
            file.flush()
            os.fsync(file.fileno())
            return file.tell(), os.fstat(file.fileno()).st_ino

    def _rewrite(self) -> tuple[int, int]:
        with files.replacing(self.path) as file:
            file.write(results.HEADER)
            file.writelines(self._lines())
            file.flush()
            os.fsync(file.fileno())
            return file.tell(), os.fstat(file.fileno()).st_ino

    def _keep_edits(self) -> None:
        """Keep a copy of the file if it holds anything but the start of our own lines."""
        content = self.path.read_bytes().removeprefix(codecs.BOM_UTF8)
        content = content.replace(b"\r\n", b"\n").replace(b"\r", b"\n").rstrip(b"\n\0")
        if not b"".join([results.HEADER, *self._lines()]).startswith(content):
            now = datetime.datetime.now()
            aside = self.path.with_stem(f"{self.path.stem}.edited-{now:%Y%m%d-%H%M%S-%f}")
            self.path.open("r+b").close()  # While it is locked, one copy per try would pile up.
            files.write_bytes(aside, self.path.read_bytes())
            logging.warning("%s was edited. That version is kept as %s.", self.path, aside.name)
