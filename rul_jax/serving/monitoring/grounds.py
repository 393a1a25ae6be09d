"""What a unit's saved state rests on, so that a change of model, settings or records is noticed."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from flax import serialization

from rul_jax.data import quantities
from rul_jax.data.records.annotation import Records
from rul_jax.data.sources import discovery
from rul_jax.data.unit import UNSTATED, Layout, Unit
from rul_jax.pipeline.apply import Forecaster
from rul_jax.serving.models import Served
from rul_jax.system import files


class Recording(NamedTuple):
    """How a unit is recorded: enough to make its model and its first state with no snapshot at hand.

    Attributes:
        origin_s: The clock at its first snapshot.
        readings, covariates: The least early value of each, which tells a signed column.
    """

    layout: Layout
    dated: bool
    zoned: bool
    origin_s: float
    readings: dict[str, float]
    covariates: dict[str, float]


def recording_of(first: Unit, zoned: bool, origin_s: float) -> Recording:
    def least(columns: Mapping[str, np.ndarray]) -> dict[str, float]:
        early = {name: quantities.early(values) for name, values in columns.items()}
        return {name: float(np.fmin.reduce(v, initial=np.nan)) for name, v in early.items()}

    dated = first.time_s is not None
    return Recording(
        first.layout, dated, zoned, origin_s, least(first.readings), least(first.covariates)
    )


def from_json(saved: Sequence[Any]) -> Recording:
    (channels, samples, rate_hz, measures), *rest = saved
    return Recording(Layout(tuple(channels), samples, rate_hz, tuple(measures)), *rest)


class Grounds(NamedTuple):
    """A state is void if its `basis` changes. With other `choices` or `events` it can go on."""

    basis: str = ""
    choices: str = ""
    events: Sequence[Any] = ()

    def differs_from_s(self, other: "Grounds") -> float:
        """Return the first time at which the two would give other forecasts."""
        moved = {*map(tuple, self.events)} ^ {*map(tuple, other.events)}
        return min((s for s, _ in moved), default=np.inf) if self[:2] == other[:2] else -np.inf


class Setup:
    """A unit's model and facts as they are now, found through a stand-in for its snapshots."""

    def __init__(self, served: Served, records: Records, name: str, recording: Recording) -> None:
        self._served, self._records, self.recording = served, records, recording
        layout, shape = (
            recording.layout,
            (1, len(recording.layout.channels), recording.layout.samples),
        )
        self._stand_in = Unit(
            name, np.broadcast_to(np.float32(0), shape) if layout.samples else None, np.zeros(1),
            layout.sample_rate_hz, UNSTATED, layout.channels, measures=layout.measures,
            readings={key: np.array([value]) for key, value in recording.readings.items()},
            covariates={key: np.array([value]) for key, value in recording.covariates.items()},
            time_s=np.array([recording.origin_s]) if recording.dated else None,
            **discovery.known_facts(served.config.data, name),
        )  # fmt: skip
        self.sample = self.annotate(self._stand_in)
        self.forecaster = Forecaster(served.model_for(self.sample))
        self.first_state = self.forecaster.init(self.sample)
        self._shape = files.digest(_shape(serialization.to_state_dict(self.first_state)))

    def annotate(self, part: Unit) -> Unit:
        return self._records.annotate(part, self.recording.origin_s, self.recording.zoned)

    def grounds(self) -> Grounds:
        self.sample = sample = self.annotate(self._stand_in)
        served, age_h = self._served, self._records.facts(sample.name).start_age_h
        return Grounds(
            files.digest(served.basis, self._shape, age_h, list(sample.covariates)),
            files.digest(served.choices, sample.condition, sample.machine),
            [list(event) for event in sample.events],
        )


def _shape(tree: Any) -> Any:
    """A release that remembers other things must not read an older state."""
    if isinstance(tree, dict):
        return {name: _shape(item) for name, item in tree.items()}
    return np.shape(tree)
