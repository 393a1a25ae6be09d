"""What the PHM2012 and XJTU-SY layouts share: `Bearing1_2` folders of numbered files."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from ml_collections import ConfigDict

from rul_jax.data.folders import folder
from rul_jax.data.unit import Finding, select
from rul_jax.errors import InputError

_BEARING = re.compile(r"bearing ?(\d)_(\d+)", re.IGNORECASE)


def condition_number(name: str) -> str:
    match = _BEARING.fullmatch(name)
    return match[1] if match else ""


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


def numbered_files(path: Path, pattern: re.Pattern[str], period_s: float) -> folder.Listing:
    """List the files whose names hold a number that counts periods."""
    matches = filter(None, map(pattern.fullmatch, os.listdir(path)))
    names = dict(sorted((int(match[1]), match[0]) for match in matches))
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
    return folder.Listing(
        [path / name for name in names.values()], np.array(numbers, float) * period_s, gaps
    )
