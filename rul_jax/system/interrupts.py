"""Making Ctrl-C and SIGTERM stop a command cleanly, wherever they strike."""

import contextlib
import signal
import sys
import threading
from collections.abc import Iterator
from typing import Any

_received = threading.Event()
_holding = threading.Event()


def install() -> None:
    """Turn both signals into KeyboardInterrupt. Call from the main thread."""
    _received.clear()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, _handle)
    sys.unraisablehook = _repeat_if_lost


def received() -> bool:
    """Whether a signal came. A library may turn the KeyboardInterrupt into an error of its own."""
    return _received.is_set()


def _handle(*_: Any) -> None:
    is_first = not _received.is_set()
    _received.set()
    if not (is_first and _holding.is_set()):
        raise KeyboardInterrupt


def _repeat_if_lost(unraisable: Any) -> None:
    """Python drops an exception raised during garbage collection, where JAX has a callback."""
    if isinstance(unraisable.exc_value, KeyboardInterrupt):
        _received.clear()
        threading.Timer(0.01, signal.raise_signal, [signal.SIGINT]).start()
    else:
        sys.__unraisablehook__(unraisable)


@contextlib.contextmanager
def held_back() -> Iterator[None]:
    """Let the block finish before a first signal takes effect. A second one acts at once."""
    came_before = received()
    _holding.set()
    try:
        yield
    finally:
        _holding.clear()
    if received() and not came_before:
        raise KeyboardInterrupt
