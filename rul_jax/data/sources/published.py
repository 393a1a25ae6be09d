"""What the PHM2012 and XJTU-SY layouts share: `Bearing1_2` folders of numbered files."""

import os
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np
import polars as pl
from ml_collections import ConfigDict

from rul_jax.data.folders import folder
from rul_jax.data.folders.listing import NO_HABITS, Habits, Lister, Listing, Reading
from rul_jax.data.folders.names import base, is_storage
from rul_jax.data.formats.reading import as_bad_file
from rul_jax.data.formats.resolver.choice import Wanted
from rul_jax.data.formats.snapshot import Snapshot, chosen_rows
from rul_jax.data.unit import Finding, Machine, select
from rul_jax.errors import InputError

_BEARING = re.compile(r"bearing ?(\d)_(\d+)", re.IGNORECASE)


def condition_number(name: str) -> str:
    match = _BEARING.fullmatch(name)
    return match[1] if match else ""


def machine(name: str, speeds_rpm: Mapping[str, float], bearing: str) -> Machine:
    """A bearing's name gives its condition, and that its speed."""
    speed_rpm = speeds_rpm.get(condition_number(name))
    return Machine(speed_rpm, bearing) if speed_rpm else Machine()


def _bearings(path: Path, depth: int = 4) -> Iterator[tuple[str, Path]]:
    if match := _BEARING.fullmatch(path.name):
        yield f"Bearing{match[1]}_{match[2]}", path
    elif depth:
        _, children, _ = next(os.walk(path), (path, [], []))
        for child in children:
            yield from _bearings(path / child, depth - 1)


def _holds(path: Path, file_name: re.Pattern[str]) -> bool:
    with os.scandir(path) as entries:
        return any(file_name.fullmatch(entry.name) for entry in entries)


def bearing_folders(data: ConfigDict, file_name: re.Pattern[str]) -> list[tuple[str, Path]]:
    """Find the wanted bearings' folders up to four levels under the root, sorted by name."""
    root = folder.data_root(data)
    found = [(name, path) for name, path in _bearings(root) if _holds(path, file_name)]
    if not found:
        raise InputError(
            f"{root} holds no {data.name} bearings: no folder such as Bearing1_1 with its files."
        )
    names = select(sorted(name for name, _ in found), data.units)
    return sorted(entry for entry in found if entry[0] in names)


def numbered_files(pattern: re.Pattern[str], period_s: float) -> Lister:
    """Return what lists the files whose names hold a number that counts periods."""

    def list_files(
        path: Path, data: ConfigDict, names: Sequence[str] | None = None, habits: Habits = NO_HABITS
    ) -> Listing:
        if names is None:
            stores = (e.name for e in os.scandir(path) if e.is_dir() and is_storage(e.name))
            names = [f"{sub}/{name}" for sub in stores for name in os.listdir(path / sub)]
            names += os.listdir(path)
        matches = ((pattern.fullmatch(base(name)), name) for name in names)
        numbered = {int(match[1]): name for match, name in matches if match}
        return _numbered(path, dict(sorted(numbered.items())), period_s)

    return list_files


def _numbered(path: Path, names: dict[int, str], period_s: float) -> Listing:
    numbers = list(names)
    gaps = tuple(
        Finding(
            "gap",
            names[after],
            f"{after - before - 1} files are missing before it, counted as running time",
        )
        for before, after in zip(numbers, numbers[1:], strict=False)
        if after - before > 1
    )
    paths = [path / name for name in names.values()]
    return Listing(paths, np.array(numbers, float) * period_s, gaps, Habits("number"))


def reader(
    read_regular: Callable[[Sequence[Path]], list[Reading]], read_any: Callable[[Path], Snapshot]
) -> Callable[[Listing, ConfigDict, Wanted], list[Reading]]:
    """Return what reads files in batches. A batch that holds an irregular file is halved."""

    def read_batch(paths: Sequence[Path]) -> list[Reading]:
        try:
            return read_regular(paths)
        except (pl.exceptions.PolarsError, ValueError, OSError):
            half = len(paths) // 2
            return (
                read_batch(paths[:half]) + read_batch(paths[half:])
                if half
                else [_attempt(read_any, paths[0])]
            )

    def read(listing: Listing, data: ConfigDict, wanted: Wanted) -> list[Reading]:
        readings = read_batch(listing.paths)
        if wanted.channels or not wanted.choices:  # Once there is a layout, its channels choose.
            return readings
        return [
            _with_channels(r, wanted.choices) if isinstance(r, Snapshot) else r for r in readings
        ]

    return read


def _attempt(read: Callable[[Path], Snapshot], path: Path) -> Reading:
    try:
        return read(path)
    except (InputError, OSError) as error:
        return as_bad_file(error)


def _with_channels(snapshot: Snapshot, choices: Sequence[str]) -> Snapshot:
    rows = list(chosen_rows(snapshot.names, choices))
    return snapshot._replace(
        signal=snapshot.signal[rows],
        channels=tuple(snapshot.names[row] for row in rows),
        measures=tuple(snapshot.measures[row] for row in rows),
    )
