"""Reading a file with its format's reader, and saying why that failed."""

import errno
import importlib
import warnings
from pathlib import Path

import polars as pl

from rul_jax.data.formats import READERS, extension, unknown_format
from rul_jax.data.formats.resolver.capture import Capture, resolve
from rul_jax.data.formats.snapshot import BadFileError
from rul_jax.data.text import tables
from rul_jax.errors import InputError


def read_captures(path: Path, snapshot_per: str = "auto") -> list[Capture]:
    """Read a file by its extension, or raise BadFileError with the cause."""
    suffix = extension(path.name)
    if suffix not in READERS:
        raise BadFileError(unknown_format(suffix))
    reader = importlib.import_module(f"{__package__}.{READERS[suffix]}")
    try:
        # Libraries report a locked file as a damaged one, so it is opened here first.
        with path.open("rb"), warnings.catch_warnings(action="ignore"):
            tables.check_size(path)
            return resolve(reader.read(path), snapshot_per)
    except MemoryError:
        raise
    # Each library has its own errors for a damaged file.
    except (Exception, pl.exceptions.PanicException) as error:
        raise as_bad_file(error) from None


def as_bad_file(error: BaseException) -> BadFileError:
    """Tell a file that the system withholds for now from one whose content is at fault."""
    if isinstance(error, BadFileError):
        return error
    if isinstance(error, InputError):  # A limit.
        return BadFileError(str(error).rstrip("."), "too_large")
    if isinstance(error, OSError) and error.errno not in (None, errno.EINVAL):
        return BadFileError(f"cannot be opened at present ({error.strerror})", "unavailable")
    detail = str(error).partition("\n")[0][:120]
    return BadFileError(f"damaged or cut off ({type(error).__name__}: {detail})")
