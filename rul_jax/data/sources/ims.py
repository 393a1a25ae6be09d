"""The IMS bearings (Center for Intelligent Maintenance Systems, University of Cincinnati).

Each test ran four bearings on one shaft, and each file holds all four.
"""

import dataclasses
import os
import re
from pathlib import Path

from ml_collections import ConfigDict

from rul_jax.data.folders import folder, user_files
from rul_jax.data.formats import measures
from rul_jax.data.unit import Layout, Machine, Unit, positions, select
from rul_jax.errors import InputError

_RATE_HZ, _SAMPLES, _BEARINGS = 20_000.0, 20_480, 4
_FILE = re.compile(r"\d{4}(\.\d\d){5}")
_FAILED = {1: (3, 4), 2: (1,), 3: (3,)}
# The month in which each test began. Folder names differ between copies: test 3 often lies in `4th_test/txt`.
_TESTS = {"2003.10": 1, "2003.11": 1, "2004.02": 2, "2004.03": 3, "2004.04": 3}

FORMAT = user_files.FORMAT


def machine(name: str) -> Machine:
    """All bearings are Rexnord ZA-2115 on one shaft. Their diameters are in inches."""
    return Machine(2000.0, "16,0.331,2.815,15.17")


def load(config: ConfigDict) -> list[Unit]:
    """Give each bearing one channel: in test 1, the first of its two."""
    data = ConfigDict(config.data.to_dict() | {"sample_rate_hz": _RATE_HZ})
    root, folders = folder.data_root(data), {}
    for parent, _, files in os.walk(root):
        first = min(filter(_FILE.fullmatch, files), default="")
        if first[:7] in _TESTS:
            folders[_TESTS[first[:7]]] = Path(parent)
    if not folders:
        raise InputError(
            f"{root} holds no IMS test: no folder of files named like 2004.02.12.10.32.39."
        )
    names = {
        (test, b): f"test{test}_bearing{b}"
        for test in sorted(folders)
        for b in range(1, _BEARINGS + 1)
    }
    stated = (measures.named(data.measure),) if data.measure else ()
    wanted, units = select(names.values(), data.units), []
    for test in sorted({test for (test, _), name in names.items() if name in wanted}):
        sensors = 2 if test == 1 else 1
        layout = Layout(
            positions(_BEARINGS * sensors), _SAMPLES, _RATE_HZ, stated * (_BEARINGS * sensors)
        )
        listing = FORMAT.list_files(folders[test], data)
        shaft, _ = folder.read_unit(
            folders[test], listing, FORMAT, layout, data, name=f"test{test}", outcome="removed"
        )
        assert shaft.signals is not None
        units += [
            dataclasses.replace(
                shaft,
                name=names[test, bearing],
                signals=shaft.signals[:, (bearing - 1) * sensors, None],
                channels=positions(1),
                measures=shaft.measures[:1],
                outcome="failed" if bearing in _FAILED[test] else "removed",
                rig_run=shaft.name,
                machine=machine(names[test, bearing]),
            )
            for bearing in range(1, _BEARINGS + 1)
            if names[test, bearing] in wanted
        ]
    return units
