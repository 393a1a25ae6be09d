"""Reading a config file and overriding its fields."""

import inspect
import runpy
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ml_collections import ConfigDict

from rul_jax.errors import InputError, unknown_name
from rul_jax.system import files

_PACKAGE = Path(__file__).resolve().parents[1]
_KINDS = {
    bool: "true or false",
    int: "a whole number",
    float: "a number",
    tuple: "whole numbers separated by commas",
    str: "text",
}


def load_config(spec: str) -> ConfigDict:
    """Run `get_config` of the file named as `path` or `path:variant`.

    A path under `configs/` that does not exist here is looked up among the bundled configs.
    """
    stem, colon, variant = spec.rpartition(".py:")
    path = _find(files.user_path(stem + ".py" if colon else spec))
    try:
        get_config = run_file(path)["get_config"]
        if colon and not inspect.signature(get_config).parameters:
            raise InputError(f"{path.name} has no variants, so drop ':{variant}'.")
        config = get_config(variant) if colon else get_config()
    except InputError:
        raise
    except Exception as error:  # The file is the user's own code.
        raise InputError(f"Cannot load the config {spec}: {error!r}") from error
    if not isinstance(config, ConfigDict):
        raise InputError(f"get_config in {spec} must return a ConfigDict.")
    return config


def run_file(path: Path) -> dict[str, Any]:
    """Run a user's Python file, which may import those beside it, and return its names."""
    if (folder := str(path.resolve().parent)) not in sys.path:
        sys.path.append(folder)
    return runpy.run_path(str(path))


def _find(path: Path) -> Path:
    if path.is_file():
        return path
    # An installed package holds the configs; in a checkout they lie beside it.
    root = _PACKAGE if (_PACKAGE / "configs").is_dir() else _PACKAGE.parent
    bundled = sorted(file.relative_to(root).as_posix() for file in root.glob("configs/**/*.py"))
    if path.as_posix() not in bundled:
        raise unknown_name("config file", path.as_posix(), bundled)
    return root / path


def apply_overrides(config: ConfigDict, overrides: Mapping[str, Any]) -> ConfigDict:
    """Return a copy with fields such as `model.name` replaced. Values may be given as text."""
    result = ConfigDict(config.to_dict())
    fields = flatten(config.to_dict())
    for name, value in overrides.items():
        if name not in fields:
            section = name.rpartition(".")[0]
            siblings = [field for field in fields if field.rpartition(".")[0] == section]
            raise unknown_name("setting", name, siblings if section and siblings else fields)
        result.update_from_flattened_dict({name: _convert(name, value, type(fields[name]))})
    return result.lock()


def _convert(name: str, value: Any, kind: type) -> Any:
    text = str(value).strip()
    try:
        if kind is bool:
            return {"true": True, "1": True, "false": False, "0": False}[text.lower()]
        if kind is tuple:
            return tuple(int(part) for part in split_names(text.strip("()[]")))
        return kind(text)
    except (KeyError, ValueError):
        raise InputError(f"{name} must be {_KINDS[kind]}, not {text!r}.") from None


def flatten(tree: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    """Return the leaves of nested dicts under dotted names."""
    leaves: dict[str, Any] = {}
    for key, value in tree.items():
        name = prefix + key
        leaves |= flatten(value, name + ".") if isinstance(value, Mapping) else {name: value}
    return leaves


def split_names(text: str) -> list[str]:
    """Split a comma-separated setting."""
    return [name.strip() for name in text.split(",") if name.strip()]
