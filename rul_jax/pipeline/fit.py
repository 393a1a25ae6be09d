"""Fitting every stage on a set of units."""

from collections.abc import Sequence

from ml_collections import ConfigDict

from rul_jax.data.audit import auditor
from rul_jax.forecast import familiarity
from rul_jax.models import MODELS
from rul_jax.pipeline import indicator, labels
from rul_jax.pipeline.fit_hours import fit_hours
from rul_jax.pipeline.measured import MeasuredUnit, groups, has_failure
from rul_jax.pipeline.model import Fitted, Model
from rul_jax.signals import duty
from rul_jax.training.stages import Stages

_ENOUGH_FAILURES = 3


def allow_for_duty(config: ConfigDict, fleet: Sequence[MeasuredUnit]) -> list[MeasuredUnit]:
    """Learn from these units how levels depend on duty, and have them observed accordingly."""
    if not fleet[0].observer.schema.covariates:
        return list(fleet)
    learned = duty.fit([(m.covariates, m.levels) for m in fleet], config.data.baseline)
    return [measured.with_duty(learned) for measured in fleet]


def fit_model(
    config: ConfigDict, fleet: Sequence[MeasuredUnit], stages: Stages | None = None, title: str = ""
) -> Model:
    """Fit a model on these units, from `allow_for_duty`, and on nothing else. The config must be resolved."""
    stages, observer = stages or Stages(), fleet[0].observer
    units = [measured.unit for measured in fleet]
    learned, readings = indicator.fit(config, fleet, stages, title)
    span = labels.fit_span([reading.rise for reading in readings], [unit.failed for unit in units])
    targets = [
        labels.label(config, measured.seen, reading.rise, span, measured.unit.life_h)
        if MODELS[config.model.name].label
        else None
        for measured, reading in zip(fleet, readings, strict=True)
    ]
    fitted = Fitted(
        norms=auditor.fleet_norms(units),
        duty=observer.fleet,
        indicator=learned,
        span=span,
        familiar=familiarity.fit([m.seen for m in fleet], not observer.schema.covariates),
        hours=fit_hours(
            config, fleet, readings, targets, stages, indicator.key(config, fleet), title
        ),
    )
    notes = _notes(sum(map(has_failure, groups(fleet))))
    return Model(config, observer.schema, fitted, notes, any(unit.simulated for unit in units))


def _notes(failures: int) -> tuple[str, ...]:
    if not failures:
        return ("No training unit has failed, so hours left rest on the built-in model alone.",)
    if failures < _ENOUGH_FAILURES:
        return (
            f"The model has seen only {failures} independent failure{'s' * (failures > 1)}. How much lives differ "
            f"cannot be known from fewer than {_ENOUGH_FAILURES}, so the intervals rest on an assumed spread.",
        )
    return ()
