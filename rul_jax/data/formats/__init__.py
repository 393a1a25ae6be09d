"""Snapshot files. A reader reports what its format states, and `resolver` decides what that means.

A format is one module with `read(path) -> list[Recording]`, and one line in `READERS`.
It is imported only when its format turns up.
"""

import os

_FORMATS = {
    "plain_text": (".csv", ".tsv", ".txt", ".dat", ".asc", ".log", ""),
    "workbook": (".xlsx", ".xlsm", ".xls", ".ods"),
    "numpy_files": (".npy", ".npz"),
    "matlab": (".mat",),
    "hdf5": (".h5", ".hdf5", ".hdf", ".he5"),
    "parquet": (".parquet", ".pq"),
    "wav": (".wav", ".flac"),
    "tdms": (".tdms",),
    "labview": (".lvm",),
    "uff": (".uff", ".unv", ".uf"),
}
READERS = {suffix: module for module, suffixes in _FORMATS.items() for suffix in suffixes}


def extension(name: str) -> str:
    """Return a file's extension in lower case. The end of `2004.02.12.10.32.39` is not one."""
    suffix = os.path.splitext(name)[1].lower()
    return "" if suffix[1:].isdecimal() else suffix


def unknown_format(suffix: str) -> str:
    return f"{suffix} is an unknown format. These are read: {' '.join(filter(None, READERS))}"
