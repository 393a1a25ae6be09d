"""From text files to an audited array, with an empty cache, against NumPy's reader."""

import functools
import multiprocessing
import os
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any
from unittest import mock

import natsort
import numpy as np
import polars as pl

from benchmarks.case import Case, config_of, real_data
from rul_jax.data.sources.fleet import load_fleet


def _case(name: str, pattern: str, header: bool, columns: list[int]) -> Case:
    root = real_data(name)
    config = config_of(f"{name}.py", {"data.root": root, "data.units": "1_1"})
    paths: list[Path] = natsort.natsorted(root.rglob(f"Bearing1_1/{pattern}"), key=str)
    options: Any = {"delimiter": ",", "skiprows": int(header), "usecols": columns}
    read = functools.partial(np.loadtxt, dtype=np.float32, **options)
    pool = multiprocessing.get_context("spawn").Pool()

    def ours() -> np.ndarray:
        with tempfile.TemporaryDirectory() as new, mock.patch.dict(os.environ, RUL_JAX_CACHE=new):
            return load_fleet(config)[0].signals

    def in_a_pool() -> np.ndarray:
        return np.stack(pool.map(read, paths, len(paths) // 50)).swapaxes(1, 2)

    def in_one_scan() -> np.ndarray:
        schema = dict.fromkeys(map(str, range(columns[-1] + 1)), pl.Float32)
        table = pl.scan_csv(paths, has_header=False, skip_rows=header, schema=schema)
        return table.select(pl.nth(columns)).collect().to_numpy()

    peers: dict[str, Callable[[], object]] = {
        "np.loadtxt in a pool": in_a_pool,
        "Polars, no cache or audit": in_one_scan,
    }
    return Case(ours, peers, lambda: np.testing.assert_array_equal(ours(), in_a_pool()))


def phm2012() -> Case:
    return _case("phm2012", "acc_*.csv", False, [4, 5])


def xjtu_sy() -> Case:
    return _case("xjtu_sy", "*.csv", True, [0, 1])
