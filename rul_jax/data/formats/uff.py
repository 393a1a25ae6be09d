"""The Universal File Format's data set 58, as text or binary: a record for each channel."""

from pathlib import Path
from typing import Any

import pyuff

from rul_jax.data.formats.stated import Fact, Recording, Series

_FUNCTION = 58
_TIME_FUNCTIONS = (0, 1)  # General, and time response.
_FREQUENCY_AXES = (18, 19, 20)  # Frequency, rpm and order.
_DIRECTIONS = ("", "X", "Y", "Z", "RX", "RY", "RZ")


def read(path: Path) -> list[Recording]:
    file = pyuff.UFF(str(path))
    numbers = [i for i, kind in enumerate(file.get_set_types()) if kind == _FUNCTION]
    records = [file.read_sets(number) for number in numbers]
    titles = [_text(record["id1"]) for record in records]
    places = [_place(record) for record in records]
    names = titles if all(titles) and len(set(titles)) >= len(set(places)) else places
    return [
        Recording(_series(record, name), label=f"record {i + 1}")
        for i, (record, name) in enumerate(zip(records, names, strict=True))
    ]


def _text(field: str) -> str:
    return "" if field.strip().upper() == "NONE" else field.strip()


def _place(record: dict[str, Any]) -> str:
    direction = _DIRECTIONS[abs(record["rsp_dir"]) % len(_DIRECTIONS)]
    return f"{_text(record['rsp_ent_name'])} {record['rsp_node']}{direction}".strip()


def _series(record: dict[str, Any], name: str) -> list[Series]:
    is_time = record["func_type"] in _TIME_FUNCTIONS
    is_time &= record["abscissa_spec_data_type"] not in _FREQUENCY_AXES
    axis = _text(record["abscissa_axis_units_lab"]) if is_time else "Hz"
    step = record["abscissa_inc"] if record["abscissa_spacing"] else float(not is_time)
    facts = (Fact("increment", step, axis), Fact("date", record["id3"]))
    count = record["num_pts"]  # The last line may be filled up with zeros.
    name = name if is_time else f"{name} spectrum"
    series = Series(name, record["data"][:count], _text(record["ordinate_axis_units_lab"]), facts)
    if record["abscissa_spacing"] or not is_time:
        return [series]
    return [Series("time", record["x"][:count], axis or "s"), series]
