import datetime

import numpy as np
import pytest

from rul_jax.config import apply_overrides, default_config
from rul_jax.data.sources import custom


class Plant:
    """A fleet's folder to write files into. Its hours count from 13 January 2026."""

    def __init__(self, root):
        self.root = root

    @staticmethod
    def time(hours):
        return datetime.datetime(2026, 1, 13) + datetime.timedelta(hours=float(hours))

    def write(self, name, *lines, encoding="utf-8"):
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes("".join(f"{line}\n" for line in lines).encode(encoding))
        return path

    def snapshots(self, unit, hours, spelling="%Y-%m-%d_%H-%M-%S"):
        (self.root / unit).mkdir(parents=True)
        for hour in hours:
            signal = np.random.default_rng(hour).standard_normal(128)
            np.savez(self.root / unit / f"{self.time(hour):{spelling}}.npz", x=signal, fs=1000)

    def config(self, **data):
        settings = {f"data.{name}": value for name, value in data.items()}
        return apply_overrides(default_config(), {"data.root": self.root} | settings)

    def load(self, **data):
        return custom.load(self.config(**data))

    def read(self, folder="", *model, **data):
        return custom.read_folder(self.root / folder, self.config(**data).data, *model)


@pytest.fixture
def plant(tmp_path):
    (tmp_path / "plant").mkdir()
    return Plant(tmp_path / "plant")
