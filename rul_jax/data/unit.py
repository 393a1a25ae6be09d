"""The one type for a machine's recordings."""

import dataclasses
import enum
import re
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np

from rul_jax.config import split_names
from rul_jax.data import limits
from rul_jax.errors import InputError, unknown_name
from rul_jax.system.files import printable

OUTCOMES = ("failed", "running", "removed")
UNSTATED = "unstated"  # Good enough for an audit or a forecast, but not for training.
EVENTS = ("failed", "replaced", "sensor_changed", "inspected")
SPEED = "speed_rpm"
_SAME_RATE = 0.01


class Finding(NamedTuple):
    """Something that the audit noticed about a file."""

    kind: str
    file: str
    message: str
    left_out: bool = False


class Layout(NamedTuple):
    """What all snapshots of a fleet have in common. A trend table's columns are channels of no samples."""

    channels: tuple[str, ...]
    samples: int
    sample_rate_hz: float
    measures: tuple[str, ...] = ()  # Each channel's unit of measure, if any is known.

    def rate_ratio(self, sample_rate_hz: float) -> float:
        """Return this rate over another, or exactly 1 if they differ as little as clocks do."""
        ratio = self.sample_rate_hz / sample_rate_hz
        return 1.0 if abs(ratio - 1) < _SAME_RATE else ratio


class Machine(NamedTuple):
    """The `machine` settings that one unit has of its own. Empty or 0 leaves one to the config."""

    speed_rpm: float = 0.0
    bearing: str = ""
    orders: str = ""
    teeth: int = 0
    expected_life_h: float = 0.0


class Event(NamedTuple):
    """One of `EVENTS`, at a time on the unit's `clock_s`. Later snapshots are after it."""

    clock_s: float
    kind: str


class Change(enum.IntEnum):
    """What happened just before a snapshot, as bits."""

    NEW_LIFE = 1
    NEW_SENSOR = 2
    INSPECTED = 4
    STARTED = 8  # The machine has begun to run, and had been standing until now.


class Audit(NamedTuple):
    """What the audit learned of each snapshot."""

    level: np.ndarray  # The RMS of each working channel, [snapshots, channels]; else NaN.
    working: np.ndarray  # [snapshots, channels]
    change: np.ndarray
    unexplained: np.ndarray  # The last start may as well have been a sudden failure.
    note: np.ndarray  # Why it is left out or needs care, or an empty text.


@dataclasses.dataclass(frozen=True, eq=False)
class Unit:
    """One pump or bearing. A snapshot is one recording of its vibration, or one row of its trends.

    Attributes:
        signals: Vibration, [snapshots, channels, samples]; often memory-mapped. None for trends.
        age_h: Running time at each snapshot. With `wall_clock` it still includes stops.
        outcome: `failed` at its last snapshot, or censored there as `running` or `removed`.
        channels: Names; by default the channels' positions.
        condition: A label for the operating condition.
        rig_run: Units with the same non-empty value ran together and stay in one fold.
        readings: Named values, each [snapshots], NaN where missing. Without `signals` they are
            the unit's trends; beside them, slow readings such as flow.
        covariates: Named values that give the duty, in the same form.
        machine: What is known of its build.
        time_s: The POSIX time of each snapshot, where the data has dates.
        events: What was done to it, in order.
        measures: Each channel's unit of measure, such as `g`; empty where it is not known.
        files: The name of each snapshot's source.
        wall_clock: Whether the audit has yet to take stops out of `age_h`.
        usable: Which snapshots passed the audit; None before it.
        audit: All else that it found.
        fingerprint: A digest of the content, set by the audit.
        true_wear: The simulator's hidden wear. Only simulated units have it.
        true_life_h: The life of a cut test recording, known for scoring only.
    """

    name: str
    signals: np.ndarray | None
    age_h: np.ndarray
    sample_rate_hz: float
    outcome: str
    channels: tuple[str, ...] = ()
    condition: str = ""
    rig_run: str = ""
    readings: Mapping[str, np.ndarray] = dataclasses.field(default_factory=dict)
    covariates: Mapping[str, np.ndarray] = dataclasses.field(default_factory=dict)
    machine: Machine = Machine()
    time_s: np.ndarray | None = None
    events: tuple[Event, ...] = ()
    measures: tuple[str, ...] = ()
    files: tuple[str, ...] = ()
    wall_clock: bool = False
    simulated: bool = False
    findings: tuple[Finding, ...] = ()
    usable: np.ndarray | None = None
    audit: Audit | None = None
    fingerprint: str = ""
    true_wear: np.ndarray | None = None
    true_life_h: float | None = None

    def __post_init__(self) -> None:
        signals = None if self.signals is None else self._checked_signals()
        age_h = np.asarray(self.age_h, float)
        count = age_h.size if signals is None else len(signals)
        if age_h.shape != (count,) or not count:
            raise InputError(f"{self.name}: {age_h.size} ages for {count} snapshots.")
        rises = np.isfinite(age_h) & (np.diff(age_h, prepend=0) >= 0)
        if not (self.wall_clock or self.audit or rises.all()):  # The audit restarts them at events.
            raise InputError(f"{self.name}: ages must be finite, not negative and in rising order.")
        if self.outcome not in (*OUTCOMES, UNSTATED):
            raise unknown_name(f"outcome of {self.name}:", self.outcome, OUTCOMES)
        if signals is None and not self.readings:
            raise InputError(f"{self.name} has neither signals nor readings.")
        channels = (
            self.readings if signals is None else self.channels or positions(signals.shape[1])
        )
        files = self.files or (f"snapshot {row + 1}" for row in range(count))
        for field, value in {
            "signals": signals,
            "age_h": age_h,
            "channels": tuple(channels),
            "readings": self._checked_columns(self.readings, count),
            "covariates": self._checked_columns(self.covariates, count),
            "name": printable(str(self.name)),
            "files": tuple(map(printable, files)),
            "findings": tuple(
                f._replace(file=printable(f.file), message=printable(f.message))
                for f in self.findings
            ),
        }.items():
            object.__setattr__(self, field, value)

    def _checked_signals(self) -> np.ndarray:
        signals = np.asarray(self.signals)
        signals = signals[:, None] if signals.ndim == 2 else signals
        if signals.ndim != 3 or not signals.size or signals.dtype.kind not in "iuf":
            raise InputError(
                f"{self.name}: signals must be numbers of shape [snapshots, channels, samples], "
                f"not {signals.dtype} of shape {list(signals.shape)}."
            )
        _, channels, samples = signals.shape
        limits.check_snapshot(self.name, channels, samples)
        if not 0 < self.sample_rate_hz < np.inf:
            raise InputError(f"{self.name}: the sample rate must be above 0.")
        if self.channels and len(self.channels) != channels:
            raise InputError(f"{self.name}: {len(self.channels)} names for {channels} channels.")
        return signals

    def _checked_columns(
        self, columns: Mapping[str, np.ndarray], count: int
    ) -> dict[str, np.ndarray]:
        arrays = {printable(str(name)): np.asarray(values) for name, values in columns.items()}
        for name, values in arrays.items():
            if values.shape != (count,) or values.dtype.kind not in "biuf":
                raise InputError(f"{self.name}: {name} must be {count} numbers, one per snapshot.")
        return {name: values.astype(float, copy=False) for name, values in arrays.items()}

    @property
    def failed(self) -> bool:
        return self.outcome == "failed"

    @property
    def life_h(self) -> float | None:
        """The whole life, where it is known."""
        return float(self.age_h[-1]) if self.failed else self.true_life_h

    @property
    def layout(self) -> Layout:
        samples = 0 if self.signals is None else self.signals.shape[2]
        return Layout(self.channels, samples, float(self.sample_rate_hz), self.measures)

    @property
    def clock_s(self) -> np.ndarray:
        """The times that events refer to: dates if it has any, and else its ages."""
        return 3600 * self.age_h if self.time_s is None else self.time_s

    @property
    def usable_rows(self) -> np.ndarray:
        return np.arange(len(self.age_h)) if self.usable is None else np.flatnonzero(self.usable)

    @property
    def audited(self) -> Audit:
        assert self.audit is not None
        return self.audit

    def signals_like(self, layout: Layout) -> np.ndarray:
        """Return the signals, cut to last no longer than the layout's."""
        assert self.signals is not None
        return self.signals[:, :, : round(layout.samples / layout.rate_ratio(self.sample_rate_hz))]

    def part(self, start: int, stop: int) -> "Unit":
        """Return some consecutive snapshots. If later ones are dropped, the unit is still running."""
        changes: dict[str, Any] = {
            field: getattr(self, field)[start:stop]
            for field in ("signals", "age_h", "time_s", "files", "usable", "true_wear")
            if getattr(self, field) is not None
        }
        for field in ("readings", "covariates"):
            changes[field] = {name: v[start:stop] for name, v in getattr(self, field).items()}
        if self.audit is not None:
            changes["audit"] = Audit(*(column[start:stop] for column in self.audit))
        outcome = self.outcome if stop >= len(self.age_h) else "running"
        return dataclasses.replace(self, outcome=outcome, **changes)

    def first(self, count: int) -> "Unit":
        """Return the unit as it was known after `count` snapshots."""
        return self.part(0, count)


def positions(count: int) -> tuple[str, ...]:
    """Return the names of channels that have none of their own."""
    return tuple(map(str, range(count)))


def channel_index(channels: tuple[str, ...], choice: str) -> int:
    """Find a channel by its name, in any letter case, or by its position from 0."""
    names = [name.casefold() for name in channels]
    if choice.casefold() in names:
        return names.index(choice.casefold())
    if choice.isdecimal() and int(choice) < len(channels):
        return int(choice)
    raise unknown_name("channel", choice, channels)


def select(names: Iterable[str], wanted: str) -> list[str]:
    """Return the names that `data.units` asks for. `1_2` also stands for `Bearing1_2`, and `*` for any text."""
    known = list(dict.fromkeys(names))
    chosen = set()
    for word in split_names(wanted):
        pattern = re.compile(
            "(bearing)?" + ".*".join(map(re.escape, word.split("*"))), re.IGNORECASE
        )
        matches = [word] if word in known else list(filter(pattern.fullmatch, known))
        if not matches:
            raise unknown_name("unit", word, known)
        chosen.update(matches)
    return [name for name in known if name in chosen or not chosen]
