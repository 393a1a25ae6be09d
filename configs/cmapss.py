"""NASA's simulated turbofans, on the published split. FOLDER holds train_FD001.txt and the rest.

python launch.py --config=configs/cmapss.py:FD001 --config.data.root=FOLDER    # or FD002 to FD004
"""

from ml_collections import ConfigDict

from rul_jax.config import default_config


def get_config(subset: str = "FD001") -> ConfigDict:
    config = default_config()
    config.data.name = "cmapss"
    config.data.subset = subset.upper()
    config.eval.protocol = "challenge"
    return config
