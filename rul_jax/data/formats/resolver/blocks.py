"""Long tables: rows that take turns between channels, and blocks of rows that are snapshots."""

import itertools
from collections.abc import Sequence

import numpy as np

from rul_jax.data import limits
from rul_jax.data.formats.resolver.roles import AXES
from rul_jax.data.formats.snapshot import BadFileError
from rul_jax.data.formats.stated import Recording, Series


def spread_channels(recording: Recording, roles: Sequence[str]) -> Recording | None:
    """Give each label of a column such as `axis` its own channels. Return None if there is no such column."""
    for marker, role in zip(recording.series, roles, strict=True):
        if role in ("channel", "words") and (rows := _rows_by_label(marker.values, role)):
            break
    else:
        return None
    others = [
        (series, role in AXES)
        for series, role in zip(recording.series, roles, strict=True)
        if series is not marker and len(series.values) == len(marker.values)
    ]
    count = min(map(len, rows.values()))
    first = next(iter(rows.values()))[:count]
    values = [series for series, is_axis in others if not is_axis]
    spread = [series._replace(values=series.values[first]) for series, is_axis in others if is_axis]
    spread += [
        series._replace(
            name=f"{label} {series.name}" if len(values) > 1 or label.isdecimal() else label,
            values=series.values[own[:count]],
        )
        for label, own in rows.items()
        for series in values
    ]
    stamps = None if recording.stamps is None else recording.stamps.gather(first)
    return recording._replace(series=spread, stamps=stamps)


def _rows_by_label(labels: np.ndarray, role: str) -> dict[str, np.ndarray]:
    """Under a heading that does not say `channel`, only labels that take strict turns are channels."""
    names, first_rows = np.unique(labels, return_index=True)
    count = len(names)
    take_turns = count < len(labels) and np.all(labels[count:] == labels[:-count])
    if not 1 < count <= limits.CHANNELS or not (role == "channel" or take_turns):
        return {}
    return {
        f"{name:g}" if labels.dtype.kind in "iuf" else str(name): np.flatnonzero(labels == name)
        for name in names[np.argsort(first_rows)]
    }


def changes(series: Series, role: str) -> np.ndarray:
    """Return the rows at which a block's number or name changes. A status that comes back is no name."""
    if role == "index":
        return _restarts(series.values)
    rows = np.flatnonzero(series.values[1:] != series.values[:-1]) + 1
    if role == "words" and len(rows):
        lengths = np.diff([0, *rows, len(series.values)])
        is_even = lengths[:-1].min() >= 0.9 * lengths.max()
        if not is_even or len(np.unique(series.values)) <= len(rows):
            return rows[:0]
    return rows


def _restarts(index: np.ndarray) -> np.ndarray:
    """Return where the samples' numbers begin again, unless a byte or a word has merely run over."""
    rows = np.flatnonzero(index[1:] < index[:-1]) + 1
    is_count = index[0] in (0, 1) and index[1] == index[0] + 1 and np.all(index[rows] == index[0])
    return rows[~np.isin(index[rows - 1], (255, 65_535))] if is_count else rows[:0]


def divide(recording: Recording, starts: np.ndarray, length: int, per: str) -> list[Recording]:
    """Cut a table at the given rows, if the user asks for that. Never join its blocks in silence."""
    edges = list(itertools.pairwise([0, *starts.tolist(), length]))
    sizes = np.diff(edges).ravel()
    if len(edges) == 1 or (
        per != "block" and min(np.median(sizes), np.sort(sizes)[-2]) < limits.MIN_SAMPLES / 2
    ):
        return [recording]
    if per == "file":
        return [recording._replace(remarks=(*recording.remarks, "its blocks of rows are joined"))]
    if per != "block":
        raise BadFileError(
            f"holds {len(edges):,} blocks of about {np.median(sizes):,.0f} rows, each with a time or "
            "number of its own. Set --config.data.snapshot_per=block if each is a snapshot, or =file "
            "if together they are one",
            "layout",
        )
    series = [each for each in recording.series if len(each.values) == length]
    return [
        recording._replace(
            series=[each._replace(values=each.values[start:stop]) for each in series],
            stamps=None if recording.stamps is None else recording.stamps[start:stop],
        )
        for start, stop in edges
    ]
