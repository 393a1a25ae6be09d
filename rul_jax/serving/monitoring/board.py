"""The fleet as it stands, and who must hear of a change."""

import time
from collections.abc import Callable, Iterable

from rul_jax.forecast.alarms import HEALTHY
from rul_jax.serving import fleet_table
from rul_jax.serving.fleet_table import Entry, Fleet, FleetRow
from rul_jax.serving.models import Served
from rul_jax.serving.monitoring.hook import Hook
from rul_jax.serving.status import UnitStatus


class Board:
    def __init__(self, served: Served, hook: Hook, on_change: Callable[[FleetRow], None]) -> None:
        self._served, self._hook, self._on_change = served, hook, on_change
        self._units: dict[str, tuple[Entry, float]] = {}  # As measured, and its patience.
        self._shown: dict[str, tuple[str, str | None, bool]] = {}
        self.is_changed = True

    @property
    def names(self) -> list[str]:
        return list(self._units)

    def post(self, statuses: Iterable[UnitStatus]) -> None:
        for status in statuses:
            old = self._units[status.name][0].status if status.name in self._units else None
            is_same = old and old.past is status.past and old.model is status.model
            if not (old and is_same and old.trouble == status.trouble):
                entry = Entry(fleet_table.as_measured(status), status)
                self._units[status.name] = entry, fleet_table.patience_s(status)
                self.is_changed = True

    def keep(self, names: Iterable[str]) -> None:
        for name in self._units.keys() - set(names):
            del self._units[name]
            self.is_changed = True

    def is_overdue(self, now_s: float) -> bool:
        """Whether a unit has fallen silent since the last `fleet`."""
        return any(
            now_s - entry.status.heard_s > patience_s and not self._shown[name][2]
            for name, (entry, patience_s) in self._units.items()
        )

    def fleet(self) -> Fleet:
        """Return the fleet now, and announce what has changed. The caller holds the transaction."""
        now_s, entries = time.time(), []
        for (row, status), patience_s in self._units.values():
            is_silent = now_s - status.heard_s > patience_s
            entries.append(Entry(fleet_table.as_of_now(row, status, now_s, is_silent), status))
        fleet = fleet_table.assemble(entries, self._served, now_s)
        for entry in fleet.entries:
            self._tell(entry.row)
        self.is_changed = False
        return fleet

    def announce(self, entry: Entry) -> None:
        self._tell(fleet_table.as_of_now(*entry, time.time(), silent=False))

    def _tell(self, row: FleetRow) -> None:
        before, verdict = self._shown.get(row.unit), (row.state, row.fault, row.silent)
        self._shown[row.unit] = verdict
        self._hook.offer(row)
        if verdict != (before or (HEALTHY, None, False)):
            self._on_change(row)
