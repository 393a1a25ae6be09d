"""The indicator from spectra against the same network on raw windows, on real bearings.

python launch.py study --config=configs/studies/inputs.py --config.data.root=FOLDER
"""

from ml_collections import ConfigDict


def get_config() -> ConfigDict:
    study = ConfigDict()
    study.title = "What the DCAE reads"
    study.base = "configs/phm2012.py"
    study.overrides = "model.name=age_only health.name=dcae_som eval.max_folds=4"
    study.variants = [
        ("spectrum", "health.input=spectrum"),
        ("raw windows", "health.input=windows"),
        ("rms", "health.name=rms"),
    ]
    study.seeds = "0"
    study.metrics = "correlation,monotonicity,trendability,prognosability"
    return study
