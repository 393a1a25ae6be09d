"""One snapshot as read, and fitting it to a fleet's layout."""

import collections
import functools
import os
import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from rul_jax.data import limits
from rul_jax.data.formats import measures
from rul_jax.data.unit import Layout, channel_index, positions
from rul_jax.errors import InputError, listing

DRIFT = 0.03  # A cheap sensor's clock may be this far from the fleet's rate.
SET_RATE = "set --config.data.sample_rate_hz"


class Snapshot(NamedTuple):
    """Channels of one rate and length. What the file does not say is empty, 0 or None."""

    signal: np.ndarray  # [channels, samples]
    channels: tuple[str, ...] = ()
    sample_rate_hz: float | None = None
    recorded: str = ""  # Text that holds the time of recording.
    measures: tuple[str, ...] = ()
    speed_rpm: float = 0.0
    doubt: str = ""  # Why there is no rate, though the file speaks of one.
    remarks: tuple[str, ...] = ()  # What was dropped or joined.

    @property
    def names(self) -> tuple[str, ...]:
        return self.channels or positions(len(self.signal))

    def with_measure(self, measure: str) -> "Snapshot":
        """Give this unit of measure to the channels that state none."""
        stated = self.measures or [""] * len(self.signal)
        return self._replace(measures=tuple(own or measure for own in stated))


class BadFileError(InputError):
    """A file that cannot be used. `kind` is the audit's name for the fault."""

    def __init__(self, message: str, kind: str = "unreadable") -> None:
        super().__init__(message)
        self.kind = kind


def common_layout(probes: Sequence[Snapshot], rate_hz: float) -> Layout:
    """Return the layout that most of the probed files have, in the first units of measure that they state.

    `rate_hz` is the configured rate, or 0 to take the files'.
    """
    spellings = [_lasting(probe.names) for probe in probes]
    usual = collections.Counter(spellings).most_common(1)[0][0]
    alike = [probe for probe, names in zip(probes, spellings, strict=True) if names == usual]
    channels = alike[0].names
    if _unnumbered(channels) != channels and any(probe.names != channels for probe in alike):
        channels = _unnumbered(channels)
    stated = zip(*(probe.measures for probe in alike if probe.measures), strict=True)
    first_measures = tuple(next(filter(None, each), "") for each in stated)
    # Some recorders' lengths vary by a few samples: take one that nearly all files reach.
    lengths = np.array([probe.signal.shape[1] for probe in probes])
    median = np.quantile(lengths, 0.5, method="higher")
    samples = int(np.quantile(lengths[lengths >= (1 - DRIFT) * median], 0.2, method="lower"))
    limits.check_snapshot("The usual file", len(channels), samples)
    return Layout(channels, samples, rate_hz or _usual_rate_hz(probes), first_measures)


def _usual_rate_hz(probes: Sequence[Snapshot]) -> float:
    if rates := sorted(probe.sample_rate_hz for probe in probes if probe.sample_rate_hz):
        return rates[len(rates) // 2]
    doubt = next((probe.doubt for probe in probes if probe.doubt), "")
    reason = (
        f"The files' sample rate is in doubt: {doubt}" if doubt else "The files give no sample rate"
    )
    raise InputError(f"{reason}. Set --config.data.sample_rate_hz.")


def conform(
    snapshot: Snapshot, layout: Layout, rate_hz: float = 0, chosen: bool = False
) -> np.ndarray:
    """Return the layout's channels and samples, in its units of measure.

    `rate_hz` is the configured rate. If it is the layout's it wins, and else it stands in where the
    file gives none. `chosen` says that the user picked the channels.
    """
    if rate_hz != layout.sample_rate_hz:
        _check_rate(snapshot, snapshot.sample_rate_hz or rate_hz, layout.sample_rate_hz)
    rows = matching_rows(snapshot.channels, len(snapshot.signal), layout.channels, chosen)
    if snapshot.signal.shape[1] < layout.samples:
        raise BadFileError(
            f"short or cut off: {snapshot.signal.shape[1]} of {layout.samples} samples", "short"
        )
    is_whole = rows == tuple(range(len(snapshot.signal)))
    signal = snapshot.signal[slice(None) if is_whole else list(rows), : layout.samples]
    if not (snapshot.measures and layout.measures):
        return signal
    stated = tuple(snapshot.measures[row] for row in rows)
    return signal if stated == layout.measures else signal * _factors(stated, layout)


def _check_rate(snapshot: Snapshot, rate_hz: float, wanted_hz: float) -> None:
    if not rate_hz:
        reason = snapshot.doubt or "the file gives no sample rate"
        raise BadFileError(f"{reason}; {SET_RATE}", "rate")
    if abs(rate_hz / wanted_hz - 1) > DRIFT:
        raise BadFileError(f"the sample rate is {rate_hz:g} Hz, not {wanted_hz:g} Hz", "rate")


def _factors(stated: tuple[str, ...], layout: Layout) -> np.ndarray:
    factors = list(map(measures.factor, stated, layout.measures))
    if None in factors:
        i = factors.index(None)
        raise BadFileError(
            f"channel {layout.channels[i]} is in {stated[i]}, which cannot be converted to "
            f"{layout.measures[i]}",
            "measure",
        )
    return np.array(factors, np.float32)[:, None]


@functools.lru_cache(maxsize=256)
def matching_rows(
    names: tuple[str, ...], count: int, wanted: tuple[str, ...], chosen: bool
) -> tuple[int, ...]:
    """Match channels by name; by position only where one side has no names."""
    # Without names, one column more may mean that all have moved.
    if (names or chosen) and (rows := named_rows(names or positions(count), wanted)):
        return rows
    if count == len(wanted) and (not names or wanted == positions(count)):
        return tuple(range(count))
    raise BadFileError(
        f"the channels are {listing(names or positions(count), 8)}, not {listing(wanted, 8)}",
        "channels",
    )


@functools.lru_cache(maxsize=256)
def named_rows(names: tuple[str, ...], wanted: tuple[str, ...]) -> tuple[int, ...]:
    """Find all wanted names, or none. The unit in `accel_g` and the number in `R501_inboard` may differ."""
    for have, want in (
        (tuple(map(str.casefold, names)), tuple(map(str.casefold, wanted))),
        (_lasting(names), _lasting(wanted)),
    ):
        if all(have.count(name) == 1 for name in want) and len(set(want)) == len(want):
            return tuple(map(have.index, want))
    return ()


def chosen_rows(names: tuple[str, ...], choices: Sequence[str]) -> tuple[int, ...]:
    """Find what `data.channels` asks for, by name or position."""
    found = (named_rows(names, (choice,)) or (channel_index(names, choice),) for choice in choices)
    return tuple(dict.fromkeys(rows[0] for rows in found))


def _unnumbered(names: tuple[str, ...]) -> tuple[str, ...]:
    """Drop a numbered first word that all names share: it tells the recording, not the channel."""
    shared = re.match(r"[^\W\d]*\d\d+[_ .]", os.path.commonprefix(names))
    return tuple(name[shared.end() :] or name for name in names) if shared else names


def _lasting(names: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(measures.split_suffix(name)[0].casefold() for name in _unnumbered(names))
