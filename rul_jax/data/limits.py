"""Sizes past which input is refused. docs/files.md lists them."""

import zipfile
from pathlib import Path

from rul_jax.errors import InputError

FILE_BYTES = 512 * 2**20
SAMPLES = 2**24
MIN_SAMPLES = 64
CHANNELS = 64
VALUES = 2**26  # Samples times channels of one snapshot.
UNITS = 10_000
SNAPSHOTS = 1_000_000
_SPARE_ROWS = 1000


def check(where: object, what: str, count: int, limit: int) -> None:
    if count > limit:
        raise InputError(f"{where}: {count:,} {what}, and the limit is {limit:,}.")


def check_table(columns: int, rows: int) -> None:
    """Refuse a file's table before it is parsed or copied. It may also hold times and blank lines."""
    check("The file", "columns", columns, 2 * CHANNELS)
    if rows > SAMPLES + _SPARE_ROWS:
        check("The file", "rows", rows, SAMPLES)
    if rows * columns > VALUES + SAMPLES:
        check("The file", "values", rows * columns, VALUES)


def check_archive(path: Path) -> None:
    with zipfile.ZipFile(path) as archive:
        size = sum(entry.file_size for entry in archive.infolist())
    check("The archive", "bytes when unpacked", size, FILE_BYTES)


def check_snapshot(where: object, channels: int, samples: int) -> None:
    check(where, "channels", channels, CHANNELS)
    check(where, "samples in a snapshot", samples, SAMPLES)
    check(where, "values in a snapshot", channels * samples, VALUES)
    if samples < MIN_SAMPLES:
        raise InputError(f"{where}: {samples} samples in a snapshot; {MIN_SAMPLES} are the least.")
