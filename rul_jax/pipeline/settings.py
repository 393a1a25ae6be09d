"""Checking a config before any work, and filling in what it leaves to the model."""

import math
from collections.abc import Collection
from typing import Any

from ml_collections import ConfigDict

from rul_jax.config import SETTINGS, apply_overrides, default_config, flatten
from rul_jax.data import geometry
from rul_jax.data.sources import SOURCES
from rul_jax.errors import InputError, unknown_name
from rul_jax.health import INDICATORS
from rul_jax.models import MODELS


def complete(config: ConfigDict) -> ConfigDict:
    """Return a copy with every field that the config lacks at its default. An unknown field is an error."""
    return apply_overrides(default_config(), flatten(config.to_dict()))


def resolve(config: ConfigDict) -> ConfigDict:
    """Return the config with `auto` filled in, or raise an InputError that names its first fault."""
    config = complete(config)
    _check_choice("model.name", config.model.name, MODELS)
    entry = MODELS[config.model.name]
    if config.health.name == "auto":
        config.health.name = (
            "dcae_som" if config.model.label == "indicator" and entry.label else entry.health
        )
    if config.model.label == "auto" and entry.label:
        on_codes = config.model.name == "bilstm" and config.model.bilstm.input == "codes"
        config.model.label = "linear" if on_codes else entry.label
    config.model.inner_folds = config.model.inner_folds or entry.inner_folds
    _check_choice("data.name", config.data.name, SOURCES)
    _check_choice("health.name", config.health.name, INDICATORS)
    values = flatten(config.to_dict())
    for name, setting in flatten(SETTINGS).items():
        setting.check(name, values[name])
    _check_together(config)
    geometry.parse(config.machine)
    return config


def _check_choice(name: str, value: Any, choices: Collection[Any]) -> None:
    if value not in choices:
        raise unknown_name(name, str(value), map(str, choices))


def _check_together(config: ConfigDict) -> None:
    data, window = config.data, config.data.window
    pools, stem = config.health.dcae.pools, config.model.bilstm.stem_pools
    # On raw windows, that is.
    uses_dcae = config.health.name == "dcae_som" and config.health.input == "windows"
    uses_bilstm = config.model.name == "bilstm" and config.model.bilstm.input == "windows"
    simulated = data.name == "pump"
    faults = {
        f"data.window ({window}) must be a multiple of the product of health.dcae.pools ({math.prod(pools)}).": (
            uses_dcae and window % math.prod(pools)
        ),
        "health.dcae.pools takes at most four factors.": len(pools) > 4,
        "health.sae.widths needs at least one width.": not config.health.sae.widths,
        f"data.window ({window}) is shorter than the product of model.bilstm.stem_pools.": (
            uses_bilstm and window < math.prod(stem)
        ),
        "eval.protocol=challenge is for cmapss and phm2012 data only.": (
            config.eval.protocol == "challenge" and data.name not in ("cmapss", "phm2012")
        ),
        "eval.protocol=split and eval.test_units go together.": (
            (config.eval.protocol == "split") != bool(config.eval.test_units)
        ),
        "With eval.protocol=none and eval.final_fit=false there is nothing to do.": (
            config.eval.protocol == "none" and not config.eval.final_fit
        ),
        "data.failure_when is for configs/custom.py only.": (
            data.failure_when and data.name != "custom"
        ),
        "data.simulator.censored cannot exceed data.simulator.pumps.": (
            data.simulator.censored > data.simulator.pumps
        ),
        "The simulator needs data.period_s and data.sample_rate_hz above 0.": (
            simulated and not (data.period_s and data.sample_rate_hz)
        ),
        "The simulator reads no folder and always gives three channels. For data.root or data.channels "
        "use configs/custom.py.": simulated and (data.root or data.channels),
        f"data.window ({window}) exceeds data.simulator.samples.": (
            simulated and (uses_dcae or uses_bilstm) and window > data.simulator.samples
        ),
    }
    for message, is_present in faults.items():
        if is_present:
            raise InputError(message)
