"""The pump paper's Table 5: the Bi-LSTM with each of three labels.

python launch.py study --config=configs/studies/labels.py
"""

from ml_collections import ConfigDict


def get_config() -> ConfigDict:
    study = ConfigDict()
    study.title = "Labels of the Bi-LSTM"
    study.base = "configs/pump.py"
    study.overrides = "model.name=bilstm health.name=dcae_som"
    study.variants = [
        (name, f"model.label={name}") for name in ("indicator", "linear", "piecewise")
    ]
    study.seeds = "0,1,2"
    study.metrics = "life_rmse,mae_h,label_mae,label_rmse,label_score"
    return study
