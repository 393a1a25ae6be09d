import jax
import numpy as np
from helpers import noise
from minisom import MiniSom

from rul_jax.nn import som

SAMPLES = noise(150, 6)


def peer(rate):
    other = MiniSom(
        5,
        4,
        6,
        sigma=1.5,
        learning_rate=rate,
        random_seed=0,
        decay_function=lambda r, t, n: r if r == 1 else r / (1 + 2 * t / n),
    )
    return other, other.get_weights().astype(np.float32)


def test_online_rule_agrees_with_minisom():
    other, start = peer(0.5)
    other.train(SAMPLES, len(SAMPLES))
    np.testing.assert_allclose(
        som.fit_online(start, SAMPLES, 1.5, 0.5), other.get_weights(), atol=1e-4
    )


def test_batch_rule_agrees_with_minisom():
    other, start = peer(1)
    other.train_batch_offline(SAMPLES, 5)
    np.testing.assert_allclose(
        som.fit_batch(start, SAMPLES, 1.5, 5), other.get_weights(), atol=1e-4
    )


def test_quantisation_error_agrees_with_minisom_even_far_from_the_origin():
    other, weights = peer(0.5)
    expected = np.linalg.norm(SAMPLES - other.quantization(SAMPLES), axis=1)
    np.testing.assert_allclose(
        som.quantisation_error(weights + 1000, SAMPLES + 1000), expected, atol=1e-3
    )


def test_several_maps_train_under_vmap():
    starts = noise(3, 5, 4, 6, seed=1)
    together = jax.vmap(lambda w: som.fit_online(w, SAMPLES, 1.5, 0.5))(starts)
    np.testing.assert_allclose(together[2], som.fit_online(starts[2], SAMPLES, 1.5, 0.5), atol=1e-4)


def test_the_map_has_about_five_root_y_nodes():
    assert som.side_for(5400) == 19
