"""What a file states, as its reader reports it. A reader decides nothing: `resolver` does."""

import re
from typing import NamedTuple

import numpy as np
import polars as pl

_BRACKETS = re.compile(r"\s*[\[(]([^\])]*)[\])]\s*$")


class Fact(NamedTuple):
    """A header line, an attribute or a single-valued variable."""

    key: str
    value: str | float
    unit: str = ""

    def __str__(self) -> str:
        value = self.value if isinstance(self.value, str) else f"{self.value:g}"
        return repr(f"{self.key}: {value} {self.unit}".strip())


class Series(NamedTuple):
    """A column or an array: perhaps vibration, perhaps its times, perhaps something else."""

    name: str
    values: np.ndarray  # Numbers of any shape, or a column of words.
    measure: str = ""
    facts: tuple[Fact, ...] = ()  # Of this series alone.
    row_names: tuple[str, ...] = ()  # Of a matrix: a name for each of its channels,
    row_times: tuple[str, ...] = ()  # and a time for each of its rows.
    may_be_snapshots: bool = False  # Nothing says whether its rows are channels or snapshots.
    row_measures: tuple[str, ...] = ()
    is_variable: bool = False  # The name of a file's only variable often changes from file to file.


class Recording(NamedTuple):
    """A table, or one group, segment or sheet of a file that has several."""

    series: list[Series]
    facts: tuple[Fact, ...] = ()
    stamps: pl.Series | None = None  # Each sample's date or time of day, as text.
    label: str = ""  # The group's name. Segments, which may continue each other, have none.
    remarks: tuple[str, ...] = ()  # What was dropped or joined.


def split_unit(heading: str) -> tuple[str, str]:
    """Split `Accel [g]` into its name and what stands in the brackets."""
    match = _BRACKETS.search(heading)
    if not match:
        return heading.strip(), ""
    return heading[: match.start()].strip() or heading, match[1].strip()


def words(name: str) -> list[str]:
    """Split `NI_sampleRate2` into ni, sample, rate and 2."""
    return re.findall(r"[^\W\d_]+|\d+", re.sub(r"(?<=[a-z]{2})(?=[A-Z])", " ", name).casefold())
