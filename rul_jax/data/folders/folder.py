"""Reading a folder of snapshot files into a unit, for any file format."""

import collections
import warnings
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from ml_collections import ConfigDict
from tqdm import tqdm

from rul_jax.config import split_names
from rul_jax.data import cache, limits
from rul_jax.data.formats.snapshot import BadFileError, Snapshot, common_layout, conform
from rul_jax.data.unit import Finding, Layout, Unit
from rul_jax.errors import InputError
from rul_jax.system import cores, files

_BATCH_VALUES = 2**19
_VALUES_IN_READING = 2**22
_PROBES = 24

Reading = Snapshot | BadFileError


class Listing(NamedTuple):
    """A unit's snapshot files in order."""

    paths: list[Path]
    clock_s: np.ndarray  # NaN where a file's time is unknown.
    findings: tuple[Finding, ...] = ()


class Format(NamedTuple):
    """How one kind of folder is listed and read, given the `data` settings."""

    name: str
    list_files: Callable[[Path, ConfigDict], Listing]
    read: Callable[[Sequence[Path], ConfigDict], list[Reading]]
    wall_clock: bool


def attempt(read: Callable[[Path], Snapshot], path: Path) -> Reading:
    try:
        return read(path)
    except BadFileError as error:
        return error
    except (InputError, OSError) as error:
        return BadFileError(str(error).rstrip("."))


def data_root(data: ConfigDict) -> Path:
    if not data.root:
        raise InputError("Name the data's folder with --config.data.root=FOLDER.")
    root = files.user_path(data.root)
    if not root.is_dir():
        raise InputError(f"data.root is not a folder: {root.absolute()}")
    return root.resolve()


def probe_layout(listings: Sequence[Listing], form: Format, data: ConfigDict) -> Layout:
    """Find a fleet's layout from files spread over it."""
    paths = [path for listing in listings for path in listing.paths]
    picked = [paths[i] for i in np.unique(np.linspace(0, len(paths) - 1, _PROBES).astype(int))]
    largest = max(path.stat().st_size for path in picked)  # It has fewer values than bytes.
    probes, faults = [], []
    for path, reading in zip(picked, _read_ahead(picked, form, data, largest + 1), strict=True):
        if isinstance(reading, Snapshot):  # Only its shape is kept: the files may be large.
            probes.append(reading._replace(signal=np.broadcast_to(0, reading.signal.shape)))
        else:
            faults.append(f"Cannot read {path}: {reading}.")
    if not probes:
        raise InputError(faults[0])
    return common_layout(probes, split_names(data.channels), data.sample_rate_hz)


def _read_ahead(
    paths: Sequence[Path], form: Format, data: ConfigDict, file_values: int
) -> Iterator[Reading]:
    """Read batches of files on several cores while the caller handles the earlier ones."""
    size = max(1, _BATCH_VALUES // file_values)
    threads = max(1, min(cores.count(), _VALUES_IN_READING // (size * file_values)))
    pending: collections.deque[Future[list[Reading]]] = collections.deque()
    # Warning filters are global, so this also undoes what the threads do to them.
    with warnings.catch_warnings(action="ignore"), ThreadPoolExecutor(threads) as pool:
        for start in range(0, len(paths), size):
            pending.append(pool.submit(form.read, paths[start : start + size], data))
            if len(pending) > threads:
                yield from pending.popleft().result()
        while pending:
            yield from pending.popleft().result()


def read_rows(
    paths: Sequence[Path], form: Format, layout: Layout, data: ConfigDict
) -> Iterator[tuple[np.ndarray, dict[str, Any]]]:
    """Yield each file's signal and a note. A bad file gives zeros, and its fault in the note."""
    shape = (len(layout.channels), layout.samples)
    for reading in _read_ahead(paths, form, data, shape[0] * shape[1]):
        try:
            if isinstance(reading, BadFileError):
                raise reading
            signal = conform(reading, layout, data.sample_rate_hz, bool(data.channels))
            yield signal, {"recorded": reading.recorded}
        except BadFileError as error:
            yield np.zeros(shape, np.float32), {"kind": error.kind, "message": str(error)}


def read_unit(
    folder: Path, listing: Listing, form: Format, layout: Layout, data: ConfigDict,
    start_age_h: float = 0.0, **facts: Any,
) -> tuple[Unit, list[str]]:  # fmt: skip
    """Return a unit, through the cache, and the time of recording that each of its files holds."""
    paths = listing.paths
    limits.check(folder, "snapshots", len(paths), limits.SNAPSHOTS)

    def rows() -> cache.Rows:
        read = read_rows(paths, form, layout, data)
        yield from tqdm(read, f"reading {folder.name}", len(paths), leave=False, disable=None)

    signals, notes = cache.cached(
        [form.name, str(folder.resolve()), layout, data.sample_rate_hz, data.channels],
        cache.signature(paths),
        (len(paths), len(layout.channels), layout.samples),
        rows,
    )
    age_h = start_age_h + (listing.clock_s - origin_s(listing)) / 3600
    unit = assemble(listing, signals, notes, form, layout, age_h, **facts)
    return unit, [note.get("recorded", "") for note in notes]


def assemble(
    listing: Listing, signals: np.ndarray, notes: Sequence[dict[str, Any]], form: Format,
    layout: Layout, age_h: np.ndarray, **facts: Any,
) -> Unit:  # fmt: skip
    """Make a unit of what `read_rows` gave."""
    names = tuple(path.name for path in listing.paths)
    faults = [
        Finding(n["kind"], name, n["message"], left_out=True)
        for name, n in zip(names, notes, strict=True)
        if "kind" in n
    ]
    return Unit(
        signals=signals,
        age_h=age_h,
        sample_rate_hz=layout.sample_rate_hz,
        channels=layout.channels,
        files=names,
        wall_clock=form.wall_clock,
        findings=(*listing.findings, *faults),
        **facts,
    )


def origin_s(listing: Listing) -> float:
    """Return the first time that is known."""
    return next((time_s for time_s in listing.clock_s if np.isfinite(time_s)), np.nan)
