"""The folders and tables that the monitor follows, as they come and go."""

import contextlib
import functools
import os
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from absl import logging

from rul_jax.data.folders import names, units, user_files
from rul_jax.data.records import events, manifest, slow_log
from rul_jax.data.records.annotation import TRENDS
from rul_jax.data.sources import discovery
from rul_jax.data.text import sheets
from rul_jax.data.unit import select
from rul_jax.errors import InputError
from rul_jax.serving import predict
from rul_jax.serving.models import Served
from rul_jax.serving.monitoring import track
from rul_jax.serving.monitoring.arrivals import version
from rul_jax.serving.monitoring.folder_feed import FolderFeed
from rul_jax.serving.monitoring.follower import Follower
from rul_jax.serving.monitoring.ledger import Ledger
from rul_jax.serving.monitoring.shared import Shared
from rul_jax.serving.monitoring.table_feed import TableFeed
from rul_jax.system import files

_RECORDS = (manifest.NAME, events.NAME, slow_log.NAME, TRENDS)


class Kind(NamedTuple):
    """What the input is. It is decided once, so that housekeeping cannot turn a unit into a fleet."""

    is_unit: bool
    form: str  # The name of the snapshots' format, or empty for trends.


def kind_of(served: Served, ledger: Ledger, path: Path) -> Kind | None:
    """Return None while the folder holds nothing to tell by."""
    key = f"kind/{files.digest(str(path), served.layout and bool(served.layout.samples))}"
    if saved := ledger.note(key):
        return Kind(*saved)
    troubles: dict[str, str] = {}
    site = discovery.find(path, served.config.data, served.layout, troubles=troubles)
    if not (site.listings or site.trends or troubles):
        if why := units.why_empty(path, served.config.data):
            logging.log_every_n_seconds(logging.WARNING, "No snapshots so far. %s", 3600, why)
        return None
    if site.trends and served.layout and served.layout.samples:
        raise InputError(f"The model learnt from waveforms, and {site.trends[0]} holds trends.")
    is_troubled_unit = path.name in troubles and not (path / path.name).is_dir()
    kind = Kind(site.root != path or is_troubled_unit, "" if site.trends else site.form.name)
    if site.listings or site.trends:
        with ledger:
            ledger.set_note(key, kind)
    return kind


class Site:
    def __init__(self, shared: Shared, path: Path, kind: Kind) -> None:
        self._shared, self._path, self._kind = shared, path, kind
        self._root = shared.records.root
        own = getattr(
            discovery.source_module(shared.served.config.data.name), "FORMAT", user_files.FORMAT
        )
        self._form = own if own.name == kind.form else user_files.FORMAT
        self.followers: dict[Path, Follower] = {}
        self.expected: list[str] = []  # Units with no data, or none left.
        self._complaint = ""
        self._versions: object = None
        self._records: list[Path] = []
        self._record_versions: object = None

    def notice(self, paths: Iterable[Path]) -> None:
        for path in paths:
            if path in self._shared.ours or names.is_hidden(path.name):
                continue
            top = path.relative_to(self._root).parts[:1]
            if follower := self.followers.get(path) or self.followers.get(
                self._root.joinpath(*top)
            ):
                follower.notice(path)
            elif path == self._path:
                for follower in self.followers.values():
                    follower.look_again()
            elif sheets.is_record(path.name) or path.is_dir():
                self._versions = None
                for follower in self.followers.values():
                    if follower.path.parent == path.parent:
                        follower.wake()

    def refresh(self, is_thorough: bool) -> bool:
        """Look for new units and changed records. Return whether there may be any."""
        changed = version(self._root)
        is_changed = is_thorough or changed != self._versions
        if is_changed:
            self._shared.records.look_again(self._root)
            self._records = [path for name in _RECORDS if (path := sheets.find(self._root, name))]
            self._follow(self._sources())
            self._versions = changed
        # A fleet's trends are followed as data.
        versions = [(p, version(p)) for p in self._records if p not in self.followers]
        if versions != self._record_versions:
            self._record_versions, is_changed = versions, True
            for follower in self.followers.values():
                follower.wake()
        return is_changed

    def _sources(self) -> list[Path]:
        if self._kind.is_unit:
            folders = [self._path]
        else:
            folders = [self._root] * (not self._kind.form) + user_files.subfolders(self._root)
        if not self._kind.form:
            return [path for each in folders if (path := sheets.find(each, TRENDS))]
        if self._kind.is_unit:
            return folders
        chosen = self._chosen([each.name for each in folders if _may_be_unit(each)])
        had_data = set(self._shared.ledger.keys_of(track.KEY)) - set(map(files.printable, chosen))
        return [self._root / name for name in [*chosen, *filter(self._is_missed, had_data)]]

    def _chosen(self, found: list[str]) -> list[str]:
        served = self._shared.served
        return found if served.saved else select(found, served.config.data.units)

    def _is_missed(self, name: str) -> bool:
        """A unit whose folder has gone stays in the table, until `units.csv` says that it has ended."""
        with contextlib.suppress(InputError):
            if self._shared.records.facts(name).outcome in ("failed", "removed"):
                return False
        return not (self._root / name).is_dir()

    def _follow(self, sources: list[Path]) -> None:
        if not self._kind.form:  # A table that is being replaced is gone for a moment.
            folders = {path.parent for path in sources}
            sources += [path for path in self.followers if path.parent not in folders]
        self.followers = {
            path: self.followers.get(path) or self._follower(path) for path in sources
        }

    def _follower(self, path: Path) -> Follower:
        if self._kind.form:
            return Follower(
                self._shared, path, functools.partial(FolderFeed, self._shared, path, self._form)
            )
        return Follower(self._shared, path, functools.partial(TableFeed, self._shared, path))

    def without_data(self, found: list[str]) -> list[str]:
        served = self._shared.served
        if self._kind.is_unit or (served.config.data.units and not served.saved):
            return []
        try:
            self.expected = predict.expected_units(self._root, found)
            self._shared.records.refuse_strangers([*found, *manifest.read(self._root, found)])
        except (InputError, OSError) as error:
            if found and str(error) != self._complaint:
                self._complaint = str(error)
                logging.warning("%s", error)
        return self.expected


def _may_be_unit(folder: Path) -> bool:
    """A fleet's archive of whole units is none."""
    if not names.is_storage(folder.name):
        return True
    with os.scandir(folder) as entries:
        return any(entry.is_file() and names.may_be_snapshot(entry.name) for entry in entries)
