"""Running any Flax module in training or in prediction mode.

A module needs only `__call__(x)`. Its `nn.Dropout` and `nn.BatchNorm` layers follow the mode, however
they were declared, and so does an argument named as in `_FLAGS`. Any other second argument gets a
random key per example in training, and None in prediction.

Running statistics lie among the parameters, under `STATISTICS`, so that one tree is a whole network.
"""

import functools
import inspect
from collections.abc import Callable
from typing import Any

import flax.linen as nn
import jax

STATISTICS = "batch_stats"

# Each name's value in training.
_FLAGS = {"train": True, "training": True, "is_training": True, "deterministic": False}
# The field of each layer that is true in prediction.
_LAYERS = {nn.Dropout: "deterministic", nn.BatchNorm: "use_running_average"}

_Params = dict[str, Any]


def variables(params: _Params) -> dict[str, _Params]:
    """Return the collections that a module's own `apply` takes."""
    trained = {name: part for name, part in params.items() if name != STATISTICS}
    return {"params": trained} | _statistics(params)


def init(network: nn.Module, key: jax.Array, example: jax.Array) -> _Params:
    found = _call(network, functools.partial(network.init, key), example, None)
    return dict(found["params"]) | _statistics(found)


def predict(network: nn.Module, params: _Params, inputs: jax.Array) -> jax.Array:
    """Apply the network, so that each row's output depends on that row alone."""
    return _call(network, functools.partial(network.apply, variables(params)), inputs, None)


def train(
    network: nn.Module, params: _Params, inputs: jax.Array, keys: jax.Array | None
) -> tuple[jax.Array, _Params]:
    """Return the output with dropout from a key per example, and the new running statistics."""
    rngs = {} if keys is None else {"dropout": keys[0]}
    apply = functools.partial(network.apply, variables(params), rngs=rngs, mutable=[STATISTICS])
    return _call(network, apply, inputs, keys)


def _statistics(tree: Any) -> _Params:
    return {STATISTICS: tree[STATISTICS]} if STATISTICS in tree else {}


def _call(
    network: nn.Module, function: Callable[..., Any], inputs: jax.Array, keys: jax.Array | None
) -> Any:
    training = keys is not None

    def in_mode(method: Callable[..., Any], args: Any, kwargs: Any, context: Any) -> Any:
        for layer, field in _LAYERS.items():
            if isinstance(context.module, layer) and context.method_name == "__call__":
                # Flax refuses a value in both places. The module is this call's own copy.
                object.__setattr__(context.module, field, None)
                return method(*args[:1], **kwargs | {field: not training})
        return method(*args, **kwargs)

    _, *others = inspect.signature(network.__call__).parameters.values()
    flags = {p.name: _FLAGS[p.name] == training for p in others if p.name in _FLAGS}
    takes_keys = others and not flags and others[0].default in (None, inspect.Parameter.empty)
    with nn.intercept_methods(in_mode):
        return function(inputs, *([keys] if takes_keys else []), **flags)
