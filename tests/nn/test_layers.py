"""The fast layers against plain Flax layers, in outputs and gradients."""

import chex
import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
import pytest
from helpers import noise

from rul_jax.nn.cnn_lstm import Attention
from rul_jax.nn.conv import NATIVE, Conv
from rul_jax.nn.dcae import DCAE, STRUCTURES
from rul_jax.nn.dense import Head
from rul_jax.nn.recurrent import BiLSTM, final_states
from rul_jax.nn.stacked_bilstm import StackedBiLSTM


def random_params(module, x):
    shapes, tree = jax.tree.flatten(jax.eval_shape(module.init, jax.random.key(0), x))
    return tree.unflatten([0.2 * noise(*s.shape, seed=i + 1) for i, s in enumerate(shapes)])


def assert_same_function(fast, plain, params, x):
    def with_gradients(function):
        output, pull_back = jax.vjp(function, params, x)
        return output, pull_back(jnp.asarray(noise(*output.shape, seed=99)))

    ours, theirs = jax.jit(lambda: (with_gradients(fast), with_gradients(plain)))()
    chex.assert_trees_all_close(ours, theirs, rtol=2e-3, atol=2e-3)


def plain_conv(params, x, upsample=1, pool=1, pooling="max", relu=True, formulation=None):
    size, _, features = params["kernel"].shape
    y = nn.Conv(features, (size,)).apply({"params": params}, jnp.repeat(x, upsample, axis=1))
    return (nn.max_pool if pooling == "max" else nn.avg_pool)(
        nn.relu(y) if relu else y, (pool,), (pool,)
    )


@pytest.mark.parametrize(
    ("channels", "features", "size", "length", "options"),
    [
        (1, 8, 3, 24, {"pool": 2}),
        (2, 8, 4, 23, {"pool": 3}),
        (25, 16, 3, 24, {"pool": 2}),
        (25, 16, 3, 25, {"pool": 3}),
        (25, 16, 7, 24, {"pool": 3}),
        (16, 16, 3, 23, {"pool": 5}),
        (16, 16, 7, 24, {"pool": 2}),
        (16, 16, 3, 24, {"pool": 2, "pooling": "average"}),
        (16, 1, 3, 24, {"pool": 3, "relu": False}),
        (8, 8, 4, 11, {}),
        (8, 4, 3, 9, {"upsample": 3}),
        (8, 4, 7, 9, {"upsample": 2}),
    ],
)
def test_conv_equals_flax(channels, features, size, length, options):
    options = dict(options)
    x, layer = noise(options.pop("batch", 2), length, channels), Conv(features, size, **options)
    assert_same_function(
        layer.apply, lambda p, x: plain_conv(p["params"], x, **options), random_params(layer, x), x
    )


@pytest.mark.parametrize(
    ("size", "length", "options"),
    [
        (3, 24, {"pool": 2}),
        (3, 20, {"pool": 2, "pooling": "average"}),
        (3, 24, {"pool": 3}),
        (3, 20, {}),
        (3, 23, {}),
        (7, 10, {}),
        (7, 20, {"pool": 3}),
        (9, 12, {"pool": 2}),
    ],
)
def test_conv_in_wide_tiles_equals_flax(size, length, options):
    test_conv_equals_flax(32, 32, size, length, options | {"batch": 8})


def test_the_convolution_for_accelerators_equals_flax():
    test_conv_equals_flax(16, 16, 3, 25, {"pool": 3, "formulation": NATIVE})
    test_conv_equals_flax(8, 4, 7, 9, {"upsample": 2, "formulation": NATIVE})


def test_dcae_equals_flax():
    def plain(variables, windows):
        x, factors = windows[..., None], (2, 2, 2, 3)
        for i, pool in enumerate(factors):
            x = plain_conv(variables["params"][f"encoder_{i}"], x, pool=pool, relu=i < 3)
        for i, upsample in enumerate(factors[::-1]):
            x = plain_conv(variables["params"][f"decoder_{i}"], x, upsample=upsample, relu=i < 3)
        return x[..., 0] / 100

    network, x = DCAE(STRUCTURES[5]), noise(2, 96)
    assert_same_function(
        lambda p, x: network.apply(p, x) / 100, plain, random_params(network, x), x
    )


@pytest.mark.parametrize(
    ("structure", "widths"),
    [
        (1, "32-64-128-256-64-1-64-256-128-64-32-1"),
        (3, "128-256-512-1024-512-1-512-1024-512-256-128-1"),
        (4, "32-64-128-256-512-1024-512-256-1-256-512-1024-512-256-128-64-32-1"),
        (5, "16-32-64-1-64-32-16-1"),
    ],
)
def test_structures_have_the_papers_widths_and_a_code_of_100(structure, widths):
    network, x = DCAE(STRUCTURES[structure]), noise(1, 2400)
    variables = jax.eval_shape(network.init, jax.random.key(0), x)
    depth = len(variables["params"]) // 2
    layers = [
        variables["params"][f"{half}_{i}"] for half in ("encoder", "decoder") for i in range(depth)
    ]
    assert "-".join(str(len(layer["bias"])) for layer in layers) == widths
    assert jax.eval_shape(lambda v: network.apply(v, x, method="encode"), variables).shape == (
        1,
        100,
    )
    assert jax.eval_shape(network.apply, variables, x).shape == x.shape


@pytest.mark.parametrize("steps", [1, 30, 41, 48])
def test_bilstm_equals_flax(steps):
    hidden, x = 5, noise(steps, 3, 4)

    def direction(params, x, reverse):
        cell = {}
        for gate, kernel, bias in zip(
            "ifgo", jnp.split(params["kernel"], 4, 1), jnp.split(params["bias"], 4), strict=True
        ):
            cell |= {
                f"i{gate}": {"kernel": kernel[:-hidden]},
                f"h{gate}": {"kernel": kernel[-hidden:], "bias": bias},
            }
        rnn = nn.RNN(nn.LSTMCell(hidden), time_major=True, reverse=reverse, keep_order=True)
        return rnn.apply({"params": {"cell": cell}}, x)

    def plain(variables, x):
        params = variables["params"]
        return jnp.concatenate(
            [direction(params["forward"], x, False), direction(params["backward"], x, True)], -1
        )

    assert_same_function(BiLSTM(hidden).apply, plain, random_params(BiLSTM(hidden), x), x)


def test_the_stem_gives_the_same_window_by_window_as_in_one_batch():
    network, x = StackedBiLSTM(layers=1, hidden=4, stem_pools=(2, 3)), noise(3, 48)
    in_one_batch = network.clone(formulation=NATIVE).apply
    assert_same_function(network.apply, in_one_batch, random_params(network, x), x)


def test_final_states_take_each_direction_at_its_own_end():
    hs = np.arange(3 * 4).reshape(3, 1, 4)
    assert final_states(hs).tolist() == [[8, 9, 2, 3]]


def test_attention_equals_scaled_dot_product_attention():
    def plain(variables, hs):
        p, x = variables["params"], hs.swapaxes(0, 1)
        query = x[:, -1:] @ p["query"]["kernel"] + p["query"]["bias"][None, None]
        key, value = (
            x @ p["key"]["kernel"].T,
            x @ p["value"]["kernel"] + p["value"]["bias"][None, None],
        )
        return nn.dot_product_attention(query[:, :, None], key[:, :, None], value[:, :, None])[
            :, 0, 0
        ]

    x = noise(7, 3, 6)
    assert_same_function(
        lambda p, x: Attention().apply(p, x)[0], plain, random_params(Attention(), x), x
    )


def test_dropout_varies_by_example_and_keeps_the_mean():
    head, x = Head(16, 0.5), np.ones((4000, 3), np.float32)
    variables = head.init(jax.random.key(0), x, None)
    dropped = head.apply(variables, x, jax.random.split(jax.random.key(1), len(x)))
    assert dropped.std() > 0.1
    assert abs(dropped.mean() - head.apply(variables, x, None)[0]) < 4 * dropped.std() / 63
