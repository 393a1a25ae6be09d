"""The pump paper's Table 4: six structures of the DCAE.

python launch.py study --config=configs/studies/structures.py
"""

from ml_collections import ConfigDict


def get_config() -> ConfigDict:
    study = ConfigDict()
    study.title = "DCAE structures"
    study.base = "configs/pump.py"
    # Structures 3 and 4 cost over ten times as much as the first: this is for a GPU, or for a night.
    study.overrides = "model.name=age_only health.name=dcae_som health.dcae.train.steps=2000"
    study.variants = [(f"structure {n}", f"health.dcae.structure={n}") for n in range(1, 7)]
    study.seeds = "0,1"
    study.metrics = "correlation,monotonicity,trendability,prognosability"
    return study
