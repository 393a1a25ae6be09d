"""What the PHM2012 and XJTU-SY layouts share: `Bearing1_2` folders of numbered files."""

import os
import re
from pathlib import Path

import numpy as np
from ml_collections import ConfigDict

from rul_jax.data import folder
from rul_jax.data.unit import Finding, select
from rul_jax.errors import InputError

_BEARING = re.compile(r"bearing ?(\d)_(\d+)", re.IGNORECASE)


def condition_number(name: str) -> str:
    match = _BEARING.fullmatch(name)
    return match[1] if match else ""


def bearing_folders(data: ConfigDict, form: folder.Format) -> list[tuple[str, Path]]:
    """Find the wanted bearings' folders at any depth under the root, sorted by name."""
    root, found = folder.data_root(data), []
    for parent, children, _ in os.walk(root, followlinks=True):
        path = Path(parent)
        if match := _BEARING.fullmatch(path.name):
            children.clear()
            if form.list_files(path, data).paths:
                found.append((f"Bearing{match[1]}_{match[2]}", path))
        elif len(path.relative_to(root).parts) >= 4:
            children.clear()
    if not found:
        raise InputError(
            f"{root} holds no {form.name} bearings: no folder such as Bearing1_1 with its files."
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
