"""Whether a snapshot's signal can be trusted, given its unit's earlier ones."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import xxhash

from rul_jax.data.unit import Finding

REFERENCE_SNAPSHOTS = 20
_STOPPED = 0.15  # Of the unit's own early RMS, on its strongest channel.
_DEAD = 0.05  # The same, on one channel.
_LARGEST_VALUE = 1e12
_BLOCK_VALUES = 2**17


class Measures(NamedTuple):
    """Of one snapshot. The lists have an entry per channel."""

    digest: int
    out_of_range: int  # How many values.
    rms: list[float]
    peak: list[float]
    at_peak: list[int]


def measure(signals: np.ndarray) -> Iterator[Measures]:
    """Measure [snapshots, channels, samples], in blocks that stay in the processor's cache."""
    count = max(1, _BLOCK_VALUES // signals[0].size)
    for start in range(0, len(signals), count):
        with np.errstate(invalid="ignore", over="ignore"):
            block = np.ascontiguousarray(signals[start : start + count], np.float32)
            size = np.abs(block)
            peak = size.max(-1, keepdims=True)
            out_of_range = np.zeros(len(block), int)
            if not peak.max() < _LARGEST_VALUE:
                out_of_range = np.sum(~(size < _LARGEST_VALUE), axis=(1, 2))
            at_peak = (size == peak).sum(-1, dtype=np.int32)
            centred = block - block[..., :1]  # Exact for a flat channel.
            centred -= centred.mean(-1, keepdims=True)
            rms = np.sqrt(np.vecdot(centred, centred) / block.shape[-1])
        digests = [xxhash.xxh3_64_intdigest(signal.data) for signal in block]
        columns = (out_of_range, rms, peak[..., 0], at_peak)
        yield from map(Measures, digests, *(column.tolist() for column in columns))


class SignalCheck:
    """Judges one unit's snapshots in order. Under `floor_rms` a rig is taken as stopped."""

    def __init__(self, channels: Sequence[str], floor_rms: float) -> None:
        self._channels, self._floor_rms = channels, floor_rms
        self._seen: dict[int, str] = {}
        self._early_rms: list[list[float]] = []
        self._reference = [0.0] * len(channels)

    def __call__(self, file: str, measures: Measures, samples: int) -> Finding | None:
        if fault := self._fault(measures):
            return Finding(fault[0], file, fault[1], left_out=True)
        self._seen[measures.digest] = file
        if len(self._early_rms) < REFERENCE_SNAPSHOTS:
            self._early_rms.append(measures.rms)
            middle = (len(self._early_rms) - 1) // 2
            self._reference = np.sort(self._early_rms, axis=0)[middle].tolist()
        count, channel, peak = max(
            zip(measures.at_peak, self._channels, measures.peak, strict=True), key=lambda c: c[0]
        )
        if count >= max(4, samples / 1000):
            message = f"channel {channel} has {count} samples at {peak:g}; kept"
            return Finding("clipping", file, message)
        return None

    def _fault(self, measures: Measures) -> tuple[str, str] | None:
        """Return the kind of fault that leaves a snapshot out, and its message."""
        if count := measures.out_of_range:
            return "not_a_number", f"{count} values are missing, not numbers or out of range"
        strongest, usual = max(measures.rms), max(self._reference)
        if strongest <= self._floor_rms:
            return "stopped", (
                f"RMS {strongest:.3g} is under a twentieth of the fleet's: the rig is stopped, "
                "or the gain or unit of measure differs"
            )
        if strongest < _STOPPED * usual:
            return "stopped", f"the rig is stopped: RMS {strongest:.3g} against {usual:.3g}"
        for channel, rms, early in zip(self._channels, measures.rms, self._reference, strict=True):
            if rms <= _DEAD * early:
                return "dead_channel", f"channel {channel} is dead"
        if measures.digest in self._seen:
            return "duplicate", f"holds the same signal as {self._seen[measures.digest]}"
        return None
