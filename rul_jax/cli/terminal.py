"""What the terminal shows: our messages, and no traceback for a fault that has a plain cause."""

import errno
import io
import logging as python_logging
import re
import sys
import warnings
from pathlib import Path

from absl import logging

from rul_jax.errors import InputError, TrainingError
from rul_jax.system import interrupts

_BAD_PATH = (
    errno.EACCES, errno.EPERM, errno.EROFS, errno.ENOTDIR, errno.EISDIR, errno.EEXIST,
    errno.ENAMETOOLONG, errno.ELOOP,
)  # fmt: skip
_KEPT = "Finished stages are kept."
# They would move the cursor, retitle the window or turn the line around.
_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def _harmless(text: str) -> str:
    return _CONTROL.sub(lambda match: match[0].encode("unicode_escape").decode(), text)


def say(*lines: str) -> None:
    """Print a command's result."""
    print(_harmless("\n".join(lines)), flush=True)


def tell(*lines: str) -> None:
    """Print what is not the result, on standard error."""
    print(_harmless("\n".join(lines)), file=sys.stderr, flush=True)


class _Formatter(python_logging.Formatter):
    def format(self, record: python_logging.LogRecord) -> str:
        return _harmless(super().format(record))


def set_up() -> None:
    """Print our messages plainly, and keep the libraries' chatter out."""
    handler, package = python_logging.StreamHandler(), str(Path(__file__).parents[1])
    handler.addFilter(lambda record: record.pathname.startswith(package) or logging.level_debug())
    handler.setFormatter(_Formatter())
    logger = logging.get_absl_logger()
    logger.handlers, logger.propagate = [handler], False
    logging.set_verbosity(logging.INFO)
    if isinstance(sys.stdout, io.TextIOWrapper):  # A name may not fit the terminal's encoding.
        sys.stdout.reconfigure(errors="backslashreplace")
    # JAX then compiles the program again.
    warnings.filterwarnings("ignore", "Error (reading|writing) persistent compilation cache")
    # It would list every array of a damaged checkpoint.
    python_logging.getLogger("asyncio").disabled = True


def explain(error: BaseException) -> tuple[int, str] | None:
    """Return the exit status and the message for a fault, or None if it is a bug."""
    if isinstance(error, KeyboardInterrupt) or interrupts.received():
        return 1, "Stopped. The same command goes on from here."
    if isinstance(error, InputError):
        return 2, f"Error: {error}"
    if isinstance(error, BrokenPipeError):
        return 1, ""
    if isinstance(error, OSError):
        cause = f"{error.strerror}: {error.filename}" if error.filename else str(error)
        return (
            (2, f"Error: {cause}") if error.errno in _BAD_PATH else (1, f"Error: {cause}\n{_KEPT}")
        )
    if isinstance(error, TrainingError):
        return 1, f"Error: {error}\n{_KEPT}"
    if isinstance(error, MemoryError) or "out of memory" in str(error).lower():
        return 1, f"Error: out of memory. A smaller batch_size or network needs less.\n{_KEPT}"
    return None
