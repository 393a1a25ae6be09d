"""From what a file states to its captures: each snapshot's channels, with their rates and units."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from rul_jax.data.formats import measures
from rul_jax.data.formats.resolver import blocks, clocks, facts, groups, matrices, rates, roles
from rul_jax.data.formats.snapshot import BadFileError
from rul_jax.data.formats.stated import Recording, Series, words
from rul_jax.data.text import timestamps
from rul_jax.errors import listing

_UNREAD = {
    "counter": "counts up, like a time or an index",
    "no time": "is named like a time but does not count up",
    "words": "holds words",
}


class Channel(NamedTuple):
    name: str
    values: np.ndarray  # float32
    role: str
    measure: str
    rate_hz: float  # 0 if not known.
    doubt: str  # Why it is not, though the file speaks of it.


class Capture(NamedTuple):
    """One snapshot before its channels are chosen. They may differ in rate and length."""

    channels: list[Channel]
    recorded: str
    speed_rpm: float
    remarks: tuple[str, ...]
    is_named: bool = True  # Whether its names are those of channels, and not of the recording.


def resolve(recordings: Sequence[Recording], per: str = "auto") -> list[Capture]:
    """Return a file's captures. `per` is `data.snapshot_per`."""
    recordings = [recording for recording in recordings if recording.series]
    if not recordings:
        raise BadFileError("holds no array of samples")
    if per == "row" and any(s.values.ndim > 1 for each in recordings for s in each.series):
        snapshots = [row for recording in recordings for row in matrices.by_row(recording)]
    else:
        snapshots = groups.gather([matrices.unfold(each, per) for each in recordings], per)
    return [capture for snapshot in snapshots for capture in _captures(snapshot, per)]


def _captures(recording: Recording, per: str) -> list[Capture]:
    series = [each._replace(facts=(*each.facts, *recording.facts)) for each in recording.series]
    recording = recording._replace(series=[roles.labelled(each) for each in series], facts=())
    if {"age_h", "health"} <= {each.name for each in series}:
        raise BadFileError("holds forecasts, not vibration")
    assigned = roles.assign(recording.series)
    if spread := blocks.spread_channels(recording, assigned):
        recording, assigned = spread, roles.assign(spread.series)
    times = _clocks(recording, assigned)
    length = max(len(each.values) for each in recording.series)
    parts = blocks.divide(recording, _block_starts(recording, assigned, times, length), length, per)
    if len(parts) == 1:
        return [_capture(parts[0], assigned, times)]
    pairs = zip(recording.series, assigned, strict=True)
    assigned = [role for each, role in pairs if len(each.values) == length]
    return [_capture(part, assigned, _clocks(part, assigned)) for part in parts]


def _block_starts(
    recording: Recording, assigned: Sequence[str], times: Sequence[clocks.Clock], length: int
) -> np.ndarray:
    """Return the rows of the longest table at which a clock or a label shows a new capture."""
    own = [clock for clock in times if len(clock.seconds) == length]
    if own:  # Of several, such as a date and the seconds since it, the finest tells.
        clocks.refuse_trends(max(own, key=lambda clock: np.count_nonzero(np.diff(clock.seconds))))
    starts = [clocks.breaks(clock) for clock in own] + [
        blocks.changes(each, role)
        for each, role in zip(recording.series, assigned, strict=True)
        if role in ("block", "words", "index") and len(each.values) == length
    ]
    return np.unique(np.concatenate([[], *starts])).astype(int)


def _clocks(recording: Recording, assigned: Sequence[str]) -> list[clocks.Clock]:
    found = [
        clocks.of_column(series.name, series.values, series.measure or _unit_in(series.name))
        for series, role in zip(recording.series, assigned, strict=True)
        if role == "time"
    ]
    return found if recording.stamps is None else [*found, clocks.of_stamps(recording.stamps)]


def _unit_in(name: str) -> str:
    """Find the unit in a name such as `seconds_elapsed`."""
    return next((w for w in words(name) if measures.quantity(w) == "time"), "")


def _capture(recording: Recording, assigned: Sequence[str], times: list[clocks.Clock]) -> Capture:
    measured = [(len(clock.seconds), *clocks.rate(clock)) for clock in times]
    kept, remarks = _without_axes(recording, assigned)
    names = [series.name for series, _ in kept]
    channels = []
    for series, role in kept:
        timed = [rate for length, rate, _ in measured if rate and length == len(series.values)]
        rate_hz, doubt = rates.decide(
            [*facts.stated_rates(series.facts, series.name, names), *timed]
        )
        measure = series.measure or facts.measure(series.facts, series.name, names)
        with np.errstate(over="ignore"):  # The audit reports what float32 cannot hold.
            values = np.array(series.values, np.float32)
        channels.append(Channel(series.name, values, role, measure, rate_hz, doubt))
    stated = list(dict.fromkeys(fact for series, _ in kept for fact in series.facts))
    speeds = [float(np.nanmedian(np.abs(each.values))) for each in channels if each.role == "speed"]
    speed_rpm = facts.speed_rpm(stated, max(each.rate_hz for each in channels))
    return Capture(
        channels,
        _first_time(recording, times) or facts.recorded(stated),
        next((speed for speed in speeds if 0 < speed < np.inf), speed_rpm),
        (*recording.remarks, *remarks, *(remark for _, _, remark in measured if remark)),
        not (len(kept) == 1 and kept[0][0].is_variable),
    )


def _without_axes(
    recording: Recording, assigned: Sequence[str]
) -> tuple[list[tuple[Series, str]], list[str]]:
    """Return the series that may be channels, and remarks on those that are dropped."""
    pairs = list(zip(recording.series, assigned, strict=True))
    spectral = {len(series.values) for series, role in pairs if role == "frequency"}
    spectral -= {len(series.values) for series, role in pairs if role == "time"}
    kept, remarks, spectra = [], [], []
    for position, (series, role) in enumerate(pairs):
        name = repr(series.name) if series.name else f"column {position + 1}"
        if role in _UNREAD:
            remarks.append(f"{name} {_UNREAD[role]}, and is not read")
        elif role in roles.AXES:
            continue
        elif (
            role == "spectrum" or len(series.values) in spectral or facts.is_spectrum(series.facts)
        ):
            spectra.append(name)
            remarks.append(f"{name} is a spectrum, and is not read")
        else:
            kept.append((series, role))
    if spectra and not any(role in ("vibration", "unknown") for _, role in kept):
        raise BadFileError(
            f"holds a spectrum ({listing(spectra, 3)} over frequency), not a waveform. Export the "
            "waveforms, or put the levels of some bands in trends.csv: see docs/own-data.md",
            "not_waveform",
        )
    if not kept:
        raise BadFileError("no column holds vibration")
    return kept, remarks


def _first_time(recording: Recording, times: Sequence[clocks.Clock]) -> str:
    if recording.stamps is not None and timestamps.has_date(first := recording.stamps[0] or ""):
        return first
    return next((f"{1000 * clock.seconds[0]:.0f}" for clock in times if clock.is_unix), "")
