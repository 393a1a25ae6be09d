"""The pump paper's method on five simulated fleets, beside the baselines.

python launch.py study --config=configs/studies/pumps.py
"""

from ml_collections import ConfigDict


def get_config() -> ConfigDict:
    study = ConfigDict()
    study.title = "The pump paper's method on raw windows"
    study.base = "configs/pump.py"
    study.overrides = ""
    study.variants = [("bilstm", "")]
    study.seeds = "0,1,2,3,4"
    study.metrics = "pinball_h,life_pinball,mae_h,coverage_90,width_90_h,warned,life_used"
    return study
