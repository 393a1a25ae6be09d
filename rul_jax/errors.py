"""The faults that end a command with one message and no traceback."""

import difflib
from collections.abc import Iterable


class InputError(ValueError):
    """A fault in the user's config, files or arguments. The message names the cause."""


class TrainingError(RuntimeError):
    """Training cannot go on."""


class OtherProcessStoppedError(TrainingError):
    def __init__(self) -> None:
        super().__init__("Another process of this run has stopped.")


def unknown_name(what: str, name: str, known: Iterable[str]) -> InputError:
    """Return the error for a name that is not among the known ones, with the nearest match."""
    names = list(known)
    close = difflib.get_close_matches(name, names, n=1)
    hint = f" Did you mean {close[0]!r}?" if close else ""
    return InputError(f"Unknown {what} {name!r}.{hint} Choose from: {listing(names, 30)}.")


def listing(names: Iterable[object], most: int = 5) -> str:
    """Join names with commas, cutting a long list short."""
    texts = [str(name) for name in names]
    more = f" and {len(texts) - most} more" if len(texts) > most else ""
    return ", ".join(texts[:most]) + more
