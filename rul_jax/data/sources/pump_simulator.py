"""A simulated rig of gear pumps that wear until their flow is too low.

It follows the pump paper's accelerated life test. docs/duty.md gives the equations.
"""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import scipy.fft
from ml_collections import ConfigDict
from tqdm import tqdm

from rul_jax.data import cache, limits
from rul_jax.data.unit import SPEED, Machine, Unit, select
from rul_jax.system import files

CHANNELS = ("X", "Y", "Z")
IDEAL_FLOW_L_MIN = 10.0  # 4 mL/r at 2,500 r/min.
FAILURE_FLOW_L_MIN = 8.0
FLOW, PRESSURE = "flow_l_min", "load_bar"

_STAGE_PRESSURES_MPA = np.array([23.0, 25.0, 27.0])
_MEASURING_PRESSURE_BAR = 200.0
_HOLD_H = 12.0  # The mean time between changes of duty.
_STAGE_H = 300.0
_STEP_H = 1 / 6
_HORIZON_H = 6000.0
_TEETH = 12
_HARMONICS = np.arange(1, 9)
_AXIS_STRENGTH = np.array([0.55, 0.7, 1.0])


class Pump(NamedTuple):
    """One pump's hidden history and the traits that set it apart."""

    time_h: np.ndarray
    wear: np.ndarray  # Growth of the end-face gap, relative to the gap when new.
    flow_l_min: np.ndarray  # At the measuring pressure of 20 MPa.
    drift: np.ndarray  # Slow change of level with oil temperature.
    gain: np.ndarray  # [axes]
    mesh: np.ndarray  # [axes, harmonics], complex.
    resonance_hz: np.ndarray  # [modes]
    damping: np.ndarray  # [modes]
    coupling: np.ndarray  # [axes, modes]
    tooth_damage: np.ndarray  # [teeth]
    noise: float
    sensitivity: np.ndarray  # Of the mesh, the sidebands and the impacts to wear.

    @property
    def life_h(self) -> float:
        return float(self.time_h[np.argmax(self.flow_l_min < FAILURE_FLOW_L_MIN)])


def build_pump(seed: int, number: int) -> Pump:
    """Draw a pump. Its life does not depend on how often it is recorded."""
    rng = np.random.default_rng([seed, number])
    time_h = np.arange(0, _HORIZON_H, _STEP_H)
    pressure = _STAGE_PRESSURES_MPA[np.minimum(time_h // _STAGE_H, 2).astype(int)]
    # Abrasion is a gamma process, faster under pressure; debris then feeds back on it.
    rate = 2.35e-4 * rng.lognormal(0, 0.3) * (pressure / 23) ** 2
    abrasion = np.cumsum(rate * rng.gamma(_STEP_H / 4, 4, len(time_h)))
    run_in = 0.02 * -np.expm1(-time_h / 20)
    wear = run_in + np.expm1(np.minimum(4 * abrasion, 5)) / 4
    leakage = rng.normal(0.7, 0.04) * (1 + wear) ** 3  # Laminar flow through a slit.
    knots = np.arange(0, _HORIZON_H + 1, 12)
    shape = (len(CHANNELS), len(_HARMONICS))
    return Pump(
        time_h=time_h,
        wear=wear,
        flow_l_min=IDEAL_FLOW_L_MIN - leakage,
        drift=np.interp(time_h, knots, rng.lognormal(0, 0.025, len(knots))),
        gain=rng.lognormal(0, 0.3) * rng.lognormal(0, 0.05, len(CHANNELS)) * _AXIS_STRENGTH,
        mesh=rng.lognormal(0, 0.25, shape) / _HARMONICS * np.exp(2j * np.pi * rng.random(shape)),
        resonance_hz=np.array([1700, 3100, 4600]) * rng.lognormal(0, 0.08, 3),
        damping=rng.uniform(0.03, 0.06, 3),
        coupling=rng.lognormal(0, 0.25, (len(CHANNELS), 3)),
        tooth_damage=rng.gamma(2, 0.5, _TEETH),
        noise=float(0.3 * rng.lognormal(0, 0.25)),
        sensitivity=rng.lognormal(0, 0.2, 3),
    )


def draw_duty(seed: int, number: int, swing: float, age_h: np.ndarray) -> np.ndarray:
    """Return speed and pressure as multiples of the usual ones, [ages, 2]. Each holds for a while."""
    rng = np.random.default_rng([seed, number, 0, 2])
    changes_h = np.cumsum(rng.exponential(_HOLD_H, int(2 * _HORIZON_H / _HOLD_H)))
    settings = 1 + swing * rng.uniform(-1, 1, (len(changes_h) + 1, 2))
    return settings[np.searchsorted(changes_h, age_h)]


def record(
    pump: Pump,
    age_h: np.ndarray,
    samples: int,
    rate_hz: float,
    speed_rpm: float,
    seed: list[int],
    duty: np.ndarray | None = None,
) -> Iterator[np.ndarray]:
    """Yield the pump's vibration at each age, [axes, samples]. `duty` is from `draw_duty`."""
    duty = np.ones((len(age_h), 2)) if duty is None else duty
    time_s = np.arange(samples) / rate_hz
    frequency_hz = scipy.fft.rfftfreq(samples, 1 / rate_hz)
    ratio = frequency_hz / pump.resonance_hz[:, None]
    damped = 2j * pump.damping[:, None] * ratio
    housing = (pump.coupling @ (damped / (1 - ratio**2 + damped))).astype(np.complex64)
    colour = (0.6 / np.sqrt(1 + (frequency_hz / 2000) ** 2) + np.abs(housing)).astype(np.float32)
    for number, step in enumerate(np.round(age_h / _STEP_H).astype(int)):
        rng = np.random.default_rng([*seed, number + 1])
        mesh_growth, modulation, impact = pump.wear[step] * pump.sensitivity
        speed, pressure = duty[number].tolist()
        shaft_hz = speed * speed_rpm / 60 * rng.normal(1, 0.002)
        turns = rng.random() + shaft_hz * time_s

        # Mesh harmonics, modulated by the shaft, which gives them sidebands.
        phase = (2 * np.pi * (_TEETH * turns % 1)).astype(np.float32)
        phases = _HARMONICS[:, None].astype(np.float32) * phase
        below_nyquist = _HARMONICS * _TEETH * shaft_hz < rate_hz / 2
        weights = (pump.mesh * below_nyquist * (1 + mesh_growth * np.sqrt(_HARMONICS))).astype(
            np.complex64
        )
        mesh = weights.real @ np.cos(phases) - weights.imag @ np.sin(phases)
        mesh *= 1 + (0.05 + 0.8 * modulation) * np.cos((2 * np.pi * turns).astype(np.float32))
        mesh *= speed * pressure  # Flow ripple goes with speed, and tooth force with pressure.

        # Each tooth strikes as it engages, and the housing rings.
        tooth = (_TEETH * turns).astype(int)
        engages = np.flatnonzero(np.diff(tooth)) + 1
        strikes = np.zeros(samples, np.float32)
        strength = pump.tooth_damage[tooth[engages] % _TEETH] * rng.lognormal(0, 0.3, len(engages))
        strikes[engages] = (0.3 + 45 * impact**2) * strength * speed**1.5 * pressure**0.5

        leakage = (IDEAL_FLOW_L_MIN - pump.flow_l_min[step]) / 0.7 * pressure
        turbulence = scipy.fft.rfft(rng.standard_normal((len(CHANNELS), samples), np.float32))
        spectrum = (
            housing * scipy.fft.rfft(strikes)
            + float(pump.noise * leakage * speed**0.5) * colour * turbulence
        )
        level = pump.gain * pump.drift[step] * rng.lognormal(0, 0.02)
        yield level[:, None].astype(np.float32) * (mesh + scipy.fft.irfft(spectrum, samples))


def load(config: ConfigDict) -> list[Unit]:
    """Simulate the fleet that the config describes, or map it from the cache."""
    settings = config.data.simulator
    pumps = [build_pump(config.seed, number) for number in range(settings.pumps)]
    ends_h = _observation_ends(
        np.array([pump.life_h for pump in pumps]), settings.censored, config.seed
    )
    numbers = {f"pump{number + 1}": number for number in range(settings.pumps)}
    chosen = ((name, numbers[name]) for name in select(numbers, config.data.units))
    return [_unit(config, name, number, pumps[number], ends_h[number]) for name, number in chosen]


def _observation_ends(lives_h: np.ndarray, censored: int, seed: int) -> np.ndarray:
    """Draw stopping times independent of the lives, scaled so that `censored` come first."""
    if not censored:
        return lives_h
    stops = np.random.default_rng([seed, 0, 1]).uniform(0.3, 1.5, len(lives_h))
    ratios = np.append(np.sort(lives_h / stops)[::-1], 0)
    return np.minimum(lives_h, stops * ratios[censored - 1 : censored + 1].mean())


def _unit(config: ConfigDict, name: str, number: int, pump: Pump, end_h: float) -> Unit:
    data = config.data
    period_h = data.period_s / 3600
    count = int(end_h / period_h) + 1
    limits.check(name, "snapshots", count, limits.SNAPSHOTS)
    age_h = np.arange(count) * period_h
    recipe = (data.simulator.samples, data.sample_rate_hz, data.simulator.speed_rpm)
    swing = data.simulator.duty_swing
    duty = draw_duty(config.seed, number, swing, age_h)
    logged = (duty * [[data.simulator.speed_rpm, _MEASURING_PRESSURE_BAR]]).round(2)

    def rows() -> cache.Rows:
        snapshots = record(pump, age_h, *recipe, seed=[config.seed, number], duty=duty)
        for snapshot in tqdm(
            snapshots, f"simulating {name}", len(age_h), leave=False, disable=None
        ):
            yield snapshot, None

    signals, _ = cache.cached(
        ["pump", config.seed, number, data.period_s, len(age_h), recipe, swing],
        files.digest(Path(__file__).read_text("utf-8")),
        (len(age_h), len(CHANNELS), data.simulator.samples),
        rows,
    )
    return Unit(
        name=name,
        signals=signals,
        age_h=age_h,
        sample_rate_hz=data.sample_rate_hz,
        outcome="failed" if end_h >= pump.life_h else "running",
        channels=CHANNELS,
        readings={FLOW: np.interp(age_h, pump.time_h, pump.flow_l_min)},
        covariates={SPEED: logged[:, 0], PRESSURE: logged[:, 1]} if swing else {},
        machine=Machine(speed_rpm=data.simulator.speed_rpm, teeth=_TEETH),
        simulated=True,
        true_wear=np.interp(age_h, pump.time_h, pump.wear),
    )
