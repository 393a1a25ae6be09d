"""The snapshots in a user's files. What listing and probing have parsed is kept for the reading."""

import functools
import itertools
import threading
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import xxhash
from ml_collections import ConfigDict

from rul_jax.config import split_names
from rul_jax.data.folders import names
from rul_jax.data.folders.listing import Listing, Reading
from rul_jax.data.formats import reading
from rul_jax.data.formats.resolver.capture import Capture
from rul_jax.data.formats.resolver.choice import Wanted, choose
from rul_jax.data.formats.snapshot import BadFileError

_KEPT_BYTES = 2**27
_KEPT_FILES = 20_000


class _Request(NamedTuple):
    """The files of a snapshot, or of several, as they are now."""

    paths: tuple[Path, ...]
    versions: tuple[tuple[int, ...], ...]
    words: tuple[str, ...]
    per: str


class _Recent:
    """The captures that were parsed last, up to a limit on their size."""

    def __init__(self) -> None:
        self._kept: dict[Path, tuple[_Request, list[Capture], int]] = {}
        self._bytes, self._lock = 0, threading.Lock()

    def get(self, request: _Request, keep: bool) -> list[Capture]:
        """A file of several snapshots is always kept, as it is read a few at a time."""
        with self._lock:
            known, captures, size = self._kept.pop(request.paths[0], (None, [], 0))
            self._bytes -= size
        if known != request:
            captures = _parse(request)
            size = sum(channel.values.nbytes for each in captures for channel in each.channels)
        if keep or len(captures) > 1:
            with self._lock:
                self._bytes += size - self._kept.pop(request.paths[0], (None, [], 0))[2]
                while self._kept and (self._bytes > _KEPT_BYTES or len(self._kept) > _KEPT_FILES):
                    self._bytes -= self._kept.pop(next(iter(self._kept)))[2]
                self._kept[request.paths[0]] = (request, captures, size)
        return captures


_RECENT = _Recent()


def _request(path: Path, data: ConfigDict) -> _Request:
    paths, versions = names.channel_files(path, data), []
    for each in paths:
        try:
            status = each.stat()
        except OSError as error:
            if each != path and isinstance(error, FileNotFoundError):
                raise BadFileError(
                    f"its other channel's file {each.name} is missing", "short"
                ) from None
            raise reading.as_bad_file(error) from None
        versions.append((status.st_size, status.st_mtime_ns, status.st_ctime_ns))
    return _Request(tuple(paths), tuple(versions), names.channel_words(data), data.snapshot_per)


def _parse(request: _Request) -> list[Capture]:
    files = [reading.read_captures(path, request.per) for path in request.paths]
    if len(files) == 1:
        return files[0]
    return [_joined(captures, request.words) for captures in zip(*files, strict=False)]


def _joined(captures: Sequence[Capture], words: Sequence[str]) -> Capture:
    """Name each file's channel by the file's word."""
    channels = [
        channel._replace(name=f"{word} {channel.name or i}" if len(each.channels) > 1 else word)
        for word, each in zip(words, captures, strict=True)
        for i, channel in enumerate(each.channels)
    ]
    remarks = tuple(dict.fromkeys(remark for each in captures for remark in each.remarks))
    return captures[0]._replace(channels=channels, remarks=remarks, is_named=True)


def read(listing: Listing, data: ConfigDict, wanted: Wanted) -> list[Reading]:
    """Read some entries. Until the layout is known they are probes, which will be read again."""
    readings: list[Reading] = []
    entries = zip(listing.paths, listing.parts or itertools.repeat(0), strict=False)
    for path, group in itertools.groupby(entries, lambda entry: entry[0]):
        parts = [part for _, part in group]
        try:
            captures = _RECENT.get(_request(path, data), keep=wanted.is_probe)
            readings += [_chosen(captures, part, wanted) for part in parts]
        except BadFileError as error:
            readings += [error] * len(parts)
    return readings


def _chosen(captures: Sequence[Capture], part: int, wanted: Wanted) -> Reading:
    if part >= len(captures):
        return BadFileError("the file has lost this snapshot since it was listed", "unavailable")
    try:
        return choose(captures[part], wanted)
    except BadFileError as error:
        return error


class Glance(NamedTuple):
    """What a listing needs to know of a file."""

    shape: tuple[int, ...] = ()  # Empty if it holds no snapshot,
    fault: BadFileError | None = None  # and then this says why.
    recorded: tuple[str, ...] = ("",)  # For each of its snapshots,
    digests: tuple[int, ...] = (0,)  # and so is this.
    rate_hz: float = 0.0


def glance(path: Path, data: ConfigDict) -> Glance:
    try:
        return _glance(_request(path, data), data.channels)
    except BadFileError as error:
        return Glance(fault=error)


@functools.lru_cache(maxsize=2**12)
def _glance(request: _Request, choices: str) -> Glance:
    """A fault that may pass is raised, so that it is not remembered."""
    try:
        captures = _RECENT.get(request, keep=True)
    except BadFileError as error:
        if error.kind == "unavailable":
            raise
        return Glance(fault=error.with_traceback(None))
    recorded, digests = tuple(each.recorded for each in captures), tuple(map(_digest, captures))
    middle = _chosen(
        captures, (len(captures) - 1) // 2, Wanted(choices=tuple(split_names(choices)))
    )
    if isinstance(middle, BadFileError):
        return Glance((), middle.with_traceback(None), recorded, digests)
    return Glance(middle.signal.shape, None, recorded, digests, middle.sample_rate_hz or 0.0)


def _digest(capture: Capture) -> int:
    digest = xxhash.xxh3_64()
    for channel in capture.channels:
        digest.update(channel.values.data)
    return digest.intdigest()
