"""A fitted model."""

import dataclasses
from typing import NamedTuple

import numpy as np
from ml_collections import ConfigDict

from rul_jax import observations
from rul_jax.config import apply_overrides
from rul_jax.data.audit.auditor import Norms
from rul_jax.data.unit import Layout, Unit
from rul_jax.forecast.familiarity import Familiar
from rul_jax.models import GENERIC
from rul_jax.observations import Schema
from rul_jax.pipeline import hours
from rul_jax.pipeline.hours import Hours
from rul_jax.signals.duty import Fleet, no_fleet
from rul_jax.system.trees import Tree

_BUILT_IN_SPAN = float(np.log(5))  # The rise at which any unit is called for replacement.


class Fitted(NamedTuple):
    """What each stage learned from the training units."""

    norms: Norms = Norms()
    duty: Fleet | None = None  # None without covariates.
    indicator: Tree = {}
    span: float = _BUILT_IN_SPAN  # The indicator's rise that means a health of 0.
    familiar: Familiar | None = None
    hours: Hours | None = None


@dataclasses.dataclass(frozen=True)
class Model:
    """All that prediction needs."""

    config: ConfigDict
    schema: Schema
    fitted: Fitted
    notes: tuple[str, ...] = ()  # What the training data could not tell it.
    simulated: bool = False

    @property
    def layout(self) -> Layout:
        return self.schema.layout

    @property
    def typical_life_h(self) -> float:
        """Of the training fleet, or 0 if that is not known."""
        return self.fitted.hours.prior.scale_h if self.fitted.hours else 0.0


def built_in(config: ConfigDict, unit: Unit) -> Model:
    """Return the model that needs no training, for units that are recorded like this one."""
    schema = observations.schema_of([unit])
    duty = no_fleet(len(schema.covariates), len(schema.features)) if schema.covariates else None
    config = apply_overrides(config, {"model.name": GENERIC})
    return Model(config, schema, Fitted(duty=duty, hours=hours.built_in(config)))
