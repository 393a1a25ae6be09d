from operator import itemgetter

import chex
import flax.linen as nn
import jax
import numpy as np
import optax
import pytest
from helpers import noise, tiny_config
from jax.flatten_util import ravel_pytree
from ml_collections import ConfigDict

from rul_jax.errors import InputError, TrainingError
from rul_jax.health import autoencoder_som
from rul_jax.models import bilstm, cnn_lstm, supervised
from rul_jax.nn import modes
from rul_jax.nn.dense import Head
from rul_jax.system import devices
from rul_jax.training import checkpoints, loop
from rul_jax.training.stages import Progress
from rul_jax.training.step import Objective, Stepper, Steps

NETWORK = Head(8, 0.5)
JOB = loop.Job("test", (0,))


def loss(network, params, batch, keys):
    return (network.apply({"params": params}, batch[0], keys) - batch[1]) ** 2


def loss_without_dropout(network, params, batch, keys):
    return loss(network, params, batch, None)


def draw(rng, size):
    x = rng.standard_normal((size, 3), np.float32)
    return x, x.sum(1)


def run(
    objective=None,
    job=JOB,
    draw=draw,
    validate=None,
    device_count=None,
    params=None,
    table=(),
    **changes,
):
    defaults = {
        "steps": 12,
        "batch_size": 7,
        "learning_rate": 0.05,
        "schedule": "cosine",
        "optimiser": "adam",
        "start_from": "",
        "validate_every": 5,
        "patience": 2,
    }
    params = params or NETWORK.init(jax.random.key(0), noise(1, 3), None)["params"]
    objective = objective or Objective(NETWORK, loss, steps_per_call=2)
    return loop.train(
        objective, params, draw, ConfigDict(defaults | changes), job, validate, device_count, table
    )


@pytest.mark.parametrize("batch_size", [1, 7])
def test_one_device_equals_two_with_dropout_and_micro_batches(batch_size):
    assert jax.device_count() == 2 or not devices.on_cpu()
    one = run(Objective(NETWORK, loss), device_count=1, batch_size=batch_size)
    two = run(Objective(NETWORK, loss, micro_batch=3), batch_size=batch_size)
    chex.assert_trees_all_close(one["params"], two["params"], atol=1e-5)
    np.testing.assert_allclose(one["curve"], two["curve"], rtol=1e-4)


def test_a_table_on_the_devices_trains_as_its_drawn_rows_do():
    table = draw(np.random.default_rng(0), 50)
    drawn = run(draw=lambda rng, size: jax.tree.map(itemgetter(rng.integers(50, size=size)), table))
    kept = run(draw=lambda rng, size: (rng.integers(50, size=size),), table=table)
    chex.assert_trees_all_close(drawn["params"], kept["params"], atol=1e-6)


COSINE = optax.cosine_decay_schedule(0.05, 12)


@pytest.mark.parametrize(
    ("settings", "plain"),
    [
        ({}, optax.adam(COSINE)),
        (
            {"optimiser": "adamw:weight_decay=0.5,b1=0.8", "schedule": "linear"},
            optax.adamw(optax.linear_schedule(0.05, 0, 12), b1=0.8, weight_decay=0.5),
        ),
        ({"optimiser": "adagrad", "schedule": "constant"}, optax.adagrad(0.05)),
        ({"optimiser": "lamb"}, optax.lamb(COSINE)),
    ],
)
def test_steps_equal_a_plain_optax_loop(settings, plain):
    params = NETWORK.init(jax.random.key(0), noise(1, 3), None)["params"]
    optimiser = optax.chain(optax.clip_by_global_norm(1), plain)
    state = optimiser.init(params)
    gradient = jax.jit(jax.grad(lambda p, batch: loss(NETWORK, p, batch, None).mean()))
    for step in range(12):
        updates, state = optimiser.update(
            gradient(params, draw(JOB.rng(2, step), 7)), state, params
        )
        params = optax.apply_updates(params, updates)
    chex.assert_trees_all_close(
        run(Objective(NETWORK, loss_without_dropout), **settings)["params"], params, atol=1e-5
    )


def test_early_stopping_returns_the_best_parameters():
    seen = []

    def validate(params):
        seen.append(params)
        return [3, 1, 2, 2, 0][len(seen) - 1]

    result = run(validate=validate, steps=100)
    assert result["curve"][:, 0].tolist() == [5, 10, 15, 20]
    chex.assert_trees_all_equal(result["params"], seen[1])


def interrupted(job, after):
    calls = iter(range(after))

    def draw_then_stop(rng, size):
        if next(calls, None) is None:
            raise KeyboardInterrupt
        return draw(rng, size)

    with pytest.raises(KeyboardInterrupt):
        run(job=job, draw=draw_then_stop)


@pytest.mark.parametrize("device_count", [None, 1])
def test_an_interrupted_run_resumes_where_it_was(tmp_path, device_count):
    job = JOB._replace(progress=Progress(tmp_path))
    interrupted(job, after=5)
    assert [path.name for path in tmp_path.iterdir()] == ["7"]
    resumed = run(job=job, device_count=device_count)
    chex.assert_trees_all_close(
        resumed["params"], run()["params"], rtol=0, atol=1e-5 if device_count else 0
    )


def test_a_damaged_checkpoint_falls_back_on_the_one_before(tmp_path, monkeypatch):
    monkeypatch.setattr(loop, "SAVE_EVERY_S", 0)
    job = JOB._replace(progress=Progress(tmp_path))
    interrupted(job, after=5)
    for path in (tmp_path / "7").rglob("d/*"):
        if path.is_file():
            path.write_bytes(path.read_bytes()[:10])
    assert job.progress.latest() is not None
    chex.assert_trees_all_equal(run(job=job)["params"], run()["params"])


def test_a_loss_that_is_not_finite_names_its_cause():
    with pytest.raises(TrainingError, match="step 1: the first batch holds values"):
        run(
            draw=lambda rng, size: (
                np.full((size, 3), np.inf, np.float32),
                np.zeros(size, np.float32),
            )
        )
    with pytest.raises(TrainingError, match="diverged; lower its learning_rate"):
        run(learning_rate=1e30)


def test_nothing_recompiles():
    traces = []

    def counted(*arguments):
        traces.append(1)
        return loss(*arguments)

    def doubled(static, params, rows):
        traces.append(1)
        return 2 * rows

    run(Objective(NETWORK, counted, steps_per_call=4))
    devices.map_rows(doubled, None, None, noise(3, 2), (1, 4))
    assert len(traces) == 2
    run(Objective(NETWORK, counted, steps_per_call=4), steps=23, learning_rate=0.01)
    np.testing.assert_array_equal(
        devices.map_rows(doubled, None, None, noise(37, 2), (1, 4)), 2 * noise(37, 2)
    )
    assert len(traces) == 2


@pytest.mark.parametrize("name", ["dcae", "sae", "bilstm", "cnn_lstm"])
def test_bfloat16_multiplies_in_it_and_steps_like_float32(name):
    build, batch = {
        "dcae": (lambda c: autoencoder_som.dcae(c).objective, (noise(4, 240),)),
        "sae": (lambda c: autoencoder_som.sae(c).objective, (noise(4, 240),)),
        "bilstm": (bilstm.objective, (noise(4, 240), np.ones(4, np.float32))),
        "cnn_lstm": (
            lambda c: supervised.history_objective(c, cnn_lstm.network(c)),
            (noise(4, 4, 19), np.ones(4, np.float32)),
        ),
    }[name]
    gradients = []
    for precision in ("float32", "bfloat16"):
        objective = build(tiny_config({"precision": precision}))._replace(steps_per_call=1)
        stepper = Stepper(objective, loop.initial_params(objective.network, batch[0], JOB), 4)
        (params, moments), _ = stepper(stepper.start, batch, Steps(0, 0, 1, 1, 1e-3))
        chex.assert_trees_all_equal_dtypes(params, stepper.start[0])
        gradients.append(ravel_pytree(optax.tree.get(moments, "mu"))[0])
    assert 1e-4 < np.linalg.norm(gradients[1] - gradients[0]) / np.linalg.norm(gradients[0]) < 0.1


class Normalised(nn.Module):
    @nn.compact
    def __call__(self, x):
        return nn.Dense(1)(nn.BatchNorm(momentum=0.5)(x))


def test_running_statistics_follow_whole_batches_and_no_weight_decay():
    def squared(network, params, batch, keys):
        return (modes.train(network, params, batch[0], keys)[0][:, 0] - batch[1]) ** 2

    params = loop.initial_params(Normalised(), noise(1, 3), JOB)
    objective = Objective(Normalised(), squared, micro_batch=2)
    trained = run(objective, params=params, optimiser="adamw:weight_decay=1")
    mean = np.zeros(3)
    for step in range(12):
        mean = (mean + draw(JOB.rng(2, step), 7)[0].mean(0)) / 2
    found = trained["params"]["batch_stats"]["BatchNorm_0"]["mean"]
    np.testing.assert_allclose(found, mean, atol=1e-6)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("adamm", "Did you mean 'adam"),
        ("adam:decay=1", "Unknown option of adam 'decay'"),
        ("sgd:momentum=high", "momentum of sgd must be a number"),
    ],
)
def test_a_mistaken_optimiser_is_named(text, message):
    with pytest.raises(InputError, match=message):
        run(optimiser=text)


def test_a_training_starts_from_the_network_of_its_shape_in_a_checkpoint(tmp_path):
    first = run()["params"]
    other = Head(4, 0.5).init(jax.random.key(0), noise(1, 3), None)
    checkpoints.save(tmp_path / "checkpoints/model", {"a": other, "b": {"params": first}})
    chex.assert_trees_all_equal(
        run(start_from=str(tmp_path))["params"], run(params=first)["params"]
    )
    checkpoints.save(tmp_path / "other", other)
    with pytest.raises(InputError, match="holds no network with this one's layers"):
        run(start_from=str(tmp_path / "other"))
    with pytest.raises(InputError, match="neither a checkpoint nor a run"):
        run(start_from=str(tmp_path / "absent"))


def events(folder):
    """Read TFRecords: a length of 8 bytes, a checksum of 4, the content, and another checksum."""
    from tensorboardX.proto.event_pb2 import Event

    (path,) = folder.glob("events.out.tfevents.*")
    content = path.read_bytes()
    while content:
        size = int.from_bytes(content[:8], "little")
        event, content = Event.FromString(content[12 : 12 + size]), content[16 + size :]
        yield from ((event.step, value.tag, value.simple_value) for value in event.summary.value)


def test_tensorboard_gets_each_loss_as_it_comes_and_once_after_resuming(tmp_path):
    job = JOB._replace(progress=Progress(tmp_path / "saved", tmp_path / "board"))
    interrupted(job, after=5)
    assert [step for step, _, _ in events(tmp_path / "board")] == [5]
    curve = run(job=job)["curve"]
    assert list(events(tmp_path / "board")) == [
        (step, "loss/training", np.float32(loss)) for step, loss, _ in curve
    ]
