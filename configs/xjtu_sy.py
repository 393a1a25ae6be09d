"""The XJTU-SY bearings. FOLDER holds the bearings' folders, up to four levels down.

python launch.py --config=configs/xjtu_sy.py --config.data.root=FOLDER
"""

from ml_collections import ConfigDict

from rul_jax.config import default_config


def get_config() -> ConfigDict:
    config = default_config()
    config.data.name = "xjtu_sy"
    config.model.generic.without = "xjtu_sy"
    return config
