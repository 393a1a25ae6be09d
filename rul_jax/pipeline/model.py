"""A fitted model, and its saved form."""

import dataclasses
from pathlib import Path

from ml_collections import ConfigDict

from rul_jax.config import apply_overrides, default_config, flatten
from rul_jax.data.audit import auditor
from rul_jax.data.unit import Layout
from rul_jax.errors import InputError, unknown_name
from rul_jax.forecast import alarms
from rul_jax.health import INDICATORS
from rul_jax.models import MODELS
from rul_jax.training import checkpoints
from rul_jax.training.checkpoints import State


@dataclasses.dataclass(frozen=True)
class Model:
    """All that prediction needs.

    `state` holds `norms` for the audit, the `indicator` and its `span`, what is `familiar`, and,
    if any training unit failed, the network's `members` and the `forecast` step.
    """

    config: ConfigDict
    layout: Layout
    state: State
    notes: tuple[str, ...]  # What the training data could not tell it.
    simulated: bool

    @property
    def norms(self) -> auditor.Norms:
        fitted = {name: float(value) for name, value in self.state["norms"].items()}
        return auditor.Norms(**fitted)._replace(max_gap_h=self.config.data.max_gap_h)

    @property
    def typical_life_h(self) -> float:
        if "forecast" not in self.state:
            return 0.0
        return float(self.state["forecast"]["prior"]["scale_h"])

    @property
    def lead_h(self) -> float:
        return self.config.forecast.lead_time_h or alarms.DEFAULT_LEAD * self.typical_life_h


def save_model(model: Model, path: Path) -> None:
    facts = {
        "config": model.config.to_dict(),
        "layout": model.layout._asdict(),
        "notes": model.notes,
        "simulated": model.simulated,
    }
    checkpoints.save(path, model.state, facts)


def load_model(path: Path) -> Model:
    state, facts = checkpoints.load(path)
    if "config" not in facts:
        raise InputError(f"{path} holds one stage of a fit, not a whole model.")
    config = apply_overrides(default_config(), flatten(facts["config"]))
    for section, registry in (("health", INDICATORS), ("model", MODELS)):
        if config[section].name not in registry:
            raise unknown_name(
                f"{section}.name in the saved model:", config[section].name, registry
            )
    layout = Layout(
        **{k: tuple(v) if isinstance(v, list) else v for k, v in facts["layout"].items()}
    )
    return Model(config, layout, state, tuple(facts["notes"]), facts["simulated"])
