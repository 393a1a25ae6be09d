import sys
import time
from pathlib import Path

import numpy as np
import polars as pl

from rul_jax import cli
from rul_jax.config import apply_overrides, load_config
from rul_jax.data.formats.reading import read_captures
from rul_jax.data.formats.resolver.choice import Wanted, choose
from rul_jax.pipeline import settings

ROOT = Path(__file__).resolve().parents[1]
LAUNCH = [sys.executable, str(ROOT / "launch.py")]
TINY = {
    "data.period_s": 72_000,
    "data.simulator.samples": 480,
    "data.window": 240,
    "data.baseline": 5,
    "health.smoothing": 3,
    "health.dcae.structure": 5,
    "health.dcae.train.steps": 4,
    "health.dcae.train.batch_size": 4,
    "health.sae.widths": "16,8",
    "health.sae.train.steps": 4,
    "health.pascal.train.steps": 50,
    "health.som.samples": 32,
    "model.inner_folds": 2,
    "model.bilstm.layers": 1,
    "model.bilstm.hidden": 4,
    "model.bilstm.stem_pools": "8",
    "model.bilstm.train.steps": 6,
    "model.cnn_lstm.history": 4,
    "model.cnn_lstm.train.steps": 10,
    "model.survival.train.steps": 50,
    "model.survival.network.steps": 50,
}


def flags(overrides):
    return [f"--config.{name}={value}" for name, value in overrides.items()]


PUMP = ["--config=configs/pump.py", *flags(TINY)]


def wait_for(path, process):
    while process.poll() is None and not path.exists():
        time.sleep(0.01)


def launch(*words):
    return cli.main([str(word) for word in words])


def config_of(name, overrides=None):
    return settings.resolve(apply_overrides(load_config(f"configs/{name}.py"), overrides or {}))


def tiny_config(overrides=None):
    return config_of("pump", TINY | (overrides or {}))


def noise(*shape, seed=0):
    return np.random.default_rng(seed).standard_normal(shape, np.float32)


def read_snapshot(path):
    return choose(read_captures(path)[0], Wanted())


def read_csv(path):
    return pl.read_csv(path, infer_schema_length=None)
