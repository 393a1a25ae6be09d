"""How far each channel stands from the unit's own sound level. Nothing here is fitted.

Every measure is a ratio to the unit's past, so a sensor's gain and unit of measure drop out.
"""

import functools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from rul_jax.data import quantities
from rul_jax.data.audit import steps
from rul_jax.data.quantities import BAND, PEAK, READING, RMS, SHAPE, SIGNED
from rul_jax.observations import Observations
from rul_jax.signals import filters
from rul_jax.signals.features import Feature, in_words

CONFIRM = 7  # Snapshots in a median. A shock of three cannot move it.
# The log rise at which a feature counts as raised, if that stands out from its noise.
_RAISED = {
    RMS: np.log(1.35),
    READING: np.log(1.35),
    PEAK: np.log(1.8),
    SHAPE: np.log(1.25),
    BAND: np.log(3),
}
_LEVEL_NOISES, _NOISES, _STEADY_NOISES = 2.5, 4.0, 8.0  # Mean steps from one snapshot to the next.
_ALWAYS_RAISED = np.log(2)  # Of an overall level, however noisy.
_SWING_DOUBT = 0.5  # The share of a band's swing with duty that may be left in it.
_HUM_BELOW_HZ = 300.0


class Channels(NamedTuple):
    """Which features speak for which channel."""

    names: list[str]
    labels: list[str]  # The same, as a sentence needs them.
    members: list[list[int]]  # The features whose mean is its overall level.
    above_hum: list[list[int]]  # Its bands that mains hum does not reach.
    limits: np.ndarray  # Each feature's entry of `_RAISED`; infinite where it is not judged.
    has_vibration: bool  # Else nothing is known of the columns, and any clear drift counts.

    def overall(self, values: np.ndarray) -> np.ndarray:
        """Map [snapshots, features] to [snapshots, channels], passing over NaN."""
        means = np.empty((len(values), len(self.members)))
        for i, members in enumerate(self.members):
            known = np.isfinite(values[:, members]).sum(1)
            means[:, i] = np.nansum(values[:, members], axis=1) / np.where(known, known, np.nan)
        return means


@functools.cache
def channels_of(features: Sequence[Feature]) -> Channels:
    """A trend table's columns are channels each, but a spectrum's bands make one together."""
    kinds = {kind: [i for i, f in enumerate(features) if f.kind == kind] for kind in _RAISED}
    has_vibration = bool(kinds[RMS] or kinds[PEAK] or kinds[BAND])
    limits = np.array([_RAISED.get(f.kind, np.inf) for f in features])
    for i, feature in enumerate(features):
        is_process = feature.kind == READING and quantities.is_process(feature.name)
        is_hum = (
            feature.kind == BAND
            and feature.name != feature.channel
            and feature.low_hz < _HUM_BELOW_HZ
        )
        limits[i] = np.inf if has_vibration and (is_process or is_hum) else limits[i]
    single = kinds[RMS] or ([] if kinds[BAND] else kinds[PEAK])
    members = [[i] for i in single + kinds[READING] if np.isfinite(limits[i])]
    names = [features[i].channel for (i,) in members]
    labels = [in_words(features[i]) for (i,) in members]
    if kinds[BAND] and not kinds[RMS]:
        members, names, labels = (
            [kinds[BAND], *members],
            ["bands", *names],
            ["the mean of the bands", *labels],
        )
    above_hum = [
        [i for i, f in enumerate(features) if f.channel == name and f.low_hz >= _HUM_BELOW_HZ]
        for name in names
    ]
    return Channels(names, labels, members, above_hum, limits, has_vibration)


class State(NamedTuple):
    recent: filters.Chained
    quartile: filters.QuartileState
    low: np.ndarray  # Each feature's sound level.
    step_sum: np.ndarray  # Of its changes from one snapshot to the next,
    step_count: np.ndarray  # and their number.
    previous: np.ndarray
    unmeasured: np.ndarray  # Snapshots since each feature's last value.
    steps: np.ndarray
    stepped: np.ndarray  # The sum of each channel's sudden steps.
    swing: np.ndarray  # The most that duty has moved each band against the others.


class Symptoms(NamedTuple):
    """A row per snapshot. Rises are logs of factors, confirmed over `CONFIRM` snapshots."""

    rise: np.ndarray  # Of each channel's overall level, [snapshots, channels].
    hum: np.ndarray  # The part of that which mains hum could explain.
    from_start: np.ndarray  # The rise over the baseline, and not over the lowest sound level.
    sudden: np.ndarray  # The snapshot's own rise, unconfirmed.
    stepped: np.ndarray  # The sum of sudden steps so far.
    stale: np.ndarray  # Whether a channel that used to work has gone without a value.
    strain: (
        np.ndarray
    )  # Each feature's rise over the rise that counts as raised, [snapshots, features].
    impacts: np.ndarray  # The largest strain of a peak, less hum, [snapshots].


def init(features: Sequence[Feature]) -> State:
    count, channels = len(features), len(channels_of(features).names)
    return State(
        filters.median(CONFIRM).init(), filters.QuartileState(), np.full(count, np.nan),
        np.zeros(count), np.zeros(count), np.full(count, np.nan), np.zeros(count, int),
        steps.init(channels), np.zeros(channels), np.zeros(count),
    )  # fmt: skip


def update(state: State, seen: Observations, baseline: int) -> tuple[State, Symptoms]:
    """The sound level is the lowest that the lower quartile has been, since many parts run in loud."""
    channels, numbers = channels_of(seen.features), np.arange(1, len(seen.age_h) + 1)[:, None]
    levels = np.where(seen.count > 0, seen.levels, np.nan)
    recent, confirmed = filters.median(CONFIRM).update(state.recent, levels)
    confirmed = np.where(seen.count < CONFIRM, np.nan, confirmed)  # The first value still fills it.
    quartile, lower = filters.lower_quartile().update(state.quartile, confirmed)
    is_settled = np.minimum(seen.count, state.quartile.rows + numbers) >= baseline
    lowest = np.fmin.accumulate(np.vstack([state.low, np.where(is_settled, lower, np.nan)]))[1:]
    low = np.where(is_settled, lowest, lower)

    step = np.abs(np.diff(levels, axis=0, prepend=state.previous[None]))
    has_step = seen.measured & np.isfinite(step)
    step_sum = filters.running_sum(state.step_sum, np.where(has_step, step, 0))
    step_count = filters.running_sum(state.step_count, has_step)
    noise = step_sum / np.maximum(step_count, 1)
    change, from_start = np.nan_to_num(confirmed - low), np.nan_to_num(confirmed - seen.baseline)
    is_level = np.array([f.kind in (RMS, READING) for f in seen.features])[None]
    clear = np.where(is_level, np.minimum(_LEVEL_NOISES * noise, _ALWAYS_RAISED), _NOISES * noise)
    swing = np.maximum.accumulate(np.vstack([state.swing, _band_swing(seen)]))[1:]
    doubt = _SWING_DOUBT * swing
    # A table's bands may be all that it has, so they never need more than their limit.
    needed = np.maximum(clear, channels.limits[None] + (doubt if seen.waveforms else 0))
    # Impacts show in a shape or a band long before the level moves, if those are very steady.
    least = np.clip(_STEADY_NOISES * noise, channels.limits[None] / 2 + doubt, needed)
    # Peaks, shapes and bands wander as a part runs in, so they must also exceed the baseline.
    strain = np.where(is_level, change / needed, np.minimum(change, from_start) / least)
    if not channels.has_vibration:
        is_judged = np.array([f.kind in (READING, SIGNED) for f in seen.features])[None]
        strain = np.maximum(
            strain, np.abs(from_start) / (_NOISES * noise + 1e-4) * is_judged * is_settled
        )

    unmeasured = numbers - np.maximum.accumulate(
        np.where(seen.measured, numbers, -state.unmeasured[None])
    )
    # A column that is filled in every nth row is not stale in between.
    spacing = (state.quartile.rows + numbers - unmeasured) / np.maximum(seen.count, 1)
    stale = (seen.count > 0) & (unmeasured > (0 if seen.waveforms else 3 * spacing))
    rise = channels.overall(change)
    hum = np.zeros(rise.shape)
    for i, bands in enumerate(channels.above_hum):
        if bands:
            hum[:, i] = np.maximum(rise[:, i] - _joint_rise(change[:, bands], low[:, bands]), 0)
    past, sizes = steps.update(state.steps, channels.overall(levels))
    stepped = filters.running_sum(state.stepped, sizes)
    peaks = seen.columns(PEAK)
    symptoms = Symptoms(
        rise=rise,
        hum=hum,
        from_start=channels.overall(from_start),
        sudden=np.nan_to_num(channels.overall(levels - low)),
        stepped=stepped,
        stale=channels.overall(stale) > 0.5,
        strain=strain,
        impacts=((change - hum.max(1, initial=0, keepdims=True)) / needed)[:, peaks].max(
            1, initial=0
        ),
    )
    return State(
        recent, quartile, lowest[-1], step_sum[-1], step_count[-1], levels[-1], unmeasured[-1],
        past, stepped[-1], swing[-1],
    ), symptoms  # fmt: skip


def _joint_rise(change: np.ndarray, low: np.ndarray) -> np.ndarray:
    """Return the rise of these bands' summed power, as an amplitude. A faint band moves it little."""
    power = np.nan_to_num(np.exp(2 * low)) + 1e-100
    return np.log((power * np.exp(2 * change)).sum(1) / power.sum(1)) / 2


def _band_swing(seen: Observations) -> np.ndarray:
    """As speed changes, tones cross the edges of bands. Such steps cannot be allowed for exactly."""
    swing, bands = np.zeros(seen.levels.shape), seen.columns(BAND)
    if bands:
        effect = seen.duty_effect[:, bands]
        swing[:, bands] = np.abs(effect - effect.mean(1, keepdims=True))
    return swing
