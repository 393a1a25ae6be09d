"""What is wrong with a snapshot in itself: lost values, clipping, a repeat of an earlier one."""

from typing import NamedTuple

import numpy as np
import xxhash

from rul_jax.data import quantities
from rul_jax.data.audit.remarks import Remark
from rul_jax.data.unit import Unit

_LARGEST_VALUE = 1e12
_BLOCK_VALUES = 2**17
_REMEMBERED = 1000  # Snapshots that a repeat is looked for among.
_FROZEN_ROWS = 10


class Content(NamedTuple):
    """Of a unit's next snapshots. The arrays are [snapshots, channels], but for `valid`."""

    level: np.ndarray  # RMS, or a trend column's size if it is one of vibration; else NaN.
    working: np.ndarray  # Whether the channel has a value.
    valid: np.ndarray
    remarks: list[Remark]


class Memory(NamedTuple):
    """What a repeat is told from."""

    digests: np.ndarray = np.empty(0, np.uint64)
    files: str = ""  # Theirs, each ended by a null character.
    last_row: np.ndarray = np.empty(0)  # Of trends,
    repeats: int = 0  # how often it has come again,
    changes: int = 0  # and how many rows were no repeat.


def check(state: Memory, unit: Unit, readable: np.ndarray) -> tuple[Memory, Content, bytes]:
    """Check the snapshots that could be read. Also return bytes that identify their content."""
    return (_check_trends if unit.signals is None else _check_waveforms)(state, unit, readable)


def _measure(signals: np.ndarray) -> tuple[np.ndarray, ...]:
    """Return digests, and each channel's RMS, peak, samples at the peak and values out of range."""
    count, parts = max(1, _BLOCK_VALUES // signals[0].size), []
    for start in range(0, len(signals), count):  # In blocks that stay in the processor's cache.
        with np.errstate(invalid="ignore", over="ignore"):
            block = np.ascontiguousarray(signals[start : start + count], np.float32)
            size = np.abs(block)
            peak = size.max(-1, keepdims=True)
            lost = np.zeros(block.shape[:2], int)
            if not peak.max() < _LARGEST_VALUE:
                lost = np.sum(~(size < _LARGEST_VALUE), axis=-1)
            at_peak = (size == peak).sum(-1, dtype=np.int32)
            centred = block - block[..., :1]  # Exact for a flat channel.
            centred -= centred.mean(-1, keepdims=True)
            rms = np.sqrt(np.vecdot(centred, centred) / block.shape[-1])
        digests = np.array([xxhash.xxh3_64_intdigest(signal.data) for signal in block], np.uint64)
        parts.append((digests, rms, peak[..., 0], at_peak, lost))
    return tuple(map(np.concatenate, zip(*parts, strict=True)))


def _check_waveforms(
    state: Memory, unit: Unit, readable: np.ndarray
) -> tuple[Memory, Content, bytes]:
    assert unit.signals is not None
    digests, rms, peak, at_peak, lost = _measure(unit.signals)
    working, remarks = lost == 0, []
    valid = readable & working.any(1)
    for row in np.flatnonzero(readable & ~working.all(1)).tolist():
        names = ", ".join(np.array(unit.channels)[~working[row]])
        message = (
            f"{lost[row].sum()} values of channel {names} are missing, not numbers or out of range"
        )
        remarks.append(Remark(row, "not_a_number", message, not valid[row], on_row=True))
    level = np.where(working, rms.astype(float), np.nan)
    at_peak = np.where(level > 0, at_peak, 0)
    for row in np.flatnonzero(
        valid & (at_peak.max(1) >= max(4, unit.layout.samples / 1000))
    ).tolist():
        i = at_peak[row].argmax()
        message = (
            f"channel {unit.channels[i]} has {at_peak[row, i]} samples at {peak[row, i]:g}; kept"
        )
        remarks.append(Remark(row, "clipping", message))
    seen = dict(zip(state.digests.tolist(), state.files.split("\0"), strict=False))
    for row in np.flatnonzero(valid & (level > 0).any(1)).tolist():
        if earlier := seen.get(int(digests[row])):
            valid[row] = False
            remarks.append(Remark(row, "duplicate", f"holds the same signal as {earlier}", True))
            continue
        seen[int(digests[row])] = unit.files[row]
        if len(seen) > _REMEMBERED:
            del seen[next(iter(seen))]
    state = state._replace(digests=np.array(list(seen), np.uint64), files="\0".join(seen.values()))
    return state, Content(level, working, valid, remarks), digests[readable].astype("<u8").tobytes()


def _check_trends(state: Memory, unit: Unit, readable: np.ndarray) -> tuple[Memory, Content, bytes]:
    values = np.stack(list(unit.readings.values()), axis=1)
    working = np.abs(values) < _LARGEST_VALUE
    level, columns = np.full(values.shape, np.nan), quantities.level_columns(unit.channels)
    for i in columns:
        level[working[:, i], i] = quantities.as_size(unit.channels[i], values[working[:, i], i])
    if columns and quantities.kind_of(unit.channels[columns[0]], np.empty(0)) == quantities.BAND:
        level[:, columns] = np.linalg.norm(
            level[:, columns], axis=1, keepdims=True
        )  # One sensor's.
    # A historian goes on writing a lost sensor's last values. That shows only in readings that used to vary.
    rows = np.flatnonzero(readable & working.any(1))
    marked = np.where(working, values, np.inf)[rows]
    before = state.last_row if state.last_row.size else np.full(values.shape[1], np.nan)
    changed = (marked != np.vstack([before, marked])[:-1]).any(1)
    numbers = np.arange(len(rows))
    repeats = numbers - np.maximum.accumulate(np.where(changed, numbers, -1 - state.repeats))
    changes = state.changes + np.cumsum(changed)
    is_frozen = (repeats >= _FROZEN_ROWS) & (changes > _FROZEN_ROWS) & ~(level[rows] <= 0).any(1)
    valid = np.zeros(len(values), bool)
    valid[rows[~is_frozen]] = True
    remarks = [
        Remark(
            np.flatnonzero(readable & ~working.any(1)),
            "not_a_number",
            "the row holds no reading",
            True,
        ),
        Remark(rows[is_frozen], "duplicate", "the readings no longer change at all", True),
    ]
    if len(rows):
        state = state._replace(
            last_row=marked[-1], repeats=int(repeats[-1]), changes=int(changes[-1])
        )
    return state, Content(level, working, valid, remarks), values.tobytes()
