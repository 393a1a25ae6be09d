"""The fault lines of many long snapshots, against SciPy on all cores.

Both sides read the lines with the product's NumPy code. They differ in making the spectra.
"""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import scipy.fft
import scipy.ndimage
import scipy.signal

from benchmarks import made_up
from benchmarks.case import Case
from rul_jax.data import geometry
from rul_jax.data.unit import Layout
from rul_jax.signals import envelope, lines, parts, shaft
from rul_jax.system import cores


def scipy_power(plan: envelope.Plan, x: np.ndarray) -> np.ndarray:
    """What `envelope.power` gives."""
    taper = scipy.signal.get_window(("tukey", envelope.TAPER), plan.length).astype(x.dtype)
    spectrum = scipy.fft.rfft((x - x.mean(-1, keepdims=True)) * taper)[:, :-1]
    runs = spectrum.reshape(len(x), -1, envelope.FLAT_BINS)
    pairs = runs.view(x.dtype)
    white = runs * np.sqrt(envelope.FLAT_BINS * plan.width / np.vecdot(pairs, pairs))[..., None]
    white[:, : plan.skipped // envelope.FLAT_BINS] = 0
    analytic = scipy.fft.ifft(white.reshape(len(x), plan.bands, -1), overwrite_x=True)
    squared = np.minimum(np.abs(analytic) ** 2, envelope.MOST_POWER)
    slow = scipy.fft.irfft(spectrum[:, : plan.width // 2 + 1], plan.width)
    series = np.stack([*(squared[:, group].sum(1) for group in plan.groups), slow], 1)
    series -= series.mean(-1, keepdims=True)
    series *= scipy.signal.get_window("hann", plan.width).astype(x.dtype)
    return np.abs(scipy.fft.rfft(series, 2 * plan.width)[..., :-1]) ** 2


def _near_mean(values: np.ndarray) -> np.ndarray:
    blocks = values.reshape(*values.shape[:-1], -1, envelope.NOISE_BLOCK).mean(-1)
    smooth = scipy.ndimage.uniform_filter1d(blocks, 3, mode="mirror")
    return np.repeat(smooth, envelope.NOISE_BLOCK, -1)


def scipy_spectra(plan: envelope.Plan, x: np.ndarray, turns: float) -> np.ndarray:
    """What `envelope.spectra` gives for one segment a row, but for the blanking of hum."""
    root = np.sqrt(np.sqrt(scipy_power(plan, x)))
    noise = _near_mean(np.minimum(root, _near_mean(root) * (1 + envelope.PEAK * envelope.SPREAD)))
    scores = (root / np.maximum(noise, plan.least_noise) - 1) / envelope.SPREAD
    place = np.arange(plan.points) * 2 * turns / plan.per_order
    below, share = place.astype(int), (place % 1).astype(x.dtype)
    low, high = (scores.take(index, -1, mode="clip") for index in (below, below + 1))
    return low + (high - low) * share


def fault_lines(count: int = 1000, samples: int = 32_768) -> Case:
    recipe = made_up.Recipe(made_up.MACHINES[1], 25_600, samples / 25_600, 10, "outer_race", 1)
    snapshots = np.asarray(made_up.unit(recipe._replace(speed_range=0), 0).signals)
    signals = np.resize(snapshots, (count, 1, samples))
    build, layout = geometry.parse(recipe.machine), Layout(("0",), samples, recipe.rate_hz)
    shaft_hz = np.full(count, recipe.machine.speed_rpm / 60)
    plan = envelope.plan(samples, recipe.rate_hz, shaft_hz[0], lines.top_order(build))

    def ours() -> np.ndarray:
        rows = np.arange(count)
        return parts.update(parts.State(), layout, build, signals, rows, shaft_hz)[1].parts.strength

    def strengths(x: np.ndarray) -> np.ndarray:
        speeds_hz = shaft_hz[: len(x)]
        turns = plan.turns(speeds_hz)
        scores = scipy_spectra(plan, x[:, 0], turns[0])[:, None]
        spectra = shaft.Spectra(scores, plan.per_order, speeds_hz, turns, np.ones(len(x)))
        found = shaft.find_shaft(spectra, build)
        each = [lines.bearing_part(spectra, found, build, part) for part in geometry.BEARING_PARTS]
        return np.stack([line.strength for line in each], 1)

    def whole() -> np.ndarray:
        with scipy.fft.set_workers(cores.count()):
            return strengths(signals)

    def in_threads(rows: int) -> np.ndarray:
        with ThreadPoolExecutor(cores.count()) as pool:
            blocks = np.split(signals, range(rows, count, rows))
            return np.concatenate(list(pool.map(strengths, blocks)))

    def check() -> None:
        np.testing.assert_allclose(ours()[:10, 0], strengths(signals[:10])[:, 0], rtol=0.02)

    peers: dict[str, Callable[[], object]] = {
        "SciPy with workers": whole,
        "SciPy in threads, 16 at a time": lambda: in_threads(16),
        "SciPy in threads, 64 at a time": lambda: in_threads(64),
    }
    return Case(ours, peers, check, rounds=3)
