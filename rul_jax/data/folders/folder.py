"""Reading a listing of snapshot files into a unit, for any file format."""

import collections
import contextlib
import warnings
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
from ml_collections import ConfigDict
from tqdm import tqdm

from rul_jax.config import split_names
from rul_jax.data import cache, limits
from rul_jax.data.folders import names, notes
from rul_jax.data.folders.listing import Format, Habits, Listing, Reading
from rul_jax.data.folders.notes import Note
from rul_jax.data.formats import measures
from rul_jax.data.formats.resolver.choice import Wanted
from rul_jax.data.formats.snapshot import (
    DRIFT,
    BadFileError,
    Snapshot,
    common_layout,
    conform,
    matching_rows,
)
from rul_jax.data.unit import SPEED, Layout, Unit
from rul_jax.errors import InputError
from rul_jax.system import cores, files

__all__ = ["Format", "Habits", "Listing"]

_BATCH_VALUES = 2**19
_VALUES_IN_READING = 2**22
_READERS_VERSION = 2  # Raise it when the same files would be read in another way.


def data_root(data: ConfigDict) -> Path:
    if not data.root:
        raise InputError("Name the data's folder with --config.data.root=FOLDER.")
    root = files.user_path(data.root)
    if not root.is_dir():
        raise InputError(f"data.root is not a folder: {root.absolute()}")
    return root.resolve()


def probe_layout(listings: Sequence[Listing], form: Format, data: ConfigDict) -> Layout:
    """Find a fleet's layout from files spread over it."""
    probes, faults = _probe(listings, form, data)
    if not probes:
        raise InputError(faults[0])
    return common_layout(probes, data.sample_rate_hz)


def own_layout(
    listing: Listing, form: Format, data: ConfigDict, model: Layout, rate_is_given: bool = False
) -> Layout:
    """Return a unit's own rate and length, with a model's channels and units of measure.

    A rate that was merely saved with the model was meant for its training files, so it only stands in
    where these state none.
    """
    probes = []
    for probe in _probe([listing], form, data, model.channels)[0]:
        with contextlib.suppress(BadFileError):
            rows = matching_rows(
                probe.channels, len(probe.signal), model.channels, bool(data.channels)
            )
            stated = tuple(probe.measures[row] for row in rows if probe.measures)
            probes.append(probe._replace(channels=model.channels, measures=stated))
    rate_hz = data.sample_rate_hz * rate_is_given
    if not any(probe.signal.shape[1] >= limits.MIN_SAMPLES for probe in probes):
        return model._replace(
            sample_rate_hz=rate_hz or model.sample_rate_hz
        )  # Each file gets its fault.
    if not any(probe.sample_rate_hz for probe in probes):
        rate_hz = data.sample_rate_hz or model.sample_rate_hz
    own = common_layout([p for p in probes if p.signal.shape[1] >= limits.MIN_SAMPLES], rate_hz)
    is_drift = not rate_hz and abs(own.sample_rate_hz / model.sample_rate_hz - 1) < DRIFT / 3
    both = zip(model.measures or own.measures, own.measures or model.measures, strict=True)
    return own._replace(
        sample_rate_hz=model.sample_rate_hz if is_drift else own.sample_rate_hz,
        measures=tuple(trained or stated for trained, stated in both),
    )


def _probe(
    listings: Sequence[Listing], form: Format, data: ConfigDict, channels: tuple[str, ...] = ()
) -> tuple[list[Snapshot], list[str]]:
    """Return some snapshots spread over the listings, and the faults of those that gave none."""
    ends = np.cumsum([len(listing.paths) for listing in listings])
    picked = np.unique(np.linspace(0, ends[-1] - 1, form.probes).astype(int))
    wanted, probes, faults = Wanted(channels, tuple(split_names(data.channels)), True), [], []
    for listing, end in zip(listings, ends, strict=True):
        own = picked[(picked < end) & (picked >= end - len(listing.paths))]
        for index in own - (end - len(listing.paths)):
            (reading,) = _read(listing.take([index]), form, data, wanted)
            if isinstance(reading, Snapshot):  # Only its shape is kept: the files may be large.
                probes.append(reading._replace(signal=np.broadcast_to(0, reading.signal.shape)))
            else:
                faults.append(f"Cannot read {listing.paths[index]}: {reading}.")
    return probes, faults


def _read(listing: Listing, form: Format, data: ConfigDict, wanted: Wanted) -> list[Reading]:
    readings = form.read(listing, data, wanted)
    if not data.measure:
        return readings
    measure = measures.named(data.measure)
    return [each.with_measure(measure) if isinstance(each, Snapshot) else each for each in readings]


def _read_ahead(
    listing: Listing, form: Format, data: ConfigDict, layout: Layout
) -> Iterator[Reading]:
    """Read batches of files on several cores while the caller handles the earlier ones."""
    wanted = Wanted(layout.channels, tuple(split_names(data.channels)))
    values, count = len(layout.channels) * layout.samples, len(listing.paths)
    size = max(1, _BATCH_VALUES // values)
    threads = (
        1 if listing.parts else max(1, min(cores.count(), _VALUES_IN_READING // (size * values)))
    )
    pending: collections.deque[Future[list[Reading]]] = collections.deque()
    # Warning filters are global, so this also undoes what the threads do to them.
    with warnings.catch_warnings(action="ignore"), ThreadPoolExecutor(threads) as pool:
        for start in range(0, count, size):
            batch = listing.take(range(start, min(start + size, count)))
            pending.append(pool.submit(_read, batch, form, data, wanted))
            if len(pending) > threads:
                yield from pending.popleft().result()
        while pending:
            yield from pending.popleft().result()


def _rows(
    listing: Listing, form: Format, layout: Layout, data: ConfigDict
) -> Iterator[tuple[np.ndarray, Note]]:
    """Yield each snapshot's signal and a note. A bad one gives zeros, and its fault in the note."""
    rate_hz, chosen = data.sample_rate_hz, bool(data.channels)
    for reading in _read_ahead(listing, form, data, layout):
        try:
            if isinstance(reading, BadFileError):
                raise reading
            yield conform(reading, layout, rate_hz, chosen), notes.of(reading, layout)
        except BadFileError as error:
            zeros = np.zeros((len(layout.channels), layout.samples), np.float32)
            yield zeros, {"kind": error.kind, "message": str(error)}


def read_part(
    listing: Listing,
    form: Format,
    layout: Layout,
    data: ConfigDict,
    age_h: np.ndarray,
    **facts: Any,
) -> Unit:
    """Return a few snapshots as a unit, without the cache."""
    signals, read = zip(*_rows(listing, form, layout, data), strict=True)
    return _assemble(listing, np.array(signals, np.float32), read, form, layout, age_h, **facts)


def read_unit(
    folder: Path, listing: Listing, form: Format, layout: Layout, data: ConfigDict,
    start_age_h: float = 0.0, **facts: Any,
) -> tuple[Unit, list[str]]:  # fmt: skip
    """Return a unit, through the cache, and the time of recording that each of its files holds."""
    paths, count = listing.paths, len(listing.paths)
    limits.check(folder, "snapshots", count, limits.SNAPSHOTS)
    if names.channel_words(data):
        paths = [each for path in paths for each in names.channel_files(path, data)]

    def rows() -> cache.Rows:
        read = _rows(listing, form, layout, data)
        yield from tqdm(
            read, f"reading {files.printable(folder.name)}", count, leave=False, disable=None
        )

    settings = [
        data[key]
        for key in ("sample_rate_hz", "channels", "measure", "snapshot_per", "channel_files")
    ]
    signals, read = cache.cached(
        [form.name, str(folder.resolve()), layout, *settings],
        files.digest(_READERS_VERSION, cache.signature(paths), listing.parts),
        (count, len(layout.channels), layout.samples),
        rows,
        is_passing=lambda note: note.get("kind") == "unavailable",
    )
    age_h = start_age_h + (listing.clock_s - origin_s(listing)) / 3600
    unit = _assemble(listing, signals, read, form, layout, age_h, **facts)
    return unit, [note.get("recorded", "") for note in read]


def _assemble(
    listing: Listing, signals: np.ndarray, read: Sequence[Note], form: Format, layout: Layout,
    age_h: np.ndarray, **facts: Any,
) -> Unit:  # fmt: skip
    speed_rpm = np.array([note.get("speed_rpm", np.nan) for note in read])
    stated: dict[str, Any] = {
        "readings": {SPEED: speed_rpm} if np.isfinite(speed_rpm).any() else {},
        "time_s": listing.clock_s if listing.dated else None,
    }
    return Unit(
        signals=signals,
        age_h=age_h,
        sample_rate_hz=layout.sample_rate_hz,
        channels=layout.channels,
        measures=layout.measures,
        files=tuple(listing.labels),
        wall_clock=form.wall_clock,
        findings=(*listing.findings, *notes.findings(listing, read, layout)),
        **stated | facts,
    )


def origin_s(listing: Listing) -> float:
    """Return the first time that is known."""
    return next((time_s for time_s in listing.clock_s if np.isfinite(time_s)), np.nan)
