"""Forecasting from snapshot files as they arrive.

The CSV is the monitor's only state. After a restart it reads each unit's files again, to rebuild
its memory, and writes only the rows that the CSV lacks.
"""

import csv
import os
from collections.abc import Iterator
from pathlib import Path
from time import monotonic, sleep

import numpy as np
import polars as pl
from absl import logging
from ml_collections import ConfigDict

from rul_jax.data.folders import folder
from rul_jax.data.unit import UNSTATED
from rul_jax.errors import InputError
from rul_jax.pipeline import results
from rul_jax.pipeline.model import Model
from rul_jax.serving.predict import Target, Tracker, find_targets, refuse_mismatch
from rul_jax.system import files

_BATCH_VALUES = 2**23
_PATIENCE_S = 600.0  # For the newest file to become readable, before it counts as bad.
_MISMATCHES_REFUSED = 3
_RELIST_S = 30.0


class _Listings:
    """Keeps the listings of folders that have not changed, so that an idle fleet costs little."""

    def __init__(self) -> None:
        self._kept: dict[tuple[str, Path], tuple[int, folder.Listing, float]] = {}

    def __call__(self, form: folder.Format) -> folder.Format:
        def list_files(path: Path, data: ConfigDict) -> folder.Listing:
            changed, key = path.stat().st_mtime_ns, (form.name, path)
            # A folder's time is coarse, so a listing is trusted only when a second look agrees.
            is_second_look = key in self._kept and self._kept[key][0] == changed
            if is_second_look and monotonic() < self._kept[key][2]:
                return self._kept[key][1]
            listing = form.list_files(path, data)
            is_settled = is_second_look and listing.paths and np.isfinite(listing.clock_s[-1])
            self._kept[key] = (changed, listing, monotonic() + _RELIST_S * bool(is_settled))
            return listing

        return form._replace(list_files=list_files)


class _Follower:
    """Follows one unit's folder."""

    def __init__(self, model: Model, target: Target, settle_s: float) -> None:
        self._model, self._settle_s = model, settle_s
        self._tracker = Tracker(model, target.facts.condition, target.form.wall_clock)
        self._done: set[str] = set()
        self._origin_s = np.nan
        self._has_matched = False
        self._changes: dict[Path, tuple[tuple[int, int], float]] = {}

    def _quiet_s(self, path: Path) -> float:
        """How long a file has been unchanged. Its own time may come from another machine's clock."""
        status, now = path.stat(), monotonic()
        version = (status.st_size, status.st_mtime_ns)
        if self._changes.get(path, (None,))[0] != version:
            self._changes[path] = (version, now)
        return now - self._changes[path][1]

    def advance(self, target: Target, final: bool) -> Iterator[pl.DataFrame]:
        """Yield rows for the new files that are complete. With `final`, wait for none."""
        paths, layout = target.listing.paths, self._model.layout
        new = [i for i, path in enumerate(paths) if path.name not in self._done]
        quiet_s = [np.inf if final else self._quiet_s(paths[i]) for i in new]
        ready = new[: next((n for n, s in enumerate(quiet_s) if s < self._settle_s), len(new))]
        size = max(_MISMATCHES_REFUSED, _BATCH_VALUES // (len(layout.channels) * layout.samples))
        for start in range(0, len(ready), size):
            batch = ready[start : start + size]
            chosen, data = [paths[i] for i in batch], self._model.config.data
            rows = list(folder.read_rows(chosen, target.form, layout, data))
            # A recorder may pause in the middle of a file. Once the next file exists, it has finished.
            is_unfinished = rows[-1][1].get("kind") in ("short", "unreadable")
            if batch[-1] == len(paths) - 1 and is_unfinished and quiet_s[-1] < _PATIENCE_S:
                batch, rows = batch[:-1], rows[:-1]
            if batch:
                yield self._forecast(target, batch, rows)

    def _forecast(
        self, target: Target, batch: list[int], rows: list[tuple[np.ndarray, dict[str, str]]]
    ) -> pl.DataFrame:
        listing = folder.Listing(
            [target.listing.paths[i] for i in batch], target.listing.clock_s[batch]
        )
        if np.isnan(self._origin_s):
            self._origin_s = folder.origin_s(listing)
        age_h = target.facts.start_age_h + (listing.clock_s - self._origin_s) / 3600
        if not target.form.wall_clock:  # A file that comes late cannot make the unit younger.
            age_h = np.maximum(age_h, 0)
        signals, notes = zip(*rows, strict=True)
        part = folder.assemble(
            listing, np.stack(signals), notes, target.form, self._model.layout, age_h,
            name=target.path.name, outcome=UNSTATED,
        )  # fmt: skip
        part, table = self._tracker(part)
        self._done.update(path.name for path in listing.paths)
        self._has_matched |= any("kind" not in note for note in notes)
        if not self._has_matched and len(self._done) >= _MISMATCHES_REFUSED:
            refuse_mismatch(part, target.path)
        for path in listing.paths:
            self._changes.pop(path, None)
        return table.with_columns(simulated=self._model.simulated or target.simulated)


def _written(output: Path) -> set[tuple[str, str]]:
    """Return the unit and file of each row, after dropping a row that a kill cut short."""
    content = output.read_bytes() if output.exists() else b""
    if results.HEADER.startswith(content):
        files.write_bytes(output, results.HEADER)
        return set()
    os.truncate(output, content.rfind(b"\n") + 1)
    with output.open(newline="", encoding="utf-8") as file:
        return {(row["unit"], row["file"]) for row in csv.DictReader(file)}


def _append(output: Path, table: pl.DataFrame, written: set[tuple[str, str]]) -> pl.DataFrame:
    """Append the rows that the CSV lacks, and return them."""
    keys = table.select(results.as_text(pl.col("unit", "file"))).rows()
    fresh = table.filter([key not in written for key in keys])
    with output.open("ab") as file:
        file.write(results.to_csv(fresh.select(results.PREDICT_COLUMNS), header=False))
    return fresh


def watch(
    model: Model, path: Path, output: Path, poll_s: float = 1.0, once: bool = False
) -> Iterator[pl.DataFrame]:
    """Append each new snapshot's row to `output`, and then yield it.

    A file is read once it has not changed for `poll_s`. With `once`, stop after the files that are there.
    """
    listings = _Listings()
    targets = find_targets(model, path, listings)
    output.parent.mkdir(parents=True, exist_ok=True)
    with files.exclusive(output):
        written, followers = _written(output), dict[Path, _Follower]()
        while True:
            for target in targets:
                if target.path not in followers:
                    followers[target.path] = _Follower(model, target, poll_s)
                try:
                    for table in followers[target.path].advance(target, once):
                        yield _append(output, table, written)
                except FileNotFoundError as error:
                    logging.warning("%s has gone; looking again.", error.filename)
            if once:
                return
            sleep(poll_s)
            try:
                targets = find_targets(model, path, listings)
            except (OSError, InputError) as error:
                if not followers and isinstance(error, InputError):
                    raise
                # A share may drop out, or units.csv be half saved, while the monitor runs.
                logging.log_every_n_seconds(logging.WARNING, "%s Trying again.", 60, error)
                targets = []
