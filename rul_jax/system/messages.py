"""Messages between the processes of a run, through the key-value store of `jax.distributed`.

Those from one process to another arrive in order. Unlike a collective, they need no device, so a
process can answer while it trains. With one process nothing here imports JAX or NumPy.
"""

import collections
import contextlib
from collections.abc import Iterator
from typing import Any

from rul_jax.errors import OtherProcessStoppedError

_STOP, _FAREWELL = "rul-jax/stop", b"gone"
_WAIT_MS = 500  # Python takes a signal only between two waits.
_counts: collections.Counter[tuple[int, int]] = collections.Counter()  # By sender and receiver.


class Place:
    """This process's place among the others."""

    index, count = 0, 1


@contextlib.contextmanager
def _store() -> Iterator[Any]:
    import jax
    from jax._src import distributed  # JAX has no public way to its store. Orbax takes this one.

    try:
        yield distributed.global_state.client
    except jax.errors.JaxRuntimeError as error:
        raise OtherProcessStoppedError from error


def _key(sender: int, receiver: int) -> str:
    return f"rul-jax/{sender}-{receiver}-{_counts[sender, receiver]}"


def _put(receiver: int, content: bytes) -> None:
    with _store() as store:
        store.key_value_set_bytes(_key(Place.index, receiver), content)
    _counts[Place.index, receiver] += 1


def _get(key: str) -> bytes:
    import jax

    with _store() as store:
        while True:
            try:
                return store.blocking_key_value_get_bytes(key, _WAIT_MS)
            except jax.errors.JaxRuntimeError as error:
                if "DEADLINE_EXCEEDED" not in str(error):
                    raise


def send(receiver: int, message: Any) -> None:
    """Send arrays, numbers, text, bytes or None, in dicts and lists. Nothing in it can run."""
    from flax import serialization

    _put(receiver, serialization.msgpack_serialize({"message": message}))


def receive(sender: int) -> Any:
    """Wait for that process's next message."""
    from flax import serialization

    key = _key(sender, Place.index)
    if (content := _get(key)) == _FAREWELL:
        raise OtherProcessStoppedError
    _counts[sender, Place.index] += 1
    with _store() as store:
        store.key_value_delete(key)
    restored: Any = serialization.msgpack_restore(content)
    return restored["message"]


def ask_all_to_stop() -> None:
    with _store() as store:
        store.key_value_set(f"{_STOP}/{Place.index}", "now", allow_overwrite=True)


def is_asked_to_stop() -> bool:
    if Place.count == 1:
        return False
    with _store() as store:
        return bool(store.key_value_dir_get(_STOP))


def say_farewell() -> None:
    """Let no process wait for this one, which is leaving."""
    with contextlib.suppress(OtherProcessStoppedError):
        ask_all_to_stop()
        for receiver in set(range(Place.count)) - {Place.index}:
            _put(receiver, _FAREWELL)
