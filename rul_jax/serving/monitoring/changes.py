"""Hearing from the system which files have changed, so that no folder needs listing."""

import contextlib
import os
import threading
from collections.abc import Iterator
from pathlib import Path

from absl import logging
from watchdog import events
from watchdog.observers import Observer

_KINDS = [
    events.FileCreatedEvent, events.FileModifiedEvent, events.FileMovedEvent,
    events.DirCreatedEvent, events.DirMovedEvent, events.EventsLostEvent,
]  # fmt: skip


class Changes(events.FileSystemEventHandler):
    """The paths that are new or changed. A folder among them needs a full look."""

    def __init__(self, root: Path) -> None:
        self._root, self._lock = root, threading.Lock()
        self._paths: set[str | bytes] = set()

    def on_any_event(self, event: events.FileSystemEvent) -> None:
        is_lost = isinstance(event, events.EventsLostEvent)
        with self._lock:
            self._paths.add(str(self._root) if is_lost else event.dest_path or event.src_path)

    def take(self) -> list[Path]:
        with self._lock:
            paths, self._paths = self._paths, set()
        return [Path(os.fsdecode(path)) for path in paths]


@contextlib.contextmanager
def watching(root: Path) -> Iterator[Changes]:
    changes, observer = Changes(root), Observer()
    observer.start()
    try:
        try:
            observer.schedule(changes, str(root), recursive=True, event_filter=_KINDS)
        except OSError as error:  # As for a network share, which reports no changes at all.
            logging.warning("Cannot watch %s (%s), so changed folders are listed.", root, error)
        yield changes
    finally:
        observer.stop()
        observer.join()
