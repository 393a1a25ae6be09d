"""The times and the order of a unit's snapshots: from their names, `data.period_s` or their content."""

import collections
import itertools
import re
from collections.abc import Hashable, Sequence
from pathlib import Path
from typing import NamedTuple, TypeVar

import numpy as np
from ml_collections import ConfigDict

from rul_jax.data.folders import contents, names
from rul_jax.data.folders.listing import Habits, Listing
from rul_jax.data.text import timestamps
from rul_jax.data.unit import Finding
from rul_jax.errors import InputError, listing

T = TypeVar("T")


class _Entry(NamedTuple):
    name: str  # The file's relative path.
    part: int = 0
    written: str = ""  # The text that gives its time,
    time_s: float = np.nan  # and that time.


def few(items: Sequence[T]) -> Sequence[T]:
    return items[:: max(1, len(items) // 4)]


def arrange(path: Path, files: Sequence[str], data: ConfigDict, habits: Habits) -> Listing:
    """Order the snapshots of some files. Habits that an earlier listing found are kept."""
    is_first, is_divided = not habits.timed_by, data.snapshot_per in ("block", "row", "group")
    if is_first and not data.channel_files:
        _refuse_channels(path, names.seeming_channels(files))
    counts = [len(contents.glance(path / n, data).recorded) if is_divided else 1 for n in files]
    entries = [
        _Entry(n, part) for n, count in zip(files, counts, strict=True) for part in range(count)
    ]
    if habits.timed_by in ("", "name"):
        entries, named = _timed(entries, [names.stem(e.name) for e in entries], data, habits)
    keys = [(e.time_s if e.time_s % 86_400 > 0 else _numbers(e.name), e.part) for e in entries]
    entries, findings = _once(path, entries, keys, data)
    if is_first:
        _refuse_shared_times(path, entries, data)
    if habits.timed_by == "name" or (is_first and _names_give_times(entries)):
        undated = [e.name for e in entries if np.isnan(e.time_s)]
        findings += [Finding("stray", name, "no date in its name; ignored") for name in undated]
        entries = sorted((e for e in entries if np.isfinite(e.time_s)), key=lambda e: e.time_s)
        habits = named._replace(timed_by="name")
    elif habits.timed_by == "period" or (is_first and data.period_s and entries):
        findings += [] if is_divided else _missing_numbers(entries)
        entries = [_Entry(*e[:2], "", data.period_s * i) for i, e in enumerate(entries)]
        habits = habits._replace(timed_by="period")
    elif entries:
        entries, habits = _by_content(path, entries, data, habits)
        entries, repeated = _once(path, entries, [e.time_s for e in entries], data)
        findings += repeated
    if is_first:
        _refuse_overlap(path, entries)
    return Listing(
        [path / entry.name for entry in entries],
        np.array([entry.time_s for entry in entries], float),
        tuple(findings),
        habits,
        [entry.part for entry in entries] if is_divided else (),
        _labels(entries, is_divided),
        any(timestamps.has_zone(entry.written) for entry in few(entries)),
    )


def _timed(
    entries: Sequence[_Entry], texts: Sequence[str], data: ConfigDict, habits: Habits
) -> tuple[list[_Entry], Habits]:
    """Give each entry the time in its text, and remember the order of day and month if they prove it."""
    order = habits.date_order if data.date_order == "auto" else data.date_order
    every = [habits.first_date, *texts]
    times_s = timestamps.parse_times(every, order)
    dated = [text for text, time_s in zip(every, times_s, strict=True) if np.isfinite(time_s)]
    possible = [
        each
        for each in ("day_first", "month_first")
        if order == "auto" and np.isfinite(timestamps.parse_times(dated, each)).all()
    ]
    habits = habits._replace(
        date_order=possible[0] if len(possible) == 1 else order, first_date="".join(dated[:1])[:300]
    )
    timed = zip(entries, texts, times_s[1:].tolist(), strict=True)
    return [_Entry(e.name, e.part, text, time_s) for e, text, time_s in timed], habits


def _numbers(name: str) -> tuple[int, ...]:
    return tuple(map(int, re.findall(r"\d+", names.stem(name))))


def _once(
    path: Path, entries: Sequence[_Entry], keys: Sequence[Hashable], data: ConfigDict
) -> tuple[list[_Entry], list[Finding]]:
    """Count snapshots once that have the same time or number, and the same content."""
    counts, first, kept, findings = collections.Counter(keys), dict[Hashable, _Entry](), [], []
    for entry, key in zip(entries, keys, strict=True):
        original = entry
        if counts[key] > 1 and not (glance := contents.glance(path / entry.name, data)).fault:
            content = (glance.recorded[entry.part], glance.digests[entry.part])
            original = first.setdefault((key, content), entry)
        if original is entry:
            kept.append(entry)
        elif not entry.part:
            findings.append(Finding("copy", entry.name, f"a copy of {original.name}; counted once"))
    return kept, findings


def _tell_apart(entries: Sequence[_Entry]) -> bool:
    """Whether most snapshots have a time of their own, and not just a shared date."""
    return 2 * len({e.time_s for e in entries if np.isfinite(e.time_s)}) > len(entries)


def _names_give_times(entries: Sequence[_Entry]) -> bool:
    # In `2024-03-01_0060` the number is a counter, and so it is in `2024-03-01_0059`.
    undated = {names.family(e.name) for e in entries if np.isnan(e.time_s)}
    has_counter = undated and any(names.family(e.name) in undated for e in entries if e.time_s > 0)
    return _tell_apart(entries) and not has_counter and not any(entry.part for entry in entries)


def _missing_numbers(entries: Sequence[_Entry]) -> list[Finding]:
    steps = np.diff([float(min(10**18, (0, *_numbers(entry.name))[-1])) for entry in entries])
    skips: list[int] = np.flatnonzero(steps > np.median(steps)).tolist() if len(steps) else []
    message = "file numbers are missing before it; counted as one period"
    return [Finding("gap", entries[i + 1].name, message) for i in skips]


def _by_content(
    path: Path, entries: Sequence[_Entry], data: ConfigDict, habits: Habits
) -> tuple[list[_Entry], Habits]:
    def recorded(entry: _Entry) -> str:
        return "".join(contents.glance(path / entry.name, data).recorded[entry.part :][:1])

    # A few files show whether reading them all is of any use.
    is_dated = habits.timed_by or any(timestamps.has_date(recorded(e)) for e in few(entries))
    timed, found = _timed(entries, [recorded(e) if is_dated else "" for e in entries], data, habits)
    if not habits.timed_by:
        if all(contents.glance(path / entry.name, data).fault for entry in few(entries)):
            return timed, habits  # Their fault is the thing to report.
        _refuse_shared_times(path, timed, data)
        distinct = _once(path, timed, [entry.time_s for entry in timed], data)[0]
        if not (_tell_apart(distinct) or _tell_apart(distinct[:-1])):  # The last may be in writing.
            raise InputError(
                f"{path}: neither the names nor the content give each snapshot's time of recording. "
                "Set --config.data.period_s to the seconds between snapshots."
            )
    steps = np.diff([entry.time_s for entry in timed if np.isfinite(entry.time_s)])
    # Names set the order, so that one wrong clock cannot move its file, unless they are clearly no
    # guide: random, reused in a ring, or spread over folders.
    is_ring = np.count_nonzero(steps < 0) == 1 and steps.sum() < 0
    is_spread = any("/" in entry.name or entry.part for entry in timed)
    if len(steps) and (np.mean(steps < 0) > 0.25 or is_ring or is_spread):
        timed.sort(key=lambda entry: np.nan_to_num(entry.time_s, nan=np.inf))
    return timed, found._replace(timed_by="content")


def _refuse_shared_times(path: Path, entries: Sequence[_Entry], data: ConfigDict) -> None:
    """Files that mostly come in sets of one moment are channels."""
    sets = collections.defaultdict(list)
    for entry in entries:
        if entry.time_s % 86_400 > 0 and not entry.part:
            sets[entry.time_s].append(entry.name)
    shared = [each for each in sets.values() if len(each) > 1]
    if len(shared) > 1 and 2 * sum(map(len, shared)) > len(entries) and not data.channel_files:
        _refuse_channels(path, names.differing_words(max(shared, key=len)))


def _refuse_channels(path: Path, words: Sequence[str]) -> None:
    if words:
        raise InputError(
            f"{path}: its files come in sets whose names differ only in {listing(words)}. If each file "
            f"is a channel, set --config.data.channel_files={','.join(words)}. If each is a snapshot, "
            "set it to none. If they are of different units, give each unit a folder of its own, "
            "directly in the fleet's."
        )


def _refuse_overlap(path: Path, entries: Sequence[_Entry]) -> None:
    """Subfolders that were recorded at the same time are not one unit's."""
    folders = (entry.name.partition("/")[0] for entry in entries if "/" in entry.name)
    turns = [name for name, _ in itertools.groupby(folders) if not names.is_storage(name)]
    if len(turns) > 2 * len(set(turns)):
        raise InputError(
            f"{path}: the subfolders {listing(dict.fromkeys(turns))} cover the same time. If they are "
            "units, name this folder as the fleet's. If they are channels, set --config.data.channel_files."
        )


def _labels(entries: Sequence[_Entry], is_divided: bool) -> Sequence[str]:
    """A file goes by its own name wherever it is moved, unless another has that name too."""
    if not (is_divided or any("/" in entry.name for entry in entries)):
        return ()
    counts = collections.Counter(map(names.base, {entry.name for entry in entries}))
    files = (e.name if counts[names.base(e.name)] > 1 else names.base(e.name) for e in entries)
    return [
        f"{file} #{e.part + 1}" if is_divided else file
        for file, e in zip(files, entries, strict=True)
    ]
