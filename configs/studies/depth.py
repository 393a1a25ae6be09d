"""The pump paper's Figure 17: Bi-LSTMs of one to nine layers, each compared with five.

python launch.py study --config=configs/studies/depth.py
"""

from ml_collections import ConfigDict


def get_config() -> ConfigDict:
    study = ConfigDict()
    study.title = "Depth of the Bi-LSTM"
    study.base = "configs/pump.py"
    # One network per fold, as in the paper, in place of the usual three.
    study.overrides = "model.name=bilstm health.name=dcae_som model.inner_folds=1"
    study.variants = [
        (f"depth {n}", f"model.bilstm.layers={n}") for n in (5, 1, 2, 3, 4, 6, 7, 8, 9)
    ]
    study.seeds = "0,1,2"
    study.metrics = "label_rmse,label_mae,life_rmse"
    return study
