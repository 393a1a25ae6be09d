"""A made-up plant for trying the monitor: hourly files of noise that rises as a unit wears."""

import datetime
import io
import zlib
from pathlib import Path

import numpy as np

RATE_HZ, SAMPLES = 12_000, 512


def wear(hours: int) -> np.ndarray:
    """Return a level that is flat, and rises eightfold over the last quarter."""
    return 1 + 7 * np.clip((np.arange(hours) / hours - 0.75) / 0.25, 0, 1) ** 2


def ending_now(hours: int) -> datetime.datetime:
    """Return the start of a record of so many hours whose last file is fresh."""
    now = datetime.datetime.now().replace(minute=0, second=0, microsecond=0)
    return now - datetime.timedelta(hours=hours - 1)


def stem(start: datetime.datetime, hour: float) -> str:
    return f"{start + datetime.timedelta(hours=hour):%Y-%m-%d_%H-%M-%S}"


def content(unit: str, hour: float, level: float = 1.0, **stated: object) -> bytes:
    """Return a snapshot file, which is the same whenever it is asked for."""
    rng = np.random.default_rng([zlib.crc32(unit.encode()), round(60 * hour) % 2**32])
    signal = (level * rng.standard_normal((SAMPLES, 2))).astype(np.float32)
    file = io.BytesIO()
    np.savez(file, data=signal, **{"fs": RATE_HZ} | stated)  # type: ignore[arg-type]
    return file.getvalue()


def write(folder: Path, start: datetime.datetime, hour: float, level: float = 1.0) -> Path:
    folder.mkdir(parents=True, exist_ok=True)
    path = folder / f"{stem(start, hour)}.npz"
    path.write_bytes(content(folder.name, hour, level))
    return path
