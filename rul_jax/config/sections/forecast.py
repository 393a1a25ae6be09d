"""The choice of model, the survival model, and the decision to replace."""

from rul_jax.config.sections.networks import training
from rul_jax.config.setting import Setting

MODEL = {
    "name": Setting("survival", "The model."),
    "inner_folds": Setting(
        0, "Members of the ensemble. 0 means the model's own number.", 0, 10_000
    ),
    "generic": {
        "without": Setting(
            "auto",
            "A public rig that the built-in weights must not have seen. `auto` is the one, if any, "
            "that the training units come from.",
            choices=("auto", "none", "ims", "paderborn", "phm2012", "xjtu_sy"),
        ),
    },
    "survival": {
        "penalty": Setting(
            0.03, "On the squared weights, given ten failures. It falls as there are more.", 0
        ),
        "width": Setting(48, "Units in each of the network's two layers.", 1, 8192),
        "train": training(300, 128, 2e-2),
        "network": training(2000, 128, 5e-3),
        "late_weight": Setting(2.0, "For `linear_tilt`, the weight of the last tenth of a life."),
    },
}

FORECAST = {
    "lead_time_h": Setting(
        0.0,
        "Hours that you need to arrange a replacement. 0 means 5% of the typical life.",
        0,
        adjustable=True,
    ),
    "cost_ratio": Setting(
        3.0, "The cost of a failure over that of a planned replacement.", 1, adjustable=True
    ),
}
