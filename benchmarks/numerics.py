"""The SOM and the features against MiniSom, SciPy and NumPy."""

from collections.abc import Callable

import minisom
import numpy as np
import scipy.fft
import scipy.stats

from benchmarks.case import Case
from rul_jax.nn import som
from rul_jax.signals import classic


def _som_case(
    ours: Callable[..., np.ndarray], fit: Callable[..., None], count: int, rate: float
) -> Case:
    samples = np.random.default_rng(0).standard_normal((count, 100), np.float32)
    start = minisom.MiniSom(19, 19, 100, random_seed=0).get_weights().astype(np.float32)

    def peer(rows: np.ndarray) -> np.ndarray:
        other = minisom.MiniSom(19, 19, 100, sigma=3, learning_rate=rate, random_seed=0)
        fit(other, rows)
        return other.get_weights()

    def check() -> None:
        # Over many updates one rounded tie sends the two maps apart, so compare a short run.
        np.testing.assert_allclose(ours(start, samples[:200]), peer(samples[:200]), atol=1e-3)

    return Case(
        lambda: np.asarray(ours(start, samples)),
        {"MiniSom": lambda: peer(samples)},
        check,
        rounds=3,
    )


def som_online() -> Case:
    return _som_case(
        lambda w, x: som.fit_online(w, x, 3.0, 0.5),
        lambda other, x: other.train(x, len(x)),
        10_000,
        0.5,
    )


def som_batch() -> Case:
    return _som_case(
        lambda w, x: som.fit_batch(w, x, 3.0, 1),
        lambda other, x: other.train_batch_offline(x, 1),
        5000,
        1.0,
    )


def _scipy_features(x: np.ndarray) -> np.ndarray:
    size = np.abs(x)
    peak, amplitude, root = size.max(1), size.mean(1), np.sqrt(size).mean(1) ** 2
    rms, variance = np.sqrt((x * x).mean(1)), x.var(1)
    spectrum = np.abs(scipy.fft.rfft(x, workers=-1))[:, 1:] / x.shape[1]
    frequency, total = scipy.fft.rfftfreq(x.shape[1])[1:].astype(x.dtype), spectrum.sum(1)
    centroid, square = spectrum @ frequency / total, spectrum @ frequency**2 / total
    return np.stack([
        x.mean(1), amplitude, rms, np.sqrt(variance), variance, peak, np.ptp(x, axis=1), root,
        scipy.stats.skew(x, axis=1), scipy.stats.kurtosis(x, axis=1, fisher=False), peak / rms,
        rms / amplitude, peak / amplitude, peak / root, total / len(frequency), centroid, square,
        np.sqrt(square), np.sqrt(square - centroid**2),
    ], axis=1)  # fmt: skip


def classic_features(count: int = 10_000, samples: int = 2560) -> Case:
    x = np.random.default_rng(0).standard_normal((count, samples), np.float32)
    peers: dict[str, Callable[[], object]] = {
        "NumPy and SciPy": lambda: _scipy_features(x),
        "NumPy and SciPy, in 50 blocks": lambda: [
            _scipy_features(part) for part in np.split(x, 50)
        ],
    }

    def check() -> None:
        np.testing.assert_allclose(
            classic.classic(x[:99], samples), _scipy_features(x[:99]), rtol=1e-3, atol=1e-5
        )

    return Case(lambda: classic.classic(x, samples), peers, check, rounds=3)
