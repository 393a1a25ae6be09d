"""Fitting and forecasting C-MAPSS FD004, against LightGBM's five quantiles on the same features."""

import lightgbm
import numpy as np

from benchmarks.case import Case, config_of, real_data
from rul_jax.data.sources.fleet import load_fleet
from rul_jax.evaluation.folds import plan
from rul_jax.forecast.distribution import QUANTILES
from rul_jax.models import survival
from rul_jax.pipeline import hours
from rul_jax.pipeline.fit import allow_for_duty, fit_model
from rul_jax.pipeline.measured import MeasuredUnit, measure_fleet
from rul_jax.system import cores

_CAP_H = 125


def cmapss() -> Case:
    """Both sides start from the observations. Ours also calibrates itself on inner folds."""
    config = config_of("cmapss.py:FD004", {"data.root": real_data("cmapss")})
    (fold,) = plan(config, measure_fleet(config, load_fleet(config)))
    training = allow_for_duty(config, fold.training)
    tested = [measured.with_duty(training[0].observer.fleet) for measured in fold.held_out]
    truth_h = np.array([(m.unit.life_h or 0) - m.seen.age_h[-1] for m in tested])
    answers_h, scalers = {}, []

    def ours() -> None:
        fitted = fit_model(config, training).fitted.hours
        assert fitted is not None
        scalers.append(fitted.members["0"]["scaler"])
        start = hours.init(config, fitted)
        outlooks = (hours.update(config, fitted, start, m.seen, m.unit)[1] for m in tested)
        answers_h["ours"] = [outlook.rul_h[-1] for outlook in outlooks]

    def table(fleet: list[MeasuredUnit]) -> np.ndarray:
        lives = (measured.life(survival.SURVIVAL) for measured in fleet)
        return np.concatenate(
            [np.c_[survival.scaled(scalers[0], life.inputs), life.age_h] for life in lives]
        )

    def peer() -> None:
        left_h = np.concatenate([m.ending.end_h - m.seen.age_h for m in training])
        known, unseen = lightgbm.Dataset(table(training), left_h), table(tested)
        settings = {"objective": "quantile", "num_threads": cores.count(), "verbose": -1}
        found = {
            level: lightgbm.train(settings | {"alpha": level}, known).predict(unseen)
            for level in QUANTILES.values()
        }
        answers_h["peer"] = found[0.5][np.cumsum([len(m.seen.age_h) for m in tested]) - 1]

    def check() -> None:
        """The models differ, so ours need only be no less accurate."""
        peer()
        misses_h = {
            side: np.minimum(h, _CAP_H) - np.minimum(truth_h, _CAP_H)
            for side, h in answers_h.items()
        }
        assert np.mean(misses_h["ours"] ** 2) <= np.mean(misses_h["peer"] ** 2)

    return Case(ours, {"LightGBM, 100 trees a quantile": peer}, check, rounds=1)
