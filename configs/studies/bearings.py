"""The papers' networks on the PHM2012 bearings, beside the baselines.

python launch.py study --config=configs/studies/bearings.py --config.data.root=FOLDER
"""

from ml_collections import ConfigDict


def get_config() -> ConfigDict:
    study = ConfigDict()
    study.title = "The papers' networks on PHM2012"
    study.base = "configs/phm2012.py"
    study.overrides = ""
    study.variants = [(name, f"model.name={name}") for name in ("bilstm", "cnn_lstm_am")]
    study.seeds = "0,1,2"
    study.metrics = "life_rmse,life_pinball,late_error,coverage_90,warned,cost,correlation"
    return study
