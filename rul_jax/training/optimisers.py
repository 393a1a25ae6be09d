"""The optimiser and the schedule that a `train` section names."""

import inspect
from typing import Any, NamedTuple

import optax

from rul_jax.config import split_names
from rul_jax.errors import InputError, unknown_name

# These treat each number alone, so they can update all parameters as one vector, which is faster.
_ELEMENTWISE = (
    "adabelief", "adadelta", "adagrad", "adam", "adamax", "adamaxw", "adamw", "adan", "amsgrad",
    "lion", "nadam", "nadamw", "radam", "rmsprop", "sgd", "sign_sgd", "yogi",
)  # fmt: skip
_BY_ARRAY = ("adafactor", "fromage", "lamb", "lars", "novograd", "sm3")

# Factors of the learning rate, over thousandths of the training.
_SCHEDULES = {
    "cosine": optax.cosine_decay_schedule(1.0, 1000),
    "warmup_cosine": optax.warmup_cosine_decay_schedule(0.01, 1.0, 50, 1000),
    "linear": optax.linear_schedule(1.0, 0.0, 1000),
    "constant": optax.constant_schedule(1.0),
}


class Optimiser(NamedTuple):
    """One of Optax's, after clipping gradients to a norm of 1. Equal ones share a compiled step."""

    name: str = "adam"
    options: tuple[tuple[str, float], ...] = ()
    schedule: str = "constant"

    @property
    def is_elementwise(self) -> bool:
        return self.name in _ELEMENTWISE

    def at(self, learning_rate: Any, share_done: Any) -> optax.GradientTransformation:
        """Return the transformation for one step. Both arguments may be traced."""
        rate = learning_rate * _SCHEDULES[self.schedule](1000 * share_done)
        own = getattr(optax, self.name)(learning_rate=rate, **dict(self.options))
        return optax.chain(optax.clip_by_global_norm(1.0), own)


def parse(text: str, schedule: str) -> Optimiser:
    """Read `adamw` or `adamw:weight_decay=0.01,b1=0.8`."""
    name, _, rest = text.partition(":")
    if name not in _ELEMENTWISE + _BY_ARRAY:
        raise unknown_name("optimiser", name, sorted(_ELEMENTWISE + _BY_ARRAY))
    known = set(inspect.signature(getattr(optax, name)).parameters) - {"learning_rate"}
    options = []
    for option, _, value in (pair.partition("=") for pair in split_names(rest)):
        if option not in known:
            raise unknown_name(f"option of {name}", option, sorted(known))
        try:
            options.append((option, float(value)))
        except ValueError:
            raise InputError(
                f"The option {option} of {name} must be a number, not {value!r}."
            ) from None
    return Optimiser(name, tuple(options), schedule)
