"""The bearing paper's comparison on condition 1 of PHM2012.

python launch.py study --config=configs/studies/attention_phm2012.py --config.data.root=FOLDER
"""

from ml_collections import ConfigDict


def get_config() -> ConfigDict:
    study = ConfigDict()
    study.title = "The bearing paper's networks on PHM2012, condition 1"
    study.base = "configs/phm2012.py"
    # One network per fold, as in the paper. Validation stops it.
    study.overrides = "data.units=1_* model.inner_folds=1 model.cnn_lstm.train.steps=2000"
    study.variants = [
        (name, f"model.name={name}")
        for name in ("cnn_lstm_am", "cnn_lstm", "lstm_am", "cnn_bilstm")
    ]
    study.seeds = "0,1,2"
    study.metrics = "label_rmse,label_score,life_rmse,mae_h"
    return study
