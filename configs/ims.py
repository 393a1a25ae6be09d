"""The IMS bearings. FOLDER holds one or more of 1st_test, 2nd_test and 3rd_test.

python launch.py --config=configs/ims.py --config.data.root=FOLDER
"""

from ml_collections import ConfigDict

from rul_jax.config import default_config


def get_config() -> ConfigDict:
    config = default_config()
    config.data.name = "ims"
    config.model.generic.without = "ims"
    return config
