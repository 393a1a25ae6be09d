"""Reporting named arrays and nested structs, as NumPy, MATLAB and HDF5 files hold them."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from rul_jax.data import limits
from rul_jax.data.formats.stated import Fact, Recording, Series
from rul_jax.data.text import timestamps

_VALUES_KEY = re.compile(r"data|values?|samples|signal|waveform", re.IGNORECASE)
_NAME_KEY = re.compile(r"(long_?|channel_?)?(name|title|label)", re.IGNORECASE)
_NAMES_KEY = re.compile(r"(\w+_)?(channels?|columns?|axes|names|labels)(_?names)?", re.IGNORECASE)
_TIMES_KEY = re.compile(r"(\w+_)?(time_?stamps?|times?|dates?|recorded|starts?)", re.IGNORECASE)
_UNITS_KEY = re.compile(r"(channel_?)?units?", re.IGNORECASE)
_CAPTURE = re.compile(
    r"(snapshot|capture|record\w*|burst|trigger|meas\w*|segment|shot|acq\w*|run)\W?_?\d+",
    re.IGNORECASE,
)


class Described(NamedTuple):
    """An array with attributes of its own."""

    values: np.ndarray
    attributes: Mapping[str, Any]


def recordings(variables: Mapping[str, Any]) -> list[Recording]:
    """Return a recording for each struct or group that holds arrays."""
    return list(_walk(variables, (), ()))


def _walk(
    variables: Mapping[str, Any], path: tuple[str, ...], inherited: tuple[Fact, ...]
) -> Iterator[Recording]:
    """What a struct states holds for the structs in it, and so do its structs of settings."""
    arrays, children = _sorted_out(variables)
    settings = [
        fact for child in children.values() if not _has_arrays(child) for fact in facts(child)
    ]
    stated = (*facts(variables), *settings)
    own = {fact.key.casefold() for fact in stated}
    stated = (*stated, *(fact for fact in inherited if fact.key.casefold() not in own))
    series = [_series(key, values, variables, path) for key, values in arrays.items()]
    captures = [s for s in series if _CAPTURE.fullmatch(s.name) or timestamps.has_date(s.name)]
    if len(captures) == len(series) > 1:
        for each in captures:
            dated = (Fact("date", each.name), *stated)
            yield Recording([each._replace(name="")], dated, label=each.name)
    elif series:
        dated = (*stated, *(Fact("date", name) for name in path))
        yield Recording(series, dated, label="/".join(path) or "/")
    for name, child in children.items():
        yield from _walk(child, (*path, name), stated)


def _sorted_out(
    variables: Mapping[str, Any],
) -> tuple[dict[str, np.ndarray], dict[str, Mapping[str, Any]]]:
    """Return the arrays that are long enough to be samples, and the structs."""
    arrays: dict[str, np.ndarray] = {}
    children: dict[str, Mapping[str, Any]] = {}
    for key, value in variables.items():
        if key.startswith("__"):
            continue
        value, attributes = value if isinstance(value, Described) else (value, {})
        if isinstance(value, np.ndarray) and value.dtype.names:
            value = {**attributes, **{name: value[name] for name in value.dtype.names}}
        if isinstance(value, Mapping) and (elements := _elements(value)):
            children |= {f"{key} {i + 1}": element for i, element in enumerate(elements)}
        elif isinstance(value, Mapping):
            children[key] = value
        elif isinstance(value, list):  # A cell array.
            for i, cell in enumerate(value):
                if isinstance(cell, Mapping):
                    children[f"{key} {i + 1}"] = cell
                elif _is_samples(cell):
                    arrays[f"{key} {i + 1}"] = np.squeeze(cell)
        elif _is_samples(value):
            arrays[key] = np.squeeze(value)
    return arrays, children


def _elements(struct: Mapping[str, Any]) -> list[dict[str, Any]]:
    """A struct array comes as one struct whose fields are lists of the same length."""
    fields = list(struct.values())
    if not all(isinstance(field, list) and len(field) == len(fields[0]) for field in fields):
        return []
    return [dict(zip(struct, row, strict=True)) for row in zip(*fields, strict=True)]


def _is_samples(value: object) -> bool:
    if not isinstance(value, np.ndarray) or value.dtype.kind not in "iufc":
        return False
    return max(value.shape, default=0) >= limits.MIN_SAMPLES


def _has_arrays(variables: Mapping[str, Any]) -> bool:
    arrays, children = _sorted_out(variables)
    return bool(arrays) or any(map(_has_arrays, children.values()))


def facts(variables: Mapping[str, Any]) -> tuple[Fact, ...]:
    """Return the single numbers and texts."""
    found: list[Fact] = []
    for key, value in variables.items():
        texts = _texts(value)
        if len(set(texts)) == 1 and not key.startswith(
            "__"
        ):  # It may be repeated for each channel.
            is_number = np.asarray(value).dtype.kind in "iuf"
            found.append(Fact(key, float(texts[0]) if is_number else texts[0]))
    return tuple(found)


def _texts(value: object, most: int = limits.MIN_SAMPLES) -> list[str]:
    """Spell out a scalar or a short list."""
    if isinstance(value, Mapping | Described):
        return []
    if isinstance(value, list) and not all(isinstance(item, str | int | float) for item in value):
        return []
    array = np.asarray(value)
    if array.size >= most or array.dtype.kind in "bcV":
        return []
    if array.dtype.kind == "M":
        return np.datetime_as_string(array.ravel(), "ms").tolist()
    items = array.ravel().tolist()
    return [
        item.decode(errors="replace") if isinstance(item, bytes) else str(item) for item in items
    ]


def _series(
    key: str, values: np.ndarray, siblings: Mapping[str, Any], path: Sequence[str]
) -> Series:
    """Name an array. One called `data` goes by its struct's `name`, or else by the struct's own."""
    name, described = key, siblings.get(key)
    attributes = described.attributes if isinstance(described, Described) else {}
    if _VALUES_KEY.fullmatch(key) and path:
        titles = (str(fact.value) for fact in facts(siblings) if _NAME_KEY.fullmatch(fact.key))
        name = next(filter(None, titles), path[-1])
    stated, measure = facts(attributes), "".join(_list_under(_UNITS_KEY, attributes)[:1])
    if values.ndim == 1:
        return Series(name, values, measure, stated, is_variable=True)
    beside = {k: v for k, v in {**siblings, **attributes}.items() if k != key}
    names, times = _list_under(_NAMES_KEY, beside), _list_under(_TIMES_KEY, beside)
    is_dated = len(times) == len(values) and timestamps.has_date(times[0])
    is_of_rows = values.ndim > 2 or len(values) < values.shape[1]
    row_times = times if is_dated and (is_of_rows or _are_far_apart(times)) else ()
    units = _list_under(_UNITS_KEY, beside)
    return Series(
        name, values, measure, stated, names, row_times, row_measures=units, is_variable=True
    )


def _list_under(key: re.Pattern[str], variables: Mapping[str, Any]) -> tuple[str, ...]:
    found = (value for name, value in variables.items() if key.fullmatch(name))
    return tuple(map(str.strip, _texts(next(found, []), limits.SNAPSHOTS)))


def _are_far_apart(times: Sequence[str]) -> bool:
    """Whether times are those of snapshots, and not of samples."""
    return bool(np.ptp(timestamps.parse_times(times[:2], "day_first")) >= 1)
