"""The choice of model, the survival model, and the decision to replace."""

from rul_jax.config.sections.networks import training
from rul_jax.config.setting import Setting

MODEL = {
    "name": Setting("survival", "The model."),
    "inner_folds": Setting(
        0, "Members of the ensemble. 0 means the model's own number.", 0, 10_000
    ),
    "survival": {
        "late_weight": Setting(2.0, "The weight of the last tenth of a life."),
        "penalty": Setting(0.03, "On the squared weights.", 0),
        "train": training(600, 128, 2e-2),
    },
}

FORECAST = {
    "lead_time_h": Setting(
        0.0,
        "Hours that you need to arrange a replacement. 0 means 5% of the fleet's typical life.",
        0,
        adjustable=True,
    ),
    "cost_ratio": Setting(
        3.0, "The cost of a failure over that of a planned replacement.", 1, adjustable=True
    ),
}
