import flax.linen as nn
import jax
import numpy as np
import pytest
from helpers import noise

from rul_jax.nn import modes


class Bare(nn.Module):
    @nn.compact
    def __call__(self, x):
        return nn.Dropout(0.5)(nn.BatchNorm(momentum=0.9)(nn.Dense(8)(x)))


class AlwaysTraining(nn.Module):
    @nn.compact
    def __call__(self, x):
        x = nn.BatchNorm(use_running_average=False, momentum=0.9)(nn.Dense(8)(x))
        return nn.Dropout(0.5, deterministic=False)(x)


class Flagged(nn.Module):
    @nn.compact
    def __call__(self, x, *, train):
        x = nn.BatchNorm(momentum=0.9)(nn.Dense(8)(x), not train)
        return nn.Dropout(0.5)(x, deterministic=not train)


@pytest.mark.parametrize("network", [Bare(), AlwaysTraining(), Flagged()])
def test_both_modes_equal_those_of_a_module_that_takes_the_flag(network):
    x, keys = noise(16, 3) + 2, jax.random.split(jax.random.key(1), 16)
    params = modes.init(network, jax.random.key(0), x)
    expected, statistics = Flagged().apply(
        modes.variables(params), x, train=True, rngs={"dropout": keys[0]}, mutable="batch_stats"
    )
    found, updated = modes.train(network, params, x, keys)
    np.testing.assert_array_equal(found, expected)
    assert 0.3 < (found == 0).mean() < 0.7
    np.testing.assert_array_equal(
        modes.predict(network, params | updated, x[:1]),
        Flagged().apply(modes.variables(params) | statistics, x[:1], train=False),
    )
