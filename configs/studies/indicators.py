"""The pump paper's Table 2: its indicator against others.

python launch.py study --config=configs/studies/indicators.py
"""

from ml_collections import ConfigDict


def get_config() -> ConfigDict:
    study = ConfigDict()
    study.title = "Health indicators"
    study.base = "configs/pump.py"
    study.overrides = "model.name=age_only"
    study.variants = [
        (name, f"health.name={name}") for name in ("dcae_som", "pca", "sae", "pascal", "rms")
    ]
    study.seeds = "0,1,2"
    study.metrics = "correlation,monotonicity,trendability,prognosability,robustness"
    return study
