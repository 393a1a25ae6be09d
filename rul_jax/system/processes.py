"""Training over several processes.

Every process runs the same program. They share each batch, or work alone on their own items for a
while. The first is the leader. With one process nothing here imports JAX or NumPy.
"""

import atexit
import collections
import contextlib
import os
import re
import sys
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from typing import Any, NamedTuple, TypeVar

from rul_jax.errors import InputError, OtherProcessStoppedError, TrainingError
from rul_jax.system import leader_disk, messages
from rul_jax.system.messages import Place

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


_alone = threading.Event()


def count() -> int:
    """Return how many processes share the present work."""
    return 1 if _alone.is_set() else Place.count


def is_leader() -> bool:
    """Whether this process is the one to save the present work."""
    return _alone.is_set() or Place.index == 0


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
        from_each(lambda _: None)
    except BaseException as error:
        if not _is_common(error):
            messages.say_farewell()
            atexit.register(_leave_alone)
        if "gloo" in str(error).lower():
            raise OtherProcessStoppedError from error
        raise
    jax.distributed.shutdown()


def _is_common(error: BaseException) -> bool:
    """Whether all processes get this error, and so can leave together."""
    is_passed_on = isinstance(error, InputError | TrainingError)
    return is_passed_on and not isinstance(error, OtherProcessStoppedError)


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
    Place.index, Place.count = jax.process_index(), jax.process_count()
    if len(set(collections.Counter(d.process_index for d in jax.devices()).values())) > 1:
        raise InputError("Every process needs the same number of devices.")
    # The first exchange opens connections and will not wait long, so it comes now.
    total = jax.pmap(lambda x: jax.lax.psum(x, "devices"), "devices")
    total(np.zeros(jax.local_device_count())).block_until_ready()


def _leave_alone() -> None:
    """Skip JAX's own exit, which would wait for the others while they wait for this process."""
    sys.stdout.flush()
    time.sleep(1)  # JAX ends the others with the leader, so let them say why first.
    os._exit(1)


def _fault(error: BaseException) -> dict[str, Any]:
    if not _is_common(error):
        return {"fault": "stopped"}
    return {"fault": "input" if isinstance(error, InputError) else "training", "text": str(error)}


def _report_of(process: int) -> dict[str, Any]:
    try:
        return leader_disk.serve(process)
    except BaseException as error:
        messages.say_farewell()
        return _fault(error)


def from_each(compute: Callable[[int], T]) -> list[T]:
    """Let each process work alone on `compute` of its number, and give all the results to all.

    A result is what `messages.send` takes. A fault in one process stops all, once they have saved.
    """
    if count() == 1:
        return [compute(0)]
    others, failure = range(1, Place.count if Place.index == 0 else 0), None
    with ThreadPoolExecutor(Place.count) as pool:
        awaited = [pool.submit(_report_of, process) for process in others]
        try:
            _alone.set()
            own = {"value": compute(Place.index)}
            wait(awaited)
        except BaseException as error:
            messages.ask_all_to_stop()
            own, failure = _fault(error), error
        finally:
            _alone.clear()
    if Place.index:
        messages.send(0, own)
    reports: Any = messages.receive(0) if Place.index else [own, *(f.result() for f in awaited)]
    for process in others:
        messages.send(process, reports)
    if failure and not isinstance(failure, InputError | TrainingError):
        raise failure
    for process, report in enumerate(reports):
        if "text" in report:
            kind = InputError if report["fault"] == "input" else TrainingError
            raise kind(f"In process {process}: {report['text']}")
    if any("fault" in report for report in reports):
        raise OtherProcessStoppedError
    return [report["value"] for report in reports]


def from_leader(compute: Callable[[], T]) -> T:
    """Run `compute` in the leader and return its result everywhere."""
    results: list[Any] = from_each(lambda process: None if process else compute())
    return results[0]


def alike(what: str, compute: Callable[[], T], identify: Callable[[T], str]) -> T:
    """Run `compute` in every process. All raise an InputError if one does, or if the results differ."""
    if count() == 1:
        return compute()
    own: list[T] = []

    def identity(_: int) -> str:
        own.append(compute())
        return identify(own[0])

    identities = from_each(identity)
    for process, found in enumerate(identities):
        if found != identities[0]:
            raise InputError(f"Processes 0 and {process} differ in {what}.")
    return own[0]
