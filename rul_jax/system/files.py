"""Writing files so that a kill leaves either the old content or the new."""

import contextlib
import hashlib
import json
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, BinaryIO

import filelock
import platformdirs

from rul_jax.errors import InputError


def cache_folder() -> Path:
    """Return the user's cache: `RUL_JAX_CACHE`, or the platform's usual place."""
    return Path(os.environ.get("RUL_JAX_CACHE") or platformdirs.user_cache_dir("rul-jax"))


def user_path(text: str) -> Path:
    """Expand `~`. Unlike pathlib's method, this leaves an unknown user's name as it is."""
    return Path(os.path.expanduser(text))


def printable(text: str) -> str:
    """Spell out control characters and bytes that are not UTF-8, which no table or terminal can hold."""
    if text.isprintable():
        return text
    text = text.encode(errors="surrogateescape").decode(errors="backslashreplace")
    return re.sub(r"[\x00-\x1f\x7f-\x9f]", lambda match: f"\\x{ord(match[0]):02x}", text)


def digest(*values: Any) -> str:
    """Return a short, stable name for JSON values."""
    return hashlib.sha256(json.dumps(values, sort_keys=True).encode()).hexdigest()[:16]


def file_name(text: str) -> str:
    """Return text as a portable file name. Different texts give different names."""
    safe = re.sub(r"[^\w-]", "_", text, flags=re.ASCII)[:80]
    return safe if safe == text else f"{safe}-{digest(text)[:6]}"


@contextlib.contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """Yield a file that takes the place of `path` once the block has succeeded."""
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".{path.name}.partial")
    try:
        with scratch.open("wb") as file:
            yield file
        scratch.replace(path)
    except OSError as error:
        error.filename = error.filename or str(path)
        raise
    finally:
        scratch.unlink(missing_ok=True)


def write_bytes(path: Path, content: bytes) -> None:
    with replacing(path) as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())  # Or a power cut could leave the name on an empty file.


def first_bytes(path: Path, count: int) -> bytes:
    with path.open("rb") as file:
        return file.read(count)


@contextlib.contextmanager
def exclusive(what: Path) -> Iterator[None]:
    """Lock a file or folder, or refuse at once. The system releases the lock if the process dies."""
    lock_file = what / ".lock" if what.is_dir() else what.with_name(f".{what.name}.lock")
    try:
        held = filelock.FileLock(lock_file).acquire(blocking=False)
    except filelock.Timeout:
        raise InputError(f"Another process is using {what}.") from None
    with held:
        yield
