"""Every network of the 12-bearing evaluation of `cnn_lstm_am`, against PyTorch."""

import multiprocessing
from collections.abc import Callable, Sequence

import jax
import numpy as np

from benchmarks import torch_peers, torch_training
from benchmarks.case import Case, config_of, real_data
from rul_jax.data.sources.fleet import load_fleet
from rul_jax.evaluation.folds import plan
from rul_jax.method import Life, Task
from rul_jax.models import cnn_lstm
from rul_jax.nn import modes
from rul_jax.pipeline.measured import MeasuredUnit, measure_fleet, split
from rul_jax.training import loop, side_by_side

_METHOD = cnn_lstm.CNN_LSTM_AM


def _life(subject: MeasuredUnit) -> Life:
    return subject.life(_METHOD, 1 - subject.seen.age_h / subject.ending.end_h)


def _arrays(lives: Sequence[Life]) -> list[tuple[np.ndarray, np.ndarray]]:
    return [(life.inputs.astype(np.float32), np.asarray(life.label, np.float32)) for life in lives]


def cnn_lstm_am() -> Case:
    """Both sides start from the features, never stop early, and predict the units that they lack."""
    overrides = {"model.name": "cnn_lstm_am", "model.cnn_lstm.train.patience": 1000}
    config = config_of("phm2012.py", overrides | {"data.root": real_data("phm2012")})
    subjects = measure_fleet(config, load_fleet(config))
    jobs: list[tuple[Task, list[Life]]] = []
    for fold in plan(config, subjects):
        for number, inner in enumerate(split(fold.training, config.model.inner_folds, 0), 1):
            training = [_life(subject) for subject in fold.training if subject not in inner]
            task = Task(config, loop.Job("", (0, number)), training, list(map(_life, inner)))
            jobs.append((task, [*task.validation, *map(_life, fold.held_out)]))

    network, example = cnn_lstm.network(config), _arrays(jobs[0][1])[0][0][:64]
    members = [
        torch_training.Member(
            loop.initial_params(network, example, task.job),
            config.model.cnn_lstm.to_dict(),
            _arrays(task.training),
            _arrays(task.validation),
            [inputs for inputs, _ in _arrays(unseen)],
        )
        for task, unseen in jobs
    ]
    pool = multiprocessing.get_context("spawn").Pool(initializer=torch_training.use_one_thread)
    outputs: dict[str, list[list[np.ndarray]]] = {}

    def fit_and_predict(job: tuple[Task, list[Life]]) -> list[np.ndarray]:
        task, unseen = job
        fitted = _METHOD.fit(task)
        return [_METHOD.predict(config, fitted, life.inputs) for life in unseen]

    def ours() -> None:
        jax.clear_caches()
        outputs["ours"] = side_by_side.each(fit_and_predict, jobs)

    def error(side: list[list[np.ndarray]]) -> float:
        pairs = zip(side, jobs, strict=True)
        return np.mean(
            [np.abs(found[-1] - unseen[-1].label).mean() for found, (_, unseen) in pairs]
        )

    def check() -> None:
        """The networks must agree exactly. The trainings draw other batches, so only roughly."""
        params = members[0].params
        found = torch_peers.apply(torch_peers.CnnLstmAm(params, 0), example)
        np.testing.assert_allclose(
            found, modes.predict(network, params, jax.numpy.asarray(example)), atol=1e-3
        )
        theirs = pool.map(torch_training.fit_and_predict, members, 1)
        np.testing.assert_allclose(error(outputs["ours"]), error(theirs), rtol=0.15)

    peers: dict[str, Callable[[], object]] = {
        "PyTorch": lambda: list(map(torch_training.fit_and_predict, members)),
        "PyTorch, a process per core": lambda: pool.map(torch_training.fit_and_predict, members, 1),
    }
    return Case(ours, peers, check, rounds=1, includes_compiling=True)
