"""Your own rig. FOLDER holds units.csv and a folder per unit: see docs/own-data.md.

python launch.py --config=configs/custom.py --config.data.root=FOLDER
"""

from ml_collections import ConfigDict

from rul_jax.config import default_config


def get_config() -> ConfigDict:
    config = default_config()
    config.data.name = "custom"
    return config
