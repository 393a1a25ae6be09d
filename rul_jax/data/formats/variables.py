"""Finding a snapshot among named arrays, as NumPy and MATLAB files hold them."""

import re
from collections.abc import Mapping
from typing import Any

import numpy as np

from rul_jax.data import limits
from rul_jax.data.formats.columns import to_snapshot
from rul_jax.data.formats.snapshot import BadFileError, Snapshot

RATE_KEY = re.compile(r"fs|sr|(sampl(e|ing)_?)?(rate|freq|frequency)(_?hz)?", re.IGNORECASE)
_TIME_KEY = re.compile(r"(start_?)?(date_?)?(time|date)(_?stamp)?", re.IGNORECASE)


def as_matrix(array: np.ndarray) -> np.ndarray:
    """Return [channels, samples]: the longer side is time."""
    array = np.atleast_2d(np.squeeze(array))
    if array.ndim > 2 or array.dtype.kind not in "iuf":
        raise BadFileError(
            f"holds {array.dtype} of shape {list(array.shape)}, not one snapshot of real numbers"
        )
    array = array if array.shape[1] >= array.shape[0] else array.T
    limits.check_table(*array.shape)
    return array


def from_variables(variables: Mapping[str, Any]) -> Snapshot:
    """Take the longest arrays as channels, and look for a rate and a date among the rest."""
    arrays = {k: np.asarray(v) for k, v in _leaves(variables).items() if not k.startswith("__")}
    scalars = {name: array.item() for name, array in arrays.items() if array.size == 1}
    rates = [v for k, v in scalars.items() if RATE_KEY.fullmatch(k) and isinstance(v, int | float)]
    recorded = next((str(v) for k, v in scalars.items() if _TIME_KEY.fullmatch(k)), "")
    signals = {
        name: as_matrix(array)
        for name, array in arrays.items()
        if array.size >= limits.MIN_SAMPLES and array.dtype.kind in "iuf"
    }
    if not signals:
        raise BadFileError("holds no array of samples")
    longest = max(signal.shape[1] for signal in signals.values())
    signals = {name: signal for name, signal in signals.items() if signal.shape[1] == longest}
    names = [
        name if len(signal) == 1 else f"{name} {i}"
        for name, signal in signals.items()
        for i in range(len(signal))
    ]
    columns = np.concatenate(list(signals.values()))
    snapshot = to_snapshot(columns, names, rate_hz=float(rates[0]) if rates else None)
    # One matrix does not name its channels, and its own name often changes from file to file.
    matrices = {name.rpartition(" ")[0] for name in snapshot.channels}
    is_unnamed = len(snapshot.channels) == 1 or (len(matrices) == 1 and matrices != {""})
    return snapshot._replace(channels=() if is_unnamed else snapshot.channels, recorded=recorded)


def _leaves(variables: Mapping[str, Any]) -> dict[str, Any]:
    """Lift the fields of structs to the top, and skip cell arrays."""
    leaves: dict[str, Any] = {}
    for name, value in variables.items():
        if isinstance(value, Mapping):
            fields = _leaves(value)
            leaves |= {f"{name}.{k}" if k in leaves else k: v for k, v in fields.items()}
        elif not isinstance(value, list):
            leaves[name] = value
    return leaves
