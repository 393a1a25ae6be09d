"""Made-up machines, sound or with one damaged part, for trying the diagnosis."""

from typing import NamedTuple

import numpy as np
import scipy.fft

from rul_jax.data import geometry
from rul_jax.data.unit import Machine, Unit

MACHINES = (
    Machine(1770, "9,0.3126,1.537,0"),
    Machine(2100, "8,7.92,34.55,0"),
    Machine(2000, "16,0.331,2.815,15.17"),
    Machine(1500, "8,0.235,1.245,0"),
    Machine(1800, orders="outer_race:6.72,inner_race:9.46"),
    Machine(2950, "13,3.5,25.6,0"),
    Machine(600, "19,24,170,10"),
)


class Recipe(NamedTuple):
    machine: Machine = MACHINES[0]
    rate_hz: float = 12_000
    seconds: float = 1.0
    snapshots: int = 10
    fault: str = ""
    fault_rms: float = 0.5  # Over that of the noise.
    speed_error: float = 0.0  # The true speed over the stated, less 1.
    speed_range: float = 0.1  # From the slowest snapshot to the fastest. Each one's is stated.
    wander: float = 0.004  # Of the speed within a snapshot.


def _tones(rng: np.random.Generator, cycles: np.ndarray, heights: dict[int, float]) -> np.ndarray:
    phase = (2 * np.pi * (cycles % 1)).astype(np.float32)
    top = 0.5 / np.diff(cycles).max()
    waves = (h * np.cos(k * phase + 7 * rng.random()) for k, h in heights.items() if k < top)
    return sum(waves, np.zeros(len(cycles), np.float32))


def _ring(blows: np.ndarray, resonance: float) -> np.ndarray:
    """Pass blows through a resonance, given in cycles per sample."""
    ratio = scipy.fft.rfftfreq(len(blows)) / resonance
    response = 0.1j * ratio / (1 - ratio**2 + 0.1j * ratio)
    return scipy.fft.irfft(scipy.fft.rfft(blows) * response, len(blows))


def _fault(rng: np.random.Generator, turns: np.ndarray, recipe: Recipe, slip: float) -> np.ndarray:
    """Return a defect's blows, which jitter, and fade as it leaves the load zone."""
    build = geometry.parse(recipe.machine)
    order = 1.0 if recipe.fault == "gear" else slip * getattr(build, recipe.fault)
    count = int(order * (turns[-1] - turns[0])) + 1
    when = turns[0] + (rng.random() + np.cumsum(rng.normal(1, 0.01, count)) - 1) / order
    when = when[when < turns[-1]]
    passes = {"inner_race": 1, "rolling_element": build.cage}.get(recipe.fault, 0)
    blows = np.zeros(len(turns))
    load = 1 + 0.8 * np.cos(2 * np.pi * passes * when)
    blows[np.searchsorted(turns, when)] = load * rng.lognormal(0, 0.2, len(when))
    return blows


def unit(recipe: Recipe, seed: int) -> Unit:
    """Record a machine with shaft harmonics, gear tones, hum, shocks and noise that they modulate."""
    rng = np.random.default_rng(seed)
    time_s = np.arange(round(recipe.seconds * recipe.rate_hz)) / recipe.rate_hz
    loud = rng.lognormal(0, 1, 3)
    shaft = {k: 3 * loud[0] * rng.lognormal(0, 0.5) / k for k in range(1, rng.integers(4, 25))}
    teeth = int(rng.integers(11, 40))
    for mesh in (1, 2, 3):
        for side, share in ((-1, 0.15), (0, 1), (1, 0.15)):
            shaft[mesh * teeth + side] = 4 * loud[1] * share / mesh
    hum = {k: loud[2] * rng.lognormal(0, 0.5) / k for k in range(1, 10)}
    mains_hz, slip = rng.choice([50, 60]), rng.uniform(0.985, 1.01)
    resonance = rng.uniform(2000, 0.35 * min(recipe.rate_hz, 40_000)) / recipe.rate_hz
    # A third rub once per turn, and a third buzz at twice the mains. Both have many harmonics.
    rub, buzz = rng.uniform(0, 2, 2) * (rng.random(2) < 1 / 3)
    speeds_rpm = recipe.machine.speed_rpm * (
        1 + recipe.speed_range * rng.uniform(-0.5, 0.5, recipe.snapshots)
    )
    signals = np.empty((recipe.snapshots, len(time_s)), np.float32)
    for signal, speed_rpm in zip(signals, speeds_rpm, strict=True):
        wander = recipe.wander / 2 * np.sin(time_s + 7 * rng.random())
        shaft_hz = speed_rpm / 60 * (1 + recipe.speed_error + wander)
        turns = rng.random() + np.cumsum(shaft_hz) / recipe.rate_hz
        mains = rng.random() + rng.normal(mains_hz, 0.02) * time_s
        turn, cycle = (np.cos(np.pi * (c % 1).astype(np.float32)) ** 2 for c in (turns, 2 * mains))
        depth = 0.8 + 0.4 * turn + rub * turn**32 + buzz * cycle**8
        shocks = np.zeros(len(time_s))
        hits = rng.integers(0, len(time_s), rng.poisson(2 * recipe.seconds))
        shocks[hits] = rng.normal(0, 100, len(hits))
        noise = rng.standard_normal(len(time_s), np.float32) * depth
        signal[:] = noise + _ring(shocks + 2 * noise, resonance)
        signal += _tones(rng, turns, shaft) + _tones(rng, mains, hum)
        if recipe.fault:
            ringing = _ring(_fault(rng, turns, recipe, slip), 0.8 * resonance)
            signal += recipe.fault_rms * ringing / (ringing.std() or 1)
    return Unit(
        f"made-up {seed}",
        signals,
        np.arange(recipe.snapshots),
        recipe.rate_hz,
        "running",
        covariates={"speed_rpm": speeds_rpm},
        machine=recipe.machine,
        simulated=True,
    )
