"""NumPy's `.npy` and `.npz`."""

import zipfile
from pathlib import Path

import numpy as np

from rul_jax.data import limits
from rul_jax.data.formats import variables
from rul_jax.data.formats.stated import Recording


def read(path: Path) -> list[Recording]:
    if zipfile.is_zipfile(path) and path.suffix.lower() == ".npz":
        limits.check_archive(path)
        with np.load(path, allow_pickle=False) as archive:
            return variables.recordings(dict(archive))
    return variables.recordings({"": np.load(path, mmap_mode="r", allow_pickle=False)})
