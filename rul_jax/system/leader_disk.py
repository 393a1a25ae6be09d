"""Only process 0 has the run folder. The others ask it to read and write there for them."""

import functools
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any, ParamSpec, TypeVar

from rul_jax.errors import InputError, OtherProcessStoppedError, TrainingError
from rul_jax.system import interrupts, messages

P = ParamSpec("P")
T = TypeVar("T")

_FUNCTIONS: dict[str, Callable[..., Any]] = {}
_ONE_REQUEST = threading.Lock()


class _Root:
    folder: Path | None = None


def open_to_others(folder: Path) -> None:
    """Name the run folder. Each process may have its own name for it, so paths travel relative to it."""
    _Root.folder = folder


def there(function: Callable[P, T]) -> Callable[P, T]:
    """Make process 0 run this function, whoever calls it. It takes paths and what `messages.send` does."""
    name = f"{function.__module__}.{function.__name__}"
    _FUNCTIONS[name] = function

    @functools.wraps(function)
    def call(*args: P.args, **kwargs: P.kwargs) -> T:
        if messages.Place.index == 0:
            return function(*args, **kwargs)
        assert not kwargs
        with _ONE_REQUEST, interrupts.held_back():
            messages.send(0, {"call": name, "arguments": list(map(_packed, args))})
            answer = messages.receive(0)
        if "value" not in answer:
            raise (InputError if answer["is_input"] else TrainingError)(answer["fault"])
        return answer["value"]

    return call


def _packed(argument: Any) -> dict[str, Any]:
    if isinstance(argument, Path) and _Root.folder:
        return {"path": argument.relative_to(_Root.folder).as_posix()}
    return {"value": argument}


def _unpacked(argument: dict[str, Any]) -> Any:
    if "value" in argument:
        return argument["value"]
    path = Path(argument["path"])
    if _Root.folder is None or path.anchor or ".." in path.parts:
        raise InputError(f"{path} is not within the run folder.")
    return _Root.folder / path


def serve(process: int) -> Any:
    """Answer that process's requests, and return its first message that is none."""
    while "call" in (message := messages.receive(process)):
        try:
            answer = {"value": _FUNCTIONS[message["call"]](*map(_unpacked, message["arguments"]))}
        except (InputError, OSError) as error:
            answer = {"fault": str(error), "is_input": isinstance(error, InputError)}
        except KeyboardInterrupt:  # A signal came while the function held it back.
            answer = {"fault": str(OtherProcessStoppedError()), "is_input": False}
        messages.send(process, answer)
    return message
