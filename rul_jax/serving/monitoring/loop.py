"""The monitor's round: hear what has changed, forecast it, and tell."""

import contextlib
import math
import os
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import polars as pl
from absl import logging

from rul_jax.data.records.annotation import Records
from rul_jax.errors import InputError
from rul_jax.serving import fleet_table
from rul_jax.serving.fleet_table import Fleet, FleetRow
from rul_jax.serving.models import Served
from rul_jax.serving.monitoring import changes, legacy, site
from rul_jax.serving.monitoring import ledger as ledgers
from rul_jax.serving.monitoring.board import Board
from rul_jax.serving.monitoring.follower import FULL_LOOK_S
from rul_jax.serving.monitoring.hook import Hook
from rul_jax.serving.monitoring.journal import Journal
from rul_jax.serving.monitoring.shared import Shared
from rul_jax.serving.outputs import Outputs
from rul_jax.serving.status import UnitStatus
from rul_jax.system import files

_REFRESH_S = 60.0  # The ages in the fleet's table and page are no older.
_PAGE_FACTOR = 20  # Drawing the page takes at most one part in so many of the time.
_HOOK_STEP_S = 0.05


class Audience(NamedTuple):
    """Who hears of new rows and of changes, how the page is drawn, and the program to run."""

    rows: Callable[[pl.DataFrame], None] = lambda table: None
    change: Callable[[FleetRow], None] = lambda row: None
    fleet: Callable[[Fleet], None] = lambda fleet: None
    page: Callable[[Fleet], str] | None = None
    command: Sequence[str] = ()


class Monitor:
    def __init__(
        self, served: Served, path: Path, outputs: Outputs, ledger: ledgers.Ledger, poll_s: float,
        audience: Audience,
    ) -> None:  # fmt: skip
        self._served, self._path, self._outputs, self._ledger = served, path, outputs, ledger
        self._poll_s, self._audience = poll_s, audience
        self.hook, self._journal = (
            Hook(ledger, audience.command),
            Journal(ledger, outputs.forecasts),
        )
        self._board = Board(served, self.hook, audience.change)
        self._site: site.Site | None = None
        self._looks, self._thorough_s, self._refresh_s, self._page_s = 0, 0.0, 0.0, 0.0
        self._unwritten: dict[str, Fleet] = {}
        self._faults: dict[str, str] = {}
        self.fleet: Fleet | None = None
        if self._journal.is_new:
            with ledger:
                order = served.config.data.date_order
                self._journal.start(*legacy.take_over(ledger, outputs.forecasts, order))
        self._flush()

    @contextlib.contextmanager
    def _trying(self, what: str, faults: Any = (OSError, InputError)) -> Iterator[None]:
        """Say once that something cannot be done just now. The next look tries it again."""
        try:
            yield
        except faults as error:
            if self._faults.get(what) != str(error):
                logging.warning("Cannot %s for now: %s", what, error)
            self._faults[what] = str(error)
        else:
            self._faults.pop(what, None)

    def _flush(self) -> None:
        with self._trying("write the forecasts"):
            self._journal.flush()

    def _find_site(self) -> None:
        if kind := site.kind_of(self._served, self._ledger, self._path):
            root, data = self._path.parent if kind.is_unit else self._path, self._served.config.data
            records = Records(root, data, self._served.covariates, on_fault=_keep_earlier)
            written = (self._outputs.forecasts, self._outputs.fleet, *self._outputs.pages)
            shared = Shared(
                self._served, self._ledger, self._journal, records,
                frozenset(Path(os.path.realpath(path)) for path in written), self._poll_s,
                self._board.announce,
            )  # fmt: skip
            self._site = site.Site(shared, self._path, kind)

    def look(self, changed: Sequence[Path] = (), final: bool = False) -> None:
        """Take one round. With `final`, wait for no file to come to rest."""
        is_thorough, is_changed = time.monotonic() > self._thorough_s, False
        if is_thorough:
            self._thorough_s = time.monotonic() + FULL_LOOK_S
        with self._trying("read the input") if self._looks else contextlib.nullcontext():
            if not self._site:
                self._find_site()
            if self._site:
                self._site.notice(changed)
                is_changed = self._site.refresh(is_thorough)
        if self._site:
            self._read(self._site, final, is_changed)
        self._flush()
        self._looks += 1
        if final or self._looks > 1:  # On the first, the waiting files have yet to come to rest.
            self._publish(final)

    def _read(self, place: site.Site, final: bool, is_changed: bool) -> None:
        for follower in place.followers.values():
            if follower.is_due():
                for table in follower.look(final, len(place.followers)):
                    self._flush()
                    self._audience.rows(table)
                self._board.post(follower.statuses())
                self.hook.step()
        if is_changed:
            found = [s.name for each in place.followers.values() for s in each.statuses()]
            lacking = place.without_data(found)
            self._board.keep([*found, *lacking])
            self._board.post(map(UnitStatus, set(lacking) - set(self._board.names)))

    def _publish(self, final: bool) -> None:
        now_s = time.monotonic()
        if self._board.is_changed or now_s > self._refresh_s or self._board.is_overdue(time.time()):
            with self._ledger:
                self.fleet = self._board.fleet()
            self._refresh_s = now_s + _REFRESH_S
            self._unwritten = dict.fromkeys(("table", "page"), self.fleet)
            self._audience.fleet(self.fleet)
        self.hook.step()
        self.write(final)

    def write(self, final: bool) -> None:
        """Write the fleet's table, and the page unless it was drawn a moment ago."""
        if "table" in self._unwritten:
            with self._trying("write the fleet's table"):
                files.write_bytes(self._outputs.fleet, fleet_table.to_csv(self._unwritten["table"]))
                del self._unwritten["table"]
        start_s, draw = time.monotonic(), self._audience.page
        if draw and "page" in self._unwritten and (final or start_s > self._page_s):
            with self._trying("write the page", Exception):
                content = draw(self._unwritten["page"]).encode()
                for path in self._outputs.pages:
                    files.write_bytes(path, content)
                del self._unwritten["page"]
            self._page_s = start_s + min(_PAGE_FACTOR * (time.monotonic() - start_s), _REFRESH_S)

    def pause(self) -> None:
        """Wait for the next look, and meanwhile keep the user's program going."""
        end_s = time.monotonic() + self._poll_s
        while (left_s := end_s - time.monotonic()) > 0:
            time.sleep(min(left_s, _HOOK_STEP_S if self.hook.step() else math.inf))


def _keep_earlier(error: InputError) -> None:
    logging.warning("%s Its earlier content holds until that is mended.", error)


@contextlib.contextmanager
def opened(
    served: Served, path: Path, outputs: Outputs, poll_s: float, audience: Audience
) -> Iterator[Monitor]:
    if not path.is_dir():
        raise InputError(f"{path} is not a folder. Name a unit's folder or a folder of units.")
    fleet_table.clock_offset_s(served.config.data.time_zone, time.time())  # It may be misspelt.
    outputs.forecasts.parent.mkdir(parents=True, exist_ok=True)
    with files.exclusive(outputs.forecasts), ledgers.opened(outputs.memory) as ledger:
        monitor = Monitor(served, path.resolve(), outputs, ledger, poll_s, audience)
        with contextlib.closing(monitor.hook):
            yield monitor


def once(served: Served, path: Path, outputs: Outputs, audience: Audience) -> Fleet:
    """Take the files that are there. If no unit can be read, raise the first fault."""
    with opened(served, path, outputs, 0.0, audience) as monitor:
        monitor.look(final=True)
        monitor.hook.finish()
    assert monitor.fleet
    statuses = [entry.status for entry in monitor.fleet.entries]
    troubles = [each.trouble for each in statuses if each.trouble or each.past.snapshots]
    if troubles and all(troubles):
        raise InputError(f"{troubles[0]}.")
    return monitor.fleet


def forever(
    served: Served, path: Path, outputs: Outputs, poll_s: float, audience: Audience
) -> None:
    """Follow a folder until a signal comes. A file is read once it has not changed for `poll_s`."""
    with (
        opened(served, path, outputs, poll_s, audience) as monitor,
        changes.watching(path.resolve()) as news,
    ):
        try:
            while True:
                monitor.look(news.take())
                monitor.pause()
        except KeyboardInterrupt:
            monitor.write(final=True)
            raise
