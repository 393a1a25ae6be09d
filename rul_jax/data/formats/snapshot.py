"""One file's content, and fitting it to a fleet's layout."""

import collections
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from rul_jax.data import limits
from rul_jax.data.unit import Layout, channel_index, positions
from rul_jax.errors import InputError, listing

_RATE_TOLERANCE = 2e-3


class Snapshot(NamedTuple):
    """A file as read. What the file does not say is empty or None."""

    signal: np.ndarray  # [channels, samples]
    channels: tuple[str, ...] = ()
    sample_rate_hz: float | None = None
    recorded: str = ""  # Text that holds the time of recording.

    @property
    def names(self) -> tuple[str, ...]:
        return self.channels or positions(len(self.signal))


class BadFileError(InputError):
    """A file that cannot be used. `kind` is the audit's name for the fault."""

    def __init__(self, message: str, kind: str = "unreadable") -> None:
        super().__init__(message)
        self.kind = kind


def common_layout(probes: Sequence[Snapshot], choices: Sequence[str], rate_hz: float) -> Layout:
    """Return the layout that most of the probed files have.

    Args:
        probes: Some of the fleet's files.
        choices: The channels wanted, by name or position; none means all.
        rate_hz: The configured rate, or 0 to take the files'.
    """
    spellings = collections.Counter(tuple(map(str.casefold, probe.names)) for probe in probes)
    usual = spellings.most_common(1)[0][0]
    names = next(p.names for p in probes if tuple(map(str.casefold, p.names)) == usual)
    channels = tuple(dict.fromkeys(names[channel_index(names, c)] for c in choices)) or names
    rates = sorted(probe.sample_rate_hz for probe in probes if probe.sample_rate_hz)
    if not (rate_hz or rates):
        raise InputError("The files give no sample rate. Set --config.data.sample_rate_hz.")
    # Some recorders' lengths vary by a few samples: take one that nearly all files reach.
    lengths = np.array([probe.signal.shape[1] for probe in probes])
    median = np.quantile(lengths, 0.5, method="higher")
    samples = int(np.quantile(lengths[lengths >= 0.99 * median], 0.2, method="lower"))
    limits.check_snapshot("The usual file", len(channels), samples)
    return Layout(channels, samples, rate_hz or rates[len(rates) // 2])


def conform(
    snapshot: Snapshot, layout: Layout, rate_hz: float = 0, chosen: bool = False
) -> np.ndarray:
    """Return the layout's channels and samples.

    `rate_hz` stands in where the file gives none. `chosen` says that the user picked the channels.
    """
    rate_hz = snapshot.sample_rate_hz or rate_hz
    if not rate_hz:
        raise BadFileError(
            "the file gives no sample rate; set --config.data.sample_rate_hz", "rate"
        )
    if abs(rate_hz / layout.sample_rate_hz - 1) > _RATE_TOLERANCE:
        raise BadFileError(
            f"the sample rate is {rate_hz:g} Hz, not {layout.sample_rate_hz:g} Hz", "rate"
        )
    rows = _rows(snapshot, layout.channels, chosen)
    if snapshot.signal.shape[1] < layout.samples:
        raise BadFileError(
            f"short or cut off: {snapshot.signal.shape[1]} of {layout.samples} samples", "short"
        )
    return snapshot.signal[rows, : layout.samples]


def _rows(snapshot: Snapshot, wanted: tuple[str, ...], chosen: bool) -> list[int]:
    """Match channels by name; by position only where one side has no names."""
    count, names = len(snapshot.signal), [name.casefold() for name in snapshot.names]
    # Without names, one column more may mean that all have moved.
    if (snapshot.channels or chosen) and all(name.casefold() in names for name in wanted):
        return [names.index(name.casefold()) for name in wanted]
    if count == len(wanted) and (not snapshot.channels or wanted == positions(count)):
        return list(range(count))
    raise BadFileError(
        f"the channels are {listing(snapshot.names, 8)}, not {listing(wanted, 8)}", "channels"
    )
