"""Running independent fits at the same time: dealt out to processes, and there to teams of devices.

Splitting a small batch over devices gains little, while folds need no exchange at all.
"""

import collections
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_EXCEPTION, Future, ThreadPoolExecutor, wait
from typing import Any, TypeVar

import jax
from threadpoolctl import threadpool_limits

from rul_jax.errors import OtherProcessStoppedError
from rul_jax.system import devices, messages, processes

T = TypeVar("T")
R = TypeVar("R")


class _Teams:
    """Teams of devices, handed out in the order of asking."""

    def __init__(self, teams: list[Sequence[Any]]) -> None:
        self.stopping = threading.Event()
        self._free, self._lock = teams, threading.Lock()
        self._waiting: collections.deque[Future] = collections.deque()

    def take(self) -> None:
        turn: Future = Future()
        with self._lock:
            if self._free:
                turn.set_result(self._free.pop())
            else:
                self._waiting.append(turn)
        devices.keep_to(turn.result())

    def give_back(self) -> None:
        team = devices.local()
        with self._lock:
            if self._waiting:
                self._waiting.popleft().set_result(team)
            else:
                self._free.append(team)


class _Worker(threading.local):
    teams: _Teams | None = None


_worker = _Worker()


def each(function: Callable[[T], R], items: Sequence[T], has_parts: bool = False) -> list[R]:
    """Return `function` of each item. If one fails or is interrupted, all save their progress and stop.

    A result must be what `messages.send` takes. Items too few for half of the processes are done by
    all together, which split the batches. So are those of so small a last round, if an item
    `has_parts` that can be dealt out in their turn; splitting alone seldom repays its compiling.
    """
    count = processes.count()
    last_round = len(items) % count
    is_together = 2 * last_round <= count and (has_parts or len(items) < count)
    dealt = items[: len(items) - last_round] if is_together else items
    shares = processes.from_each(lambda process: _in_threads(function, dealt[process::count]))
    results = [shares[i % count][i // count] for i in range(len(dealt))]
    return results + list(map(function, items[len(dealt) :]))


def _in_threads(function: Callable[[T], R], items: Sequence[T]) -> list[R]:
    """All teams have one size, so no result depends on which of them was free."""
    local = jax.local_devices()
    count = min(len(items), len(local))
    if count < 2 or _worker.teams:
        return list(map(function, items))
    size = len(local) // count
    # The items that would be left over for a last round take turns, so that no team idles.
    threads = count + len(items) % count
    if size == 1 and devices.on_cpu():
        # One CPU device runs several threads' programs at once, while each device would compile anew.
        teams = _Teams([local[:1]] * threads)
    else:
        teams = _Teams([local[start : start + size] for start in range(0, count * size, size)])

    def work(item: T) -> R:
        _worker.teams = teams
        teams.take()
        try:
            stop_if_asked()
            return function(item)
        finally:
            teams.give_back()

    # NumPy's own threads would spin on the cores that the other items need.
    with threadpool_limits(1, "blas"), ThreadPoolExecutor(threads) as pool:
        try:
            futures = [pool.submit(work, item) for item in items]
            for future in wait(futures, return_when=FIRST_EXCEPTION).done:
                future.result()
        finally:
            teams.stopping.set()
    return [future.result() for future in futures]


def take_turns() -> None:
    """Within `each`, let a waiting item have this one's devices, and wait for others. Call between stages."""
    if _worker.teams:
        _worker.teams.give_back()
        _worker.teams.take()
    stop_if_asked()


def stop_if_asked() -> None:
    """Raise if another item or process has stopped. No signal reaches a thread."""
    if _worker.teams and _worker.teams.stopping.is_set():
        raise KeyboardInterrupt
    if messages.is_asked_to_stop():
        raise OtherProcessStoppedError
