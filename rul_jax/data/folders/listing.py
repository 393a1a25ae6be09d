"""A unit's snapshots in order, and how a kind of folder is listed and read."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple, Protocol

import numpy as np
from ml_collections import ConfigDict

from rul_jax.data.formats.resolver.choice import Wanted
from rul_jax.data.formats.snapshot import BadFileError, Snapshot
from rul_jax.data.unit import Finding

Reading = Snapshot | BadFileError


class Habits(NamedTuple):
    """What a whole folder showed, so that one new file can be judged without the others."""

    timed_by: str = ""  # `name`, `content`, `number` or `period`.
    date_order: str = "auto"
    channels: int = 0
    samples: int = 0
    families: Sequence[str] = ()  # The patterns of the snapshots' names.
    first_date: str = ""  # As written. With a later one, it may show the order of day and month.
    rate_hz: float = 0.0  # What the first files state.


NO_HABITS = Habits()


class Listing(NamedTuple):
    """An entry for each snapshot. A file that holds several is in it several times."""

    paths: list[Path]
    clock_s: np.ndarray  # NaN where a file's time is unknown.
    findings: tuple[Finding, ...] = ()
    habits: Habits = NO_HABITS
    parts: Sequence[int] = ()  # Which of its file's snapshots each is; empty if files hold one.
    names: Sequence[str] = ()  # For rows and findings; empty if the files' own serve.
    zoned: bool = False  # Whether the times state how they stand to UTC.

    @property
    def dated(self) -> bool:
        return self.habits.timed_by in ("name", "content")

    @property
    def labels(self) -> Sequence[str]:
        return self.names or [path.name for path in self.paths]

    def take(self, indices: Sequence[int] | np.ndarray) -> "Listing":
        """Return some entries, without the folder's findings."""
        return self._replace(
            paths=[self.paths[i] for i in indices],
            clock_s=self.clock_s[np.asarray(indices, int)],
            findings=(),
            parts=[self.parts[i] for i in indices] if self.parts else (),
            names=[self.names[i] for i in indices] if self.names else (),
        )


class Lister(Protocol):
    def __call__(
        self, path: Path, data: ConfigDict, names: Sequence[str] | None = ..., habits: Habits = ...
    ) -> Listing:
        """List a unit's folder, or only these names in it, given an earlier listing's habits."""


class Format(NamedTuple):
    """How one kind of folder is listed and read, given the `data` settings."""

    name: str
    list_files: Lister
    read: Callable[[Listing, ConfigDict, Wanted], list[Reading]]
    wall_clock: bool
    probes: int = 24  # How many files show a fleet's layout.
