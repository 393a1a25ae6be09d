"""Losses for TensorBoard, written as they come."""

import contextlib
import math
import shutil
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

from rul_jax.system import leader_disk

_writers: dict[Path, Any] = {}


@contextlib.contextmanager
def writing(folder: Path | None) -> Iterator[Callable[[Sequence[float]], None]]:
    """Start the folder afresh, and yield a function that adds a row of a training curve."""
    if folder is None:
        yield lambda row: None
        return
    _open(folder)
    try:
        yield lambda row: _add(folder, *map(float, row))
    finally:
        _close(folder)


@leader_disk.there
def _open(folder: Path) -> None:
    # Unlike the SummaryWriter, this has no thread, which a full disk would kill unseen.
    from tensorboardX.event_file_writer import EventsWriter

    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    _writers[folder] = EventsWriter(str(folder.resolve() / "events"))


@leader_disk.there
def _add(folder: Path, step: float, *losses: float) -> None:
    from tensorboardX.proto.event_pb2 import Event
    from tensorboardX.proto.summary_pb2 import Summary

    for name, loss in zip(("loss/training", "loss/validation"), losses, strict=True):
        if math.isfinite(loss):
            summary = Summary(value=[Summary.Value(tag=name, simple_value=loss)])
            event = Event(wall_time=time.time(), step=int(step), summary=summary)
            _writers[folder].write_event(event)
    _writers[folder].flush()


@leader_disk.there
def _close(folder: Path) -> None:
    _writers.pop(folder).close()
