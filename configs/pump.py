"""The pump paper's method on four simulated gear pumps.

python launch.py --config=configs/pump.py          # under 3 minutes on two cores
python launch.py --config=configs/pump.py:paper    # the paper's sizes: 6 GB of data, for GPUs
"""

from ml_collections import ConfigDict

from rul_jax.config import default_config
from rul_jax.errors import unknown_name


def get_config(size: str = "quick") -> ConfigDict:
    if size not in ("quick", "paper"):
        raise unknown_name("variant of pump.py", size, ("quick", "paper"))
    config = default_config()
    config.data.name = "pump"
    config.data.sample_rate_hz = 12_000.0
    config.data.period_s = 3 * 3600.0
    config.data.main_channel = "Z"
    config.model.name = "bilstm"
    config.health.input = config.model.bilstm.input = "windows"
    config.health.dcae.structure = 1
    config.health.dcae.train.update(steps=150, batch_size=16, learning_rate=1e-3)
    config.model.bilstm.train.update(steps=200, batch_size=32)
    if size == "paper":
        config.data.period_s = 600.0
        config.data.simulator.samples = 24_000
        config.data.baseline = 144  # The first day.
        config.health.som.rule = "online"
        config.health.som.samples = 5400
        config.model.bilstm.stem_pools = ()
        config.model.bilstm.equalise = False
        # An epoch of three pumps' windows is about 2,500 steps.
        for train, epochs in ((config.health.dcae.train, 10), (config.model.bilstm.train, 100)):
            train.update(steps=epochs * 2500, batch_size=64, learning_rate=1e-3)
            train.update(schedule="constant", validate_every=2500)
    return config
