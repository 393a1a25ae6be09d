"""What is measured of a unit, allowed for duty and filtered over its past.

Indicators and models get these and never the unit, so they cannot know how or when it ends.
"""

import dataclasses
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from ml_collections import ConfigDict

from rul_jax.data import quantities
from rul_jax.data.unit import Layout, Unit, channel_index
from rul_jax.errors import InputError
from rul_jax.signals import classic, duty, features, filters, levels
from rul_jax.signals.features import Feature
from rul_jax.signals.waveforms import Waveforms
from rul_jax.signals.windows import Rows, Windows


@dataclasses.dataclass(frozen=True)
class Observations:
    """Consecutive usable snapshots of one unit. Each array has a row per snapshot.

    Attributes:
        rows: Their positions among all of the unit's snapshots at hand.
        levels: [snapshots, features], at one duty. Where a feature was not `measured` its last
            value stands in, and before its first one 0.
        baseline: The median of each feature's first values.
        trend: `filters.trend` of the levels, [snapshots, 3, features].
        count: How many values each feature has had so far.
        duty_effect: What was taken out of each level to bring it to that duty.
        readings: The unit's own, as they were given.
        indicator: For models, the fitted indicator's `Reading`.
    """

    rows: np.ndarray
    age_h: np.ndarray
    features: tuple[Feature, ...]
    levels: np.ndarray
    baseline: np.ndarray
    trend: np.ndarray
    measured: np.ndarray
    count: np.ndarray
    duty_effect: np.ndarray
    readings: Mapping[str, np.ndarray]
    waveforms: Waveforms | None
    indicator: Any = None

    def columns(self, *kinds: str, channel: str | None = None) -> list[int]:
        """Return the positions of the features of these kinds."""
        wanted = (f.kind in kinds and channel in (None, f.channel) for f in self.features)
        return [i for i, is_wanted in enumerate(wanted) if is_wanted]

    @property
    def raw(self) -> Waveforms:
        if self.waveforms is None:
            raise InputError(
                "This model or indicator needs waveforms, and the data is a trend table. "
                "Use model.name=survival with health.name=rms."
            )
        return self.waveforms

    @property
    def signal(self) -> Rows:
        """The main channel, [snapshots, samples]."""
        return self.raw.main_channel

    def of_main_channel(self, values: np.ndarray, kind: str) -> np.ndarray:
        """Pick the main channel's features of one kind from [snapshots, features]."""
        by_channel = np.array([self.columns(kind, channel=c) for c in self.raw.layout.channels])
        return np.take_along_axis(values, by_channel[self.raw.main], axis=1)

    def windows(self, config: ConfigDict, equalise: bool = False) -> Windows:
        """Return raw windows with a baseline RMS of 1, and if asked the same baseline spectrum for every unit."""
        samples, length = self.signal.array.shape[1], config.data.window
        if length > samples:
            raise InputError(f"data.window is {length}, but a snapshot has only {samples} samples.")
        kind = quantities.BAND if equalise else quantities.RMS
        # The share of the level that is due to duty is taken out of the waveform too.
        usual = self.of_main_channel(self.baseline + self.duty_effect, kind)
        edges = levels.BAND_EDGES if equalise else np.zeros(1)
        # Half way between equal power per band and equal power per hertz.
        shares = np.sqrt(np.diff(edges, append=1))
        gains = np.sqrt(shares / shares.sum()) * np.exp(-usual)
        return Windows(
            self.signal, gains, edges, length, min(samples // length, config.data.max_windows)
        )


class Schema(NamedTuple):
    """What a model measures of every unit. It is saved with the model."""

    layout: Layout
    features: tuple[Feature, ...]
    covariates: tuple[str, ...] = ()


def schema_of(units: Sequence[Unit]) -> Schema:
    covariates = dict.fromkeys(name for unit in units for name in unit.covariates)
    return Schema(units[0].layout, features.describe(units), tuple(covariates))


def measure(schema: Schema, unit: Unit) -> tuple[np.ndarray, np.ndarray]:
    """Return the covariates and the levels of an audited unit's usable snapshots."""
    rows, absent = unit.usable_rows, np.full(len(unit.age_h), np.nan)
    known = {**unit.readings, **unit.covariates}
    covariates = np.array([known.get(name, absent)[rows] for name in schema.covariates])
    values = features.measure(unit, rows, schema.layout, schema.features)
    return covariates.reshape(-1, len(rows)).T, values


class ObserverState(NamedTuple):
    duty: duty.State | None
    latest: np.ndarray
    counts: np.ndarray
    baseline: np.ndarray
    trend: filters.TrendState


class Observer(NamedTuple):
    """The filter from one unit's levels to its observations. `fleet` is None without covariates."""

    config: ConfigDict
    schema: Schema
    fleet: duty.Fleet | None

    def init(self) -> ObserverState:
        count, baseline = len(self.schema.features), self.config.data.baseline
        overall = np.array(
            [f.kind in (quantities.RMS, quantities.PEAK) for f in self.schema.features]
        )
        return ObserverState(
            None if self.fleet is None else duty.init(self.fleet, baseline, overall),
            np.full(count, np.nan), np.zeros(count, int), filters.NOTHING, filters.TrendState(),
        )  # fmt: skip

    def update(
        self, state: ObserverState, unit: Unit, rows: np.ndarray, covariates: np.ndarray,
        values: np.ndarray,
    ) -> tuple[ObserverState, Observations | None]:  # fmt: skip
        """Take what `measure` gave for these rows. Those at a duty that is not known are left out."""
        corrected, known = values, np.ones(len(rows), bool)
        if self.fleet is not None and state.duty is not None:
            learned, corrected, known = duty.update(self.fleet, state.duty, covariates, values)
            state = state._replace(duty=learned)
        if not known.any():
            return state, None
        rows, values, corrected = rows[known], values[known], corrected[known]
        measured = np.isfinite(corrected)
        count = filters.running_sum(state.counts, measured)
        held = filters.latest(measured, corrected, state.latest)
        first, baseline = filters.baseline(self.config.data.baseline).update(
            state.baseline, corrected
        )
        past, trend = filters.trend().update(state.trend, held)
        seen = Observations(
            rows, unit.age_h[rows], self.schema.features, np.nan_to_num(held),
            np.nan_to_num(baseline), trend, measured, count, np.nan_to_num(values - corrected),
            {name: column[rows] for name, column in unit.readings.items()},
            self.waveforms(unit, rows),
        )  # fmt: skip
        return ObserverState(state.duty, held[-1], count[-1], first, past), seen

    def waveforms(self, unit: Unit, rows: np.ndarray) -> Waveforms | None:
        layout = self.schema.layout
        if not layout.samples:
            return None
        main = channel_index(layout.channels, self.config.data.main_channel or layout.channels[0])
        return Waveforms(unit, rows, layout, main)


def RelativeFeatures(config: ConfigDict) -> filters.Filter:
    """The classic features on a log scale, relative to the unit's baseline: [snapshots, 19]."""
    baseline = filters.baseline(config.data.baseline)
    signed = [classic.CLASSIC.index("mean"), classic.CLASSIC.index("skewness")]

    def update(first: np.ndarray, seen: Observations) -> tuple[np.ndarray, np.ndarray]:
        plain = seen.raw.classic
        values, shapes = np.log(np.abs(plain) + 1e-30), plain[:, signed]
        shapes[:, 0] /= plain[:, classic.CLASSIC.index("deviation")]
        values[:, signed] = np.arcsinh(shapes)
        first, usual = baseline.update(first, values)
        return first, values - usual

    return filters.Filter(baseline.init, update)
