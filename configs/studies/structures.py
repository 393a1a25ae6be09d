"""The pump paper's Table 4: six structures of the DCAE.

python launch.py study --config=configs/studies/structures.py
"""

from ml_collections import ConfigDict


def get_config() -> ConfigDict:
    study = ConfigDict()
    study.title = "DCAE structures"
    study.base = "configs/pump.py"
    study.overrides = "model.name=age_only health.name=dcae_som"
    study.variants = [(f"structure {n}", f"health.dcae.structure={n}") for n in range(1, 7)]
    study.seeds = "0,1,2"
    study.metrics = "correlation,monotonicity,trendability,prognosability"
    return study
