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
from ml_collections import ConfigDict

from benchmarks.case import Case, config_of, real_data
from rul_jax.data.sources.fleet import load_fleet


def _load(config: ConfigDict) -> np.ndarray:
    with tempfile.TemporaryDirectory() as new, mock.patch.dict(os.environ, RUL_JAX_CACHE=new):
        return np.asarray(load_fleet(config)[0].signals)


def _case(name: str, pattern: str, header: bool, columns: list[int]) -> Case:
    root = real_data(name)
    config = config_of(f"{name}.py", {"data.root": root, "data.units": "1_1"})
    paths: list[Path] = natsort.natsorted(root.rglob(f"Bearing1_1/{pattern}"), key=str)
    options: Any = {"delimiter": ",", "skiprows": int(header), "usecols": columns}
    read = functools.partial(np.loadtxt, dtype=np.float32, **options)
    pool = multiprocessing.get_context("spawn").Pool()

    def ours() -> np.ndarray:
        return _load(config)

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


def csv_files() -> Case:
    """A user's folder of 1,000 ordinary files: a header, a time column and two channels."""
    scratch = tempfile.TemporaryDirectory()
    folder = Path(scratch.name) / "pump"
    folder.mkdir()
    signals = np.random.default_rng(0).normal(size=(1000, 2, 2560)).round(4)
    paths = [folder / f"{1_767_592_800 + 600 * i}.csv" for i in range(len(signals))]
    for path, (x, y) in zip(paths, signals, strict=True):
        pl.DataFrame({"time": (np.arange(2560) / 25_600).round(7), "x": x, "y": y}).write_csv(path)

    def ours() -> np.ndarray:
        return _load(config_of("custom.py", {"data.root": scratch.name}))

    def in_one_scan() -> np.ndarray:
        schema = dict.fromkeys(("time", "x", "y"), pl.Float32)
        return pl.scan_csv(paths, schema=schema).collect().to_numpy()

    def check() -> None:
        np.testing.assert_array_equal(ours(), signals.astype(np.float32))

    return Case(ours, {"Polars, no cache or audit": in_one_scan}, check)


def phm2012() -> Case:
    return _case("phm2012", "acc_*.csv", False, [4, 5])


def xjtu_sy() -> Case:
    return _case("xjtu_sy", "*.csv", True, [0, 1])
