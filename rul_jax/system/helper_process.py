"""Calling functions in a child process, whose JAX knows nothing of a cluster or a GPU."""

import contextlib
import functools
import multiprocessing
import os
import signal
from collections.abc import Callable
from multiprocessing.connection import Connection
from typing import Any


def _attempt(function: Callable[..., Any], arguments: Any) -> tuple[Any, Exception | None]:
    try:
        return function(*arguments), None
    except Exception as error:
        return None, error


def _serve(pipe: Connection) -> None:
    os.environ["JAX_PLATFORMS"] = "cpu"
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The parent may still want to save.
    # Unlike a pool's worker, this one ends when its parent is killed.
    with contextlib.suppress(EOFError, ConnectionError):
        while True:
            function, arguments = pipe.recv()
            pipe.send(_attempt(function, arguments))


@functools.cache
def _pipe() -> Connection:
    ours, theirs = multiprocessing.Pipe()
    multiprocessing.get_context("spawn").Process(target=_serve, args=(theirs,), daemon=True).start()
    theirs.close()
    return ours


def call(function: Callable[..., Any], *arguments: Any) -> Any:
    """Return the function's result, or raise its error."""
    _pipe().send((function, arguments))
    try:
        result, error = _pipe().recv()
    except EOFError:
        raise ChildProcessError("The process that handles checkpoints has stopped.") from None
    if error:
        raise error
    return result
