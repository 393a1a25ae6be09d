"""What a benchmark consists of."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from ml_collections import ConfigDict

from rul_jax.config import apply_overrides, load_config
from rul_jax.pipeline import settings


class Case(NamedTuple):
    ours: Callable[[], object]
    peers: dict[str, Callable[[], object]]  # The usual way first, then tuned variants.
    check: Callable[[], None]  # Raises unless both sides compute the same thing.
    rounds: int = 5
    flops: float = 0  # In our side's matrix products.
    includes_compiling: bool = False


class NoDataError(Exception):
    """The case needs recordings that are not at hand."""


def config_of(spec: str, overrides: dict[str, object] | None = None) -> ConfigDict:
    return settings.resolve(apply_overrides(load_config(f"configs/{spec}"), overrides or {}))


def real_data(name: str) -> Path:
    folder = Path(os.environ.get("RUL_JAX_DATA", "")) / name
    if not folder.is_dir():
        raise NoDataError(f"RUL_JAX_DATA does not name a folder that holds {name}/")
    return folder
