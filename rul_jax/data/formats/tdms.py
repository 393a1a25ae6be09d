"""National Instruments' TDMS. Each channel states its own step, unit and start, which is in UTC."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import nptdms
import numpy as np
import polars as pl

from rul_jax.data import limits
from rul_jax.data.formats.stated import Fact, Recording, Series

_UNKNOWN_BEFORE = np.datetime64("1971")  # LabVIEW writes 1904 where it knows no start.


def read(path: Path) -> list[Recording]:
    with nptdms.TdmsFile.open(path) as file:
        values = sum(len(channel) for group in file.groups() for channel in group.channels())
        limits.check("The file", "values", values, limits.VALUES)
        return [_group(group, _facts(file.properties)) for group in file.groups()]


def _group(group: nptdms.TdmsGroup, inherited: tuple[Fact, ...]) -> Recording:
    series, stamps, facts = [], None, [*_facts(group.properties), *inherited]
    for channel in group.channels():
        if len(channel) >= limits.MIN_SAMPLES and channel.dtype.kind == "M":
            stamps = pl.Series(np.datetime_as_string(channel[:], "us")) + "+00:00"
        elif len(channel) >= limits.MIN_SAMPLES and channel.dtype.kind in "iufc":
            measure = str(channel.properties.get("unit_string", ""))
            series.append(Series(channel.name, channel[:], measure, _facts(channel.properties)))
        elif len(channel) and channel.dtype.kind in "iuf":  # A single reading, such as the speed.
            facts.append(Fact(channel.name, float(np.median(channel[:]))))
    return Recording(series, tuple(facts), stamps, group.name)


def _facts(properties: Mapping[str, Any]) -> tuple[Fact, ...]:
    facts = []
    for key, value in properties.items():
        if isinstance(value, np.datetime64):
            if value > _UNKNOWN_BEFORE:
                facts.append(Fact(key, f"{np.datetime_as_string(value, 'ms')}+00:00"))
        elif isinstance(value, str | int | float):
            unit = properties.get("wf_xunit_string", "") if key == "wf_increment" else ""
            facts.append(Fact(key, value, str(unit)))
    return tuple(facts)
