"""Adding models and indicators from outside the package.

A saved model holds a plug-in's name and a digest of its code. It never imports anything: the user
runs the plug-in's file, by `--plugin` or `load`, and the model is refused if that code differs.
"""

import inspect
import types
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from ml_collections import ConfigDict

from rul_jax import health, models
from rul_jax.config import SETTINGS
from rul_jax.config.loading import run_file
from rul_jax.config.sections.networks import NETWORKS, training
from rul_jax.config.setting import Setting
from rul_jax.errors import InputError
from rul_jax.system import files
from rul_jax.training import provenance

if TYPE_CHECKING:
    from rul_jax.method import Method

__all__ = [
    "Setting",
    "load",
    "register_indicator",
    "register_model",
    "register_network",
    "training",
]

REGISTRIES: dict[str, Any] = {"health": health.INDICATORS, "model": models.MODELS}
# The modules of a release. Any other in a registry is a plug-in, even inside the package.
_RELEASED = {
    "rul_jax.health": ("autoencoder_som", "pascal", "pca", "rms"),
    "rul_jax.models": ("baselines", "bilstm", "cnn_lstm", "generic", "linear_tilt", "survival"),
}


class Source(NamedTuple):
    """Where a plug-in's code is. A notebook's has no file."""

    file: Path | None
    digest: str


_methods = types.SimpleNamespace()  # Where the registries' paths find them.
_sources: dict[tuple[str, str], Source] = {}


def register_network(
    name: str,
    build: Callable[[ConfigDict], Any],
    settings: Mapping[str, Any] | None = None,
    features: Callable[[ConfigDict], Any] | None = None,
) -> None:
    """Make a Flax module a model. It maps standardised features [n, history, features] to n logits.

    Args:
        name: For `model.name`, and of its section of the config.
        build: Given that section, returns the module.
        settings: Its own, beside `history` and `train`, or in their place.
        features: Given the config, a filter to [snapshots, features]. By default, all levels.
    """
    from rul_jax.models import supervised

    method = supervised.over_history(
        name, lambda config: build(config.model[name]), features or supervised.relative_levels
    )
    usual = {"history": NETWORKS["cnn_lstm"]["history"], "train": training(400, 64, 2e-3)}
    register_model(name, method, usual | dict(settings or {}))


def register_model(
    name: str, method: "Method", settings: Mapping[str, Any] | None = None, **entry: Any
) -> None:
    """Add a model with settings under `model.NAME`. `entry` sets fields of `models.Entry`."""
    path = _register("model", name, method, settings)
    models.MODELS[name] = models.Entry(path, name if settings else "", **entry)


def register_indicator(
    name: str, method: "Method", settings: Mapping[str, Any] | None = None, is_size: bool = False
) -> None:
    """Add an indicator with settings under `health.NAME`."""
    path = _register("health", name, method, settings)
    health.INDICATORS[name] = health.Entry(path, (name,) if settings else (), is_size)


def _register(kind: str, name: str, method: "Method", settings: Mapping[str, Any] | None) -> str:
    if not (name.isidentifier() and name.isascii()):
        raise InputError(f"A plug-in's name takes letters, digits and _, not {name!r}.")
    if (kind, name) not in _sources and (name in REGISTRIES[kind] or name in SETTINGS[kind]):
        raise InputError(f"The name {name!r} is taken: {kind}.{name} or that {kind} exists.")
    caller = next(Path(f.filename) for f in inspect.stack(0) if f.filename != __file__)
    _sources[kind, name] = _source(caller.resolve() if caller.is_file() else None)
    SETTINGS[kind].pop(name, None)
    if settings:
        SETTINGS[kind][name] = _as_settings(settings)
    setattr(_methods, f"{kind}_{name}", method)
    return f"{__name__}:_methods.{kind}_{name}"


def _as_settings(node: Any) -> Any:
    """Let a bare value stand for a setting with no limits."""
    if isinstance(node, Mapping):
        return {name: _as_settings(child) for name, child in node.items()}
    return node if isinstance(node, Setting) else Setting(node, "", -(10**18), 10**18)


def _source(file: Path | None) -> Source:
    return Source(file, provenance.digest([file] if file else [], into_package=False))


def source(kind: str, name: str) -> Source | None:
    """Return where a `health` or `model` plug-in's code is, or None for a method of the release."""
    if (kind, name) in _sources:
        return _sources[kind, name]
    module = REGISTRIES[kind][name].path.partition(":")[0]
    package, _, last = module.rpartition(".")
    return None if last in _RELEASED.get(package, ()) else _source(provenance.file_of(module))


def load(path: str | Path) -> None:
    """Run a file that registers plug-ins, such as the config that a model was trained with."""
    file = files.user_path(str(path))
    if not file.is_file():
        raise InputError(f"The plug-in {path} is not a file.")
    try:
        run_file(file).get("get_config", lambda: None)()
    except InputError:
        raise
    except Exception as error:  # The file is the user's own code.
        raise InputError(f"Cannot load the plug-in {path}: {error!r}") from error


def saved_form(config: ConfigDict) -> dict[str, Any]:
    """Return the facts that a saved model keeps: its config, less other plug-ins' settings, and its own's digests."""
    settings = config.to_dict()
    for kind, name in _sources:
        if name != config[kind].name:
            settings[kind].pop(name, None)
    used = {kind: source(kind, config[kind].name) for kind in REGISTRIES}
    return {"config": settings, "plugins": {k: own.digest for k, own in used.items() if own}}


def check(facts: Mapping[str, Any]) -> None:
    """Refuse a saved model whose plug-in is absent, or is not the code that it was trained with."""
    for kind, registry in REGISTRIES.items():
        name, digest = facts["config"][kind]["name"], facts.get("plugins", {}).get(kind)
        if name not in registry:
            raise InputError(
                f"The saved model has {kind}.name={name!r}, which is not built in. Give the file "
                "that registers it, as --plugin=FILE or to rul_jax.plugins.load."
            )
        if digest and (own := source(kind, name)) and own.digest != digest:
            raise InputError(
                f"The plug-in {name!r} has changed since this model was trained ({own.file or 'no file'}, "
                "or a file that it imports). Restore that code, or train again."
            )
