"""A file's groups, segments or sheets: more channels, more samples, or more snapshots."""

import re
from collections.abc import Sequence

import numpy as np

from rul_jax.data.formats.resolver import facts
from rul_jax.data.formats.snapshot import BadFileError
from rul_jax.data.formats.stated import Recording, Series
from rul_jax.data.text import timestamps
from rul_jax.errors import listing

_SAME_MOMENT_S = 1.0
_PLACE = re.compile(r"ch|sensor|point|bearing|pos|slot|mod|dev|card|ai", re.IGNORECASE)


def gather(recordings: Sequence[Recording], per: str) -> list[Recording]:
    """Return a recording for each snapshot. A channel's name that comes again begins a new round."""
    rounds: list[list[Recording]] = []
    for recording in recordings:
        if not rounds or _names(recording) & set().union(*map(_names, rounds[-1])):
            rounds.append([])
        rounds[-1].append(recording)
    merged = [_side_by_side(each) for each in rounds]
    if len(merged) == 1 or per in ("group", "row"):
        return merged
    labels = [each[0].label for each in rounds]
    starts_s = timestamps.parse_times([_recorded(each) for each in merged], "day_first")
    steps_s = np.diff(starts_s)
    follow_on = np.abs(steps_s - [_duration_s(each) for each in merged[:-1]]) < _SAME_MOMENT_S / 10
    at_once = np.all(np.abs(steps_s) < _SAME_MOMENT_S)
    is_segments = not any(labels) or (follow_on.all() and np.all(steps_s > 0))
    if per != "file" and not (at_once or follow_on.all()):
        _refuse_captures(labels, are_timed=bool(np.isfinite(steps_s).all()))
    if is_segments or (per == "file" and np.any(np.abs(steps_s) >= _SAME_MOMENT_S)):
        return [_end_to_end(merged)]
    remark = f"the groups {listing(labels)} have channels of the same names, which are numbered"
    together = _side_by_side(merged)
    return [together._replace(remarks=(*together.remarks, remark))]


def _refuse_captures(labels: Sequence[str], are_timed: bool) -> None:
    """Groups that differ only in a number may be captures, unless they are named for a place."""
    are_counted = len({re.sub(r"\d+", "", label) for label in labels}) == 1
    if are_timed or (labels[0] and are_counted and not _PLACE.match(labels[0].split("/")[-1])):
        what = f"groups ({listing(labels, 3)})" if labels[0] else "segments"
        raise BadFileError(
            f"holds {len(labels)} {what} with the same channels{' at different times' * are_timed}. "
            "Set --config.data.snapshot_per=group if each is a snapshot, or =file if together they "
            "are one",
            "layout",
        )


def _names(recording: Recording) -> set[str]:
    """Each group may have its own times beside other channels, so those do not count."""
    axes = ("t", "time", "x_value")
    names = {series.name.casefold() for series in recording.series}
    return {name for name in names if re.split(r"[ \[(]", name)[0] not in axes}


def _recorded(recording: Recording) -> str:
    stated = facts.recorded([fact for series in recording.series for fact in series.facts])
    return stated or ("" if recording.stamps is None else str(recording.stamps[0]))


def _duration_s(recording: Recording) -> float:
    last = recording.series[-1]
    rates = facts.stated_rates(last.facts)
    return len(last.values) / rates[0].hz if rates else np.nan


def _side_by_side(recordings: Sequence[Recording]) -> Recording:
    """What a group states goes with each of its series."""
    series = [
        each._replace(facts=(*each.facts, *recording.facts))
        for recording in recordings
        for each in recording.series
    ]
    remarks = tuple(remark for recording in recordings for remark in recording.remarks)
    return Recording(series, (), recordings[0].stamps, remarks=remarks)


def _end_to_end(recordings: Sequence[Recording]) -> Recording:
    first = recordings[0]
    if len({tuple(map(_kind, each.series)) for each in recordings}) > 1:
        raise BadFileError(
            "its segments differ in their channels, rates or units. If each is a snapshot, set "
            "--config.data.snapshot_per=group",
            "layout",
        )
    series = [
        each._replace(values=np.concatenate([other.series[i].values for other in recordings]))
        for i, each in enumerate(first.series)
    ]
    return Recording(series, remarks=(*first.remarks, "its segments are joined end to end"))


def _kind(series: Series) -> tuple[object, ...]:
    return series.name, series.measure, *(rate.hz for rate in facts.stated_rates(series.facts))
