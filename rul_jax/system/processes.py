"""Training over several processes.

Every process runs the same program, and they share each batch. The first, the leader, alone reads
and writes the run folder. With one process nothing here imports JAX or NumPy.
"""

import atexit
import collections
import contextlib
import os
import re
import sys
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple, TypeVar

from rul_jax.errors import InputError, TrainingError

SCHEDULERS = ("slurm", "ompi")
_OWN_ADDRESS = re.compile(r"(localhost|[\d.]+|\[[\da-f:]+\]):\d+", re.IGNORECASE)

T = TypeVar("T")


class Cluster(NamedTuple):
    """How the processes find each other. A scheduler's environment gives what is None."""

    scheduler: str | None = None
    coordinator: str | None = None  # The leader's HOST:PORT.
    processes: int | None = None
    process_id: int | None = None

    def check(self) -> None:
        if any(value is not None for value in self) and not self.scheduler and None in self[1:]:
            raise InputError("Give --scheduler, or --coordinator, --processes and --process_id.")
        port = re.fullmatch(r".+:(\d{1,5})", self.coordinator or "host:1")
        if not (port and 0 < int(port[1]) < 2**16):
            raise InputError(f"--coordinator must be HOST:PORT, not {self.coordinator!r}.")
        if self.processes is not None and not 0 <= (self.process_id or 0) < self.processes:
            raise InputError("--process_id counts from 0 and must be below --processes.")


class _Place:
    """This process's place among the others."""

    index, count = 0, 1


def count() -> int:
    return _Place.count


def is_leader() -> bool:
    return _Place.index == 0


@contextlib.contextmanager
def joined(cluster: Cluster) -> Iterator[None]:
    """Connect to the other processes, if there are any. Enter before any JAX operation."""
    if cluster == Cluster():
        yield
        return
    import jax

    _connect(cluster)
    try:
        yield
        _receive(0, lambda: None)
    except (InputError, TrainingError):  # All processes have these, and can leave together.
        raise
    except BaseException as error:
        atexit.register(_leave_alone)
        if "gloo" in str(error).lower():
            raise TrainingError("Another process of this run has stopped.") from error
        raise
    jax.distributed.shutdown()


def _connect(cluster: Cluster) -> None:
    import jax
    import numpy as np

    jax.config.update("jax_enable_preemption_service", False)  # It would swallow SIGTERM.
    try:
        jax.distributed.initialize(
            *cluster[1:],
            cluster_detection_method=cluster.scheduler or "deactivate",
            # A host's name may resolve to loopback on that host, so only an address narrows this.
            coordinator_bind_address=(
                cluster.coordinator if _OWN_ADDRESS.fullmatch(cluster.coordinator or "") else None
            ),
        )
    except ValueError as error:
        raise InputError(f"This is not a task started by {cluster.scheduler}: {error}") from None
    except RuntimeError as error:
        raise InputError(f"Cannot start the processes' coordinator: {error}") from None
    _Place.index, _Place.count = jax.process_index(), jax.process_count()
    if len(set(collections.Counter(d.process_index for d in jax.devices()).values())) > 1:
        raise InputError("Every process needs the same number of devices.")
    # The first exchange of each kind opens connections and will not wait long, so both come now.
    _receive(0, lambda: None)
    total = jax.pmap(lambda x: jax.lax.psum(x, "devices"), "devices")
    total(np.zeros(jax.local_device_count())).block_until_ready()


def _leave_alone() -> None:
    """Skip JAX's own exit, which would wait for the others while they wait for this process."""
    sys.stdout.flush()
    os._exit(1)


def _receive(source: int, compute: Callable[[], T]) -> T:
    """Run `compute` in one process. Give all its result, or its InputError."""
    import numpy as np
    from flax import serialization
    from jax.experimental.multihost_utils import broadcast_one_to_all

    is_source, content = _Place.index == source, b""
    if is_source:
        try:
            content = serialization.msgpack_serialize({"value": compute()})
        except InputError as error:
            content = serialization.msgpack_serialize({"error": str(error)})
    size = int(broadcast_one_to_all(np.uint32(len(content)), is_source))
    # Each length compiles once, so there are few of them.
    padded = np.frombuffer(content.ljust(2 ** max(size.bit_length(), 12), b"\0"), np.uint32)
    received = broadcast_one_to_all(padded, is_source).tobytes()[:size]
    message: Any = serialization.msgpack_restore(received)
    if "error" in message:
        raise InputError(message["error"])
    return message["value"]


def from_leader(compute: Callable[[], T]) -> T:
    """Run `compute` in the leader and return its result everywhere: arrays, text or None, in dicts."""
    return compute() if _Place.count == 1 else _receive(0, compute)


def alike(what: str, compute: Callable[[], T], identify: Callable[[T], str]) -> T:
    """Run `compute` in every process. All raise an InputError if one does, or if the results differ."""
    if _Place.count == 1:
        return compute()
    try:
        result = compute()
        own = {"identity": identify(result)}
    except InputError as error:
        own = {"fault": str(error)}
    reports = [_receive(source, lambda: own) for source in range(_Place.count)]
    for source, report in enumerate(reports):
        if "fault" in report:
            raise InputError(f"In process {source}: {report['fault']}")
        if report != reports[0]:
            raise InputError(f"Processes 0 and {source} differ in {what}.")
    return result
