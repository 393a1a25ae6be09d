"""The PRONOSTIA bearings of the PHM2012 challenge. FOLDER holds Learning_set and the test sets.

python launch.py --config=configs/phm2012.py --config.data.root=FOLDER    # about a minute
"""

from ml_collections import ConfigDict

from rul_jax.config import default_config


def get_config() -> ConfigDict:
    config = default_config()
    config.data.name = "phm2012"
    config.model.generic.without = "phm2012"
    return config
