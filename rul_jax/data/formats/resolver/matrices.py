"""Turning matrices into channels, or with `data.snapshot_per=row` into snapshots."""

import itertools

import numpy as np

from rul_jax.data import limits
from rul_jax.data.formats.snapshot import BadFileError
from rul_jax.data.formats.stated import Fact, Recording, Series

_SET_ROW = "Set --config.data.snapshot_per=row if each is a snapshot"


def unfold(recording: Recording, per: str) -> Recording:
    """Give each channel of a matrix a series of its own. The longer side is time."""
    if all(series.values.ndim == 1 for series in recording.series):
        return recording
    for series in recording.series:
        if series.may_be_snapshots and per == "auto":
            raise BadFileError(
                f"holds {len(series.values):,} lines of samples. {_SET_ROW}, or =file if each is a channel",
                "layout",
            )
    matrices = sum(series.values.ndim > 1 for series in recording.series)
    channels = [each for series in recording.series for each in _channels(series, matrices > 1)]
    return recording._replace(series=channels)


def _channels(series: Series, is_one_of_several: bool) -> list[Series]:
    values = series.values
    if values.ndim == 1:
        return [series]
    if values.ndim > 2:
        raise BadFileError(f"holds a stack of {len(values):,} matrices. {_SET_ROW}", "layout")
    if len(set(series.row_times)) > 1:
        raise BadFileError(
            f"holds {len(values):,} waveforms of different times. {_SET_ROW}", "layout"
        )
    values = values if values.shape[1] >= values.shape[0] else values.T
    if len(values) > limits.CHANNELS:
        raise BadFileError(
            f"{len(values):,} channels, and the limit is {limits.CHANNELS}. {_SET_ROW}", "too_large"
        )
    limits.check_table(*values.shape)
    # One matrix does not name its channels, and its own name often changes from file to file.
    numbered = [f"{series.name} {i}" * is_one_of_several for i in range(len(values))]
    names = series.row_names if len(series.row_names) == len(values) else numbered
    facts = (*series.facts, *(Fact("date", time) for time in series.row_times[:1]))
    units = (
        series.row_measures
        if len(series.row_measures) == len(values)
        else [series.measure] * len(values)
    )
    return [Series(*each, facts) for each in zip(names, values, units, strict=True)]


def by_row(recording: Recording) -> list[Recording]:
    """Return a recording for each row of the matrices. Rows that share a time are channels."""
    matrices = [series for series in recording.series if series.values.ndim > 1]
    if not matrices:
        return [recording]
    arrays = [_rows_first(series.values) for series in matrices]
    if len({len(array) for array in arrays}) > 1:
        raise BadFileError("its matrices have different numbers of rows", "layout")
    count, samples = len(arrays[0]), max(arrays[0].shape[1:])
    times = next((s.row_times for s in matrices if len(s.row_times) == count), ("",) * count)
    shared = [s for s in recording.series if s.values.shape == (samples,) and samples != count]
    recordings = []
    for _, group in itertools.groupby(range(count), lambda row: times[row] or row):
        rows = list(group)
        series = [
            _row(matrix, array[row], row, count)
            for matrix, array in zip(matrices, arrays, strict=True)
            for row in rows
        ]
        facts = (Fact("date", times[rows[0]]), *recording.facts)
        recordings.append(
            unfold(Recording([*shared, *series], facts, remarks=recording.remarks), "row")
        )
    return recordings


def _rows_first(values: np.ndarray) -> np.ndarray:
    """Rows too short to be snapshots show that the snapshots are the columns."""
    return values.T if max(values.shape[1:]) < limits.MIN_SAMPLES else values


def _row(matrix: Series, values: np.ndarray, row: int, count: int) -> Series:
    if values.ndim == 1 and len(matrix.row_names) == count:
        return Series(matrix.row_names[row], values, matrix.measure, matrix.facts)
    return matrix._replace(values=values, row_times=())
