"""Finding the snapshots among whatever lies in a unit's folder, and their times."""

import collections
import functools
import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple, TypeVar

import natsort
import numpy as np
from ml_collections import ConfigDict

from rul_jax.data import formats, limits
from rul_jax.data.folders import folder
from rul_jax.data.formats.snapshot import BadFileError, Snapshot
from rul_jax.data.records import manifest
from rul_jax.data.text import timestamps
from rul_jax.data.unit import Finding
from rul_jax.errors import InputError

LOG_NAME = "log.csv"
_HIDDEN = (".", "~", "$", "__MACOSX")

T = TypeVar("T")


class _Glance(NamedTuple):
    shape: tuple[int, ...] | None  # None if the file holds no snapshot.
    recorded: str = ""
    is_too_large: bool = False


@functools.lru_cache(maxsize=2**17)
def _glance_at(path: Path, *version: int) -> _Glance:
    reading = folder.attempt(formats.read_snapshot, path)
    if isinstance(reading, Snapshot) and reading.signal.shape[1] >= limits.MIN_SAMPLES:
        return _Glance(reading.signal.shape, reading.recorded)
    return _Glance(None, "", isinstance(reading, BadFileError) and reading.kind == "too_large")


def _glance(path: Path) -> _Glance:
    status = path.stat()
    return _glance_at(path, status.st_size, status.st_mtime_ns)


def is_hidden(name: str) -> bool:
    return name.startswith(_HIDDEN)


def _family(name: str) -> str:
    """Files that one recorder named alike are a family."""
    return re.sub(r"\d+", "#", name.casefold())


def _few(items: Sequence[T]) -> Sequence[T]:
    return items[:: max(1, len(items) // 4)]


def _sort_out(path: Path) -> tuple[list[str], list[str]]:
    """Split a folder's files into snapshots and strays.

    A family counts if some file in it holds a snapshot like those of the largest family. So a
    damaged file keeps its place among its family, and `notes2.txt` does not take one.
    """
    with os.scandir(path) as entries:
        names = sorted(entry.name for entry in entries if entry.is_file())
    names = [name for name in names if not is_hidden(name) and name.lower() != LOG_NAME]
    limits.check(path, "files", len(names), limits.SNAPSHOTS)
    families = collections.defaultdict(list)
    for name in names:
        if formats.extension(name) in formats.READERS and name.lower() != manifest.NAME:
            families[_family(name)].append(name)
    largest_first = sorted(families, key=lambda family: -len(families[family]))
    shapes = {
        family: next(filter(None, (_glance(path / n).shape for n in _few(families[family]))), None)
        for family in largest_first
    }
    if usual := next(filter(None, shapes.values()), None):
        kept = [f for f, s in shapes.items() if s and s[0] == usual[0] and 2 * s[1] > usual[1]]
    else:  # Keep the likeliest family, so that the message can say why it is unreadable.
        kept = [
            family
            for family in largest_first
            if "#" in family
            and (len(families[family]) > 1 or _glance(path / families[family][0]).is_too_large)
        ][:1]
    snapshots = {name for family in kept for name in families[family]}
    strays = [name for name in names if name not in snapshots]
    return natsort.natsorted(snapshots, alg=natsort.ns.IGNORECASE), strays


def list_files(path: Path, data: ConfigDict) -> folder.Listing:
    """Order a folder's snapshots. Their times come from their names, `data.period_s` or their content."""
    names, strays = _sort_out(path)
    findings = [
        Finding("stray", name, "not a snapshot like the others; ignored") for name in strays
    ]
    stems = [
        name.removesuffix(Path(name).suffix) if formats.extension(name) else name for name in names
    ]
    clock_s = timestamps.parse_times(stems, data.date_order)
    # In `2024-03-01_0060` the number is a counter, and so it is in `2024-03-01_0059`.
    dated = {_family(name) for name, time_s in zip(names, clock_s, strict=True) if time_s > 0}
    has_counter = any(_family(names[i]) in dated for i in np.flatnonzero(np.isnan(clock_s)))
    if _tell_files_apart(clock_s) and not has_counter:
        undated = (names[i] for i in np.flatnonzero(np.isnan(clock_s)))
        findings += [Finding("stray", name, "no date in its name; ignored") for name in undated]
        order = np.argsort(clock_s, kind="stable")[: np.isfinite(clock_s).sum()]
    elif data.period_s:
        clock_s, order = data.period_s * np.arange(len(names)), np.arange(len(names))
        findings += _missing_numbers(names, stems)
    else:
        clock_s, order = _recorded_times([path / name for name in names], data.date_order)
    return folder.Listing([path / names[i] for i in order], clock_s[order], tuple(findings))


def _tell_files_apart(clock_s: np.ndarray) -> bool:
    """Whether most files have a time of their own, and not just a shared date."""
    return 2 * len(np.unique(clock_s[np.isfinite(clock_s)])) > len(clock_s)


def _missing_numbers(names: Sequence[str], stems: Sequence[str]) -> list[Finding]:
    steps = np.diff([float(re.findall(r"\d+", "0 " + stem)[-1]) for stem in stems])
    skips: list[int] = np.flatnonzero(steps > np.median(steps)).tolist() if len(steps) else []
    return [
        Finding("gap", names[i + 1], "file numbers are missing before it; counted as one period")
        for i in skips
    ]


def _recorded_times(paths: Sequence[Path], date_order: str) -> tuple[np.ndarray, np.ndarray]:
    # A few files show whether reading them all is of any use.
    is_dated = any(timestamps.has_date(_glance(path).recorded) for path in _few(paths))
    texts = [_glance(path).recorded if is_dated else "" for path in paths]
    clock_s = timestamps.parse_times(texts, date_order)
    # The last file may still be in writing.
    if paths and not (_tell_files_apart(clock_s) or _tell_files_apart(clock_s[:-1])):
        raise InputError(
            f"{paths[0].parent}: neither the names nor the content give each file's time of recording. "
            "Set --config.data.period_s to the seconds between files."
        )
    steps = np.diff(clock_s[np.isfinite(clock_s)])
    # Names set the order, so that one wrong clock cannot move its file, unless they are clearly random.
    names_are_random = len(steps) and np.mean(steps < 0) > 0.25
    order = np.argsort(clock_s, kind="stable") if names_are_random else np.arange(len(paths))
    return clock_s, order


def _read(paths: Sequence[Path], data: ConfigDict) -> list[folder.Reading]:
    return [folder.attempt(formats.read_snapshot, path) for path in paths]


FORMAT = folder.Format("custom", list_files, _read, wall_clock=True)


def unit_folders(root: Path, form: folder.Format, data: ConfigDict) -> dict[str, folder.Listing]:
    """List each folder under the root that holds snapshots."""
    paths = natsort.natsorted(
        (path for path in root.iterdir() if path.is_dir() and not is_hidden(path.name)), key=str
    )
    limits.check(root, "folders", len(paths), limits.UNITS)
    listings = {path.name: form.list_files(path, data) for path in paths}
    return {name: listing for name, listing in listings.items() if listing.paths}
