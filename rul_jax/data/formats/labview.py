"""LabVIEW's text format, `.lvm`. Each segment has a header with an entry per channel."""

import itertools
from pathlib import Path
from typing import Any

import lvm_read
import numpy as np

from rul_jax.data import limits
from rul_jax.data.formats import plain_text
from rul_jax.data.formats.stated import Fact, Recording, Series
from rul_jax.data.text import tables


def read(path: Path) -> list[Recording]:
    # `lvm_read.read` would load and write pickles beside the file.
    text = tables.read_text(path)
    limits.check_table(1, text.count("\n"))
    if not text.lstrip().startswith("LabVIEW Measurement"):  # LabVIEW can leave all headers out.
        return plain_text.parse(text.encode())
    # To that library a blank line starts a new segment, so drop those that no header follows.
    lines = [line.rstrip(" ") for line in text.split("\n")]
    kept = [
        line
        for line, following in itertools.pairwise([*lines, ""])
        if line.strip() or following[:1].isalpha()
    ]
    content = lvm_read.read_str("\n".join(kept) + "\n")
    facts = (Fact("date", f"{content.get('Date', '')} {content.get('Time', '')}"),)
    segments = (content[i] for i in range(content["Segments"]))
    return [Recording(_series(each), facts) for each in segments if len(each.get("data", ()))]


def _series(segment: dict[str, Any]) -> list[Series]:
    data, names = segment["data"], segment["Channel names"]
    # With an X column for each channel, the header's entries stand above the channels or above those.
    entries = {
        key: [value for value in values if value and value == value]
        for key, values in segment.items()
        if key in ("Date", "Time", "Y_Unit_Label", "X_Dimension", "Delta_X")
    }
    count = sum(name not in ("X_Value", "Comment") for name in names)
    series, channel = [], 0
    for name, values in zip(names, data.T, strict=False):
        stated = {key: own[channel] for key, own in entries.items() if len(own) == count > channel}
        channel += name != "X_Value"
        known = np.flatnonzero(np.isfinite(values))
        if name == "Comment" or not len(known):
            continue
        if len(entries.get("Delta_X", ())) > 1 and len(set(entries["Delta_X"])) > 1:
            values = values[: known[-1] + 1]  # A slower channel ends early.
        axis = "Hz" if stated.get("X_Dimension", "").startswith("Freq") else ""
        facts = (
            Fact("Delta_X", stated.get("Delta_X", 0), axis),
            Fact("date", f"{stated.get('Date', '')} {stated.get('Time', '')}"),
        )
        measure = axis if name == "X_Value" else stated.get("Y_Unit_Label", "")
        series.append(Series(name, values, measure, facts))
    return series
