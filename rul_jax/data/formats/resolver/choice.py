"""Which of a capture's channels make the snapshot."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from rul_jax.data.formats.resolver.capture import Capture, Channel
from rul_jax.data.formats.resolver.clocks import TRENDS
from rul_jax.data.formats.snapshot import BadFileError, Snapshot, chosen_rows, named_rows
from rul_jax.data.unit import positions
from rul_jax.errors import InputError, listing

_SLOW = 8  # A channel with this many times fewer samples is a slow reading.
_REASONS = {
    "speed": "gives the speed",
    "other": "is not vibration",
    "summary": "is a summary value",
    "unknown": "has another rate or length than the vibration",
    "vibration": "has far fewer samples than the others",
}


class Wanted(NamedTuple):
    """With neither field, the file's vibration channels."""

    channels: tuple[str, ...] = ()  # The layout's, once it is known.
    choices: tuple[str, ...] = ()  # `data.channels`
    is_probe: bool = False  # The file will be read again, so its content is worth keeping.


def choose(capture: Capture, wanted: Wanted) -> Snapshot:
    """Take the layout's channels if the file has them, else the user's choice, else its vibration."""
    every = capture.channels
    names = _names(every)
    rows = named_rows(names, wanted.channels) if names and wanted.channels else ()
    is_named, remarks = capture.is_named or bool(rows or wanted.choices), []
    if not rows and wanted.choices:
        rows = _chosen(names or positions(len(every)), wanted)
    if not rows:
        is_all = wanted.channels == positions(len(every)) and _are_alike(every)
        rows = tuple(range(len(every))) if is_all else _vibration(every)
    if not wanted.choices:
        remarks = [
            f"channel {names[i] if names else i} {_reason(each, every[rows[0]])}, and is not read; "
            "--config.data.channels chooses"
            for i, each in enumerate(every)
            if i not in rows
        ]
    kept = [every[row] for row in rows]
    if wanted == Wanted(is_probe=True) and all(_are_magnitudes(each.values) for each in kept):
        raise BadFileError(
            "its values are never negative and mostly near 0, like a spectrum's. Export the waveforms, or "
            "put levels in trends.csv. If they are waveforms, name the channels in --config.data.channels",
            "not_waveform",
        )
    if not _have_one_rate(kept):
        raise _mixed(kept)
    samples = min(len(each.values) for each in kept)
    if any(len(each.values) > samples for each in kept):
        remarks.append("its channels differ in length, and are cut to the shortest")
    doubt = next((each.doubt for each in kept if each.doubt), "")
    shown = names or (positions(len(every)) if wanted.choices else ())
    return Snapshot(
        np.array([each.values[:samples] for each in kept]),
        tuple(shown[row] for row in rows) if shown and is_named else (),
        None if doubt else max(each.rate_hz for each in kept) or None,
        capture.recorded,
        tuple(each.measure for each in kept) if any(each.measure for each in kept) else (),
        capture.speed_rpm,
        doubt,
        (*capture.remarks, *remarks),
    )


def _names(channels: Sequence[Channel]) -> tuple[str, ...]:
    """Return names that differ, or none."""
    names = [channel.name for channel in channels]
    if not any(names):
        return ()
    if not all(names) or len({name.casefold() for name in names}) < len(names):
        return tuple(f"{name} {i}".strip() for i, name in enumerate(names))
    return tuple(names)


def _chosen(names: tuple[str, ...], wanted: Wanted) -> tuple[int, ...]:
    try:
        return chosen_rows(names, wanted.choices)
    except InputError as error:
        if wanted.channels:  # It may still match the layout by position.
            return ()
        raise BadFileError(str(error).rstrip("."), "channels") from None


def _vibration(every: Sequence[Channel]) -> tuple[int, ...]:
    """Leave out other quantities and slow readings. What remains must have one rate and length."""
    rows = [i for i, each in enumerate(every) if each.role in ("vibration", "unknown")]
    summaries = [each.name for each in every if each.role == "summary"]
    if summaries and len(summaries) >= len(rows):
        rows = [i for i in rows if every[i].values.min() < 0 or every[i].role == "vibration"]
        if not rows:
            raise BadFileError(
                f"{listing(summaries, 3)} are trend values, not a waveform. {TRENDS}",
                "not_waveform",
            )
    rows = rows or list(range(len(every)))
    if not _are_alike([every[i] for i in rows]):
        sure = [every[i] for i in rows if every[i].role == "vibration"]
        rows = [i for i in rows if not sure or any(_are_alike([every[i], each]) for each in sure)]
        longest = max(len(every[i].values) for i in rows)
        rows = [i for i in rows if _SLOW * len(every[i].values) > longest]
    if not _are_alike([every[i] for i in rows]):
        raise _mixed([every[i] for i in rows])
    return tuple(rows)


def _are_magnitudes(values: np.ndarray) -> bool:
    """A waveform that is never negative swings about an offset.

    Only probes are judged so, because hard impacts can make one snapshot look the same.
    """
    return bool(values.min() >= 0 and 12 * values.min() < 3 * np.median(values) < values.max())


def _reason(channel: Channel, read: Channel) -> str:
    is_extra = channel.role in ("vibration", "unknown") and _are_alike([channel, read])
    return "is not in most files" if is_extra else _REASONS[channel.role]


def _have_one_rate(channels: Sequence[Channel]) -> bool:
    rates_hz = [channel.rate_hz for channel in channels if channel.rate_hz]
    return not rates_hz or max(rates_hz) <= 1.001 * min(rates_hz)


def _are_alike(channels: Sequence[Channel]) -> bool:
    lengths = [len(channel.values) for channel in channels]
    return _have_one_rate(channels) and min(lengths) >= 0.9 * max(lengths)


def _mixed(channels: Sequence[Channel]) -> BadFileError:
    described = (
        f"{each.name} ({len(each.values):,} samples{f' at {each.rate_hz:g} Hz' * bool(each.rate_hz)})"
        for each in channels
    )
    return BadFileError(
        f"its channels differ in rate or length: {listing(described, 6)}. Choose some that agree "
        "with --config.data.channels",
        "layout",
    )
