"""Typed structures to and from the nested dicts that a checkpoint holds."""

import types
import typing
from collections.abc import Mapping
from typing import Any

import numpy as np

Tree = Any  # Nested dicts of arrays, such as a network's parameters.
_PLAIN = "plain"


def to_tree(value: Any) -> Tree:
    """Turn each NamedTuple into a dict."""
    if hasattr(value, "_asdict"):
        value = value._asdict()
    if isinstance(value, Mapping):
        return {name: to_tree(item) for name, item in value.items()}
    return value


def from_tree(kind: Any, tree: Tree) -> Any:
    """Rebuild a value of the annotated type. A field that the tree lacks gets its default."""
    origin, arguments = typing.get_origin(kind), typing.get_args(kind)
    if tree is None:
        return None
    if origin in (types.UnionType, typing.Union):
        return from_tree(arguments[0], tree)
    if origin in (dict, Mapping):
        return {name: from_tree(arguments[1], item) for name, item in tree.items()}
    if hasattr(kind, "_fields"):
        hints = typing.get_type_hints(kind)
        return kind(**{name: from_tree(hints[name], item) for name, item in tree.items()})
    if origin is tuple:
        return tuple(tree)
    return kind(tree) if kind in (bool, int, float, str) else tree


def split(tree: Tree) -> tuple[Tree, Tree]:
    """Separate the numbers from what Orbax cannot hold, which is returned as JSON."""
    arrays, rest = {}, {}
    for name, item in tree.items():
        if isinstance(item, Mapping):
            arrays[name], rest[name] = split(item)
        elif item is None or isinstance(item, str | tuple):
            rest[name] = [_PLAIN, item]
        elif np.size(item):
            arrays[name] = item
        else:
            rest[name] = [item.dtype.name, item.shape]
    return {k: v for k, v in arrays.items() if not isinstance(v, dict) or v}, rest


def join(arrays: Tree, rest: Tree) -> Tree:
    """Undo `split`."""
    tree = dict(arrays)
    for name, item in rest.items():
        if isinstance(item, Mapping):
            tree[name] = join(arrays.get(name, {}), item)
        else:
            tree[name] = item[1] if item[0] == _PLAIN else np.empty(item[1], item[0])
    return tree
