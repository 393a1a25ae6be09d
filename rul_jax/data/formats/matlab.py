"""MATLAB files, from version 4 to 7.3."""

import math
from pathlib import Path
from typing import Any

import h5py
import natsort
import pymatreader
import scipy.io

from rul_jax.data import limits
from rul_jax.data.formats import hdf5, variables
from rul_jax.data.formats.stated import Recording


def read(path: Path) -> list[Recording]:
    if h5py.is_hdf5(path):
        with h5py.File(path) as file:
            hdf5.check_size(file)
        return variables.recordings(_by_name(pymatreader.read_mat(path)))
    values = sum(math.prod(shape) for _, shape, _ in scipy.io.whosmat(path))
    limits.check("The file", "values", values, limits.VALUES)
    return variables.recordings(pymatreader.read_mat(path))


def _by_name(value: Any) -> Any:
    """Version 7.3 stores variables by name, but pymatreader returns them in an order that changes."""
    if isinstance(value, dict):
        return {key: _by_name(value[key]) for key in natsort.natsorted(value)}
    return list(map(_by_name, value)) if isinstance(value, list) else value
