"""When to look at one folder or table, and keeping its trouble to itself."""

import math
import sqlite3
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import polars as pl
from absl import logging

from rul_jax.data.text import sheets
from rul_jax.errors import InputError
from rul_jax.serving.monitoring.arrivals import version
from rul_jax.serving.monitoring.folder_feed import FolderFeed
from rul_jax.serving.monitoring.shared import Shared
from rul_jax.serving.monitoring.table_feed import TableFeed
from rul_jax.serving.status import UnitStatus
from rul_jax.system import files, interrupts

FULL_LOOK_S = 60.0
_IDLE_FACTOR = 50  # Full looks take at most one part in so many of the time.
_LONGEST_RETRY_S = 60.0


class Follower:
    """After any error the feed is made afresh from the ledger, which holds only finished steps."""

    def __init__(
        self, shared: Shared, path: Path, make: Callable[[], FolderFeed | TableFeed]
    ) -> None:
        self._shared, self.path, self._make = shared, path, make
        self._feed = make()
        self._is_notified, self._is_due = False, True
        self._version: object = None
        self._full_look_s = -math.inf
        self._retry_s, self._review_s, self._failures = 0.0, 0.0, 0
        self._records: set[Path] = set()
        self.trouble = ""

    def notice(self, path: Path) -> None:
        """Take the system's word that a file or folder within has changed."""
        self._is_notified = self._is_due = True
        if isinstance(self._feed, TableFeed):
            return
        if path.is_dir():
            self.look_again()
        elif sheets.is_record(path.name):
            if path not in self._records:  # A log grows with each snapshot, and must list nothing.
                self._records.add(path)
                self._shared.records.look_again(self.path)
            self.wake()
        else:
            self._feed.arrivals.notice(path)

    def look_again(self) -> None:
        self.wake()
        self._full_look_s = -math.inf

    def wake(self) -> None:
        """The records have changed, which may end a trouble."""
        self._is_due, self._retry_s = True, 0.0
        if isinstance(self._feed, TableFeed):
            self._feed.has_new_records = True
            if any(each.trouble for each in self._feed.tracks):
                self._feed = self._make()

    def is_due(self) -> bool:
        now_s = time.monotonic()
        if now_s < self._retry_s:
            return False
        # A network share notifies of nothing, but its folders' times still change.
        if not self._is_notified or isinstance(self._feed, TableFeed):
            before, self._version = self._version, version(self.path)
            self._full_look_s = self._full_look_s if before == self._version else -math.inf
        return self._is_due or self._feed.is_busy or now_s > self._full_look_s

    def look(self, final: bool, neighbours: int) -> Iterator[pl.DataFrame]:
        self._is_due = False
        try:
            if (start_s := time.monotonic()) > self._full_look_s:
                if isinstance(self._feed, FolderFeed):
                    self._shared.records.look_again(self.path)
                    self._feed.arrivals.look_at_all()
                elif start_s > self._review_s:  # For records that no word came of.
                    self._feed.has_new_records, self._review_s = True, start_s + FULL_LOOK_S
                spent_s = (time.monotonic() - start_s) * neighbours
                self._full_look_s = start_s + max(FULL_LOOK_S, _IDLE_FACTOR * spent_s)
            yield from self._feed.look(final)
        except sqlite3.Error:
            raise
        except Exception as error:
            if interrupts.received():
                raise
            self._fail(error, final)
        else:
            if not (self._failures and self._feed.is_busy):
                self.trouble, self._failures = "", 0

    def _fail(self, error: Exception, final: bool) -> None:
        """A file may be caught half saved, so only a second failure counts as trouble."""
        is_foreseen = isinstance(error, InputError | OSError)
        text = str(error) if is_foreseen else f"an unexpected error, {error!r}"
        self._failures += 1
        if (final or self._failures > 1) and text != self.trouble:
            logging.warning("%s: %s", self.path.name, text, exc_info=not is_foreseen)
            self.trouble = files.printable(text)
        pause_s = self._shared.rest_s * 2 ** min(self._failures - 1, 20)
        self._retry_s = time.monotonic() + min(pause_s, _LONGEST_RETRY_S)
        self._feed, self._full_look_s = self._make(), -math.inf

    def statuses(self) -> list[UnitStatus]:
        """Return those of its units that have data or trouble."""
        found = [each.status() for each in self._feed.tracks]
        if self.trouble and not found:
            found = [UnitStatus(files.printable(self.path.parent.name))]
        found = [s._replace(trouble=(s.trouble or self.trouble).rstrip(".")) for s in found]
        return [each for each in found if each.past.snapshots or each.trouble]
