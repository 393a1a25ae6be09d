"""Losses for TensorBoard, written as they come."""

import contextlib
import math
import shutil
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path


@contextlib.contextmanager
def writing(folder: Path | None) -> Iterator[Callable[[Sequence[float]], None]]:
    """Start the folder afresh, and yield a function that adds a row of a training curve."""
    if folder is None:
        yield lambda row: None
        return
    # Unlike the SummaryWriter, this has no thread, which a full disk would kill unseen.
    from tensorboardX.event_file_writer import EventsWriter
    from tensorboardX.proto.event_pb2 import Event
    from tensorboardX.summary import scalar

    def add(row: Sequence[float]) -> None:
        step, *losses = row
        for name, loss in zip(("loss/training", "loss/validation"), losses, strict=True):
            if math.isfinite(loss):
                summary = scalar(name, float(loss))
                writer.write_event(Event(wall_time=time.time(), step=int(step), summary=summary))
        writer.flush()

    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    with contextlib.closing(EventsWriter(str(folder.resolve() / "events"))) as writer:
        yield add
