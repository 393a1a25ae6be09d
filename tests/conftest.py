import os
import shutil
from pathlib import Path

import hypothesis
import jax
import pytest
from helpers import TINY, flags, launch

from rul_jax.system import devices

os.environ["JAX_NUM_CPU_DEVICES"] = "2"  # For child processes.
jax.config.update("jax_num_cpu_devices", 2)
jax.config.update("jax_numpy_rank_promotion", "raise")

for name, count in (("long", 10_000), ("quick", 100)):
    hypothesis.settings.register_profile(name, max_examples=count, derandomize=True, deadline=None)
hypothesis.settings.load_profile("quick")


def pytest_addoption(parser):
    parser.addoption("--kills", type=int, default=3, help="how many random kills to try")


@pytest.fixture(scope="session", autouse=True)
def _own_cache(tmp_path_factory):
    os.environ["RUL_JAX_CACHE"] = str(tmp_path_factory.mktemp("cache"))
    devices.set_up()


@pytest.fixture(scope="session")
def real_data():
    if "RUL_JAX_DATA" not in os.environ:
        pytest.skip("RUL_JAX_DATA is not set")
    return Path(os.environ["RUL_JAX_DATA"])


@pytest.fixture(scope="session")
def rig(tmp_path_factory, _own_cache):
    """Four failed pumps and a running one, as files."""
    root = tmp_path_factory.mktemp("rig")
    small = {"data.simulator.pumps": 5, "data.simulator.samples": 480, "data.period_s": 72_000}
    assert launch("simulate", f"--output={root}", *flags(small)) == 0
    return root


@pytest.fixture
def rig_copy(rig, tmp_path):
    return shutil.copytree(rig, tmp_path / "rig")


@pytest.fixture(scope="session")
def rig_run(rig, tmp_path_factory):
    """A finished run of the default model on the rig."""
    folder = tmp_path_factory.mktemp("run")
    settings = flags({"data.root": rig, "model.inner_folds": 2, "eval.max_folds": 2})
    assert launch("--config=configs/custom.py", f"--workdir={folder}", *settings) == 0
    return folder


@pytest.fixture(scope="session")
def pump_run(tmp_path_factory, _own_cache):
    """A finished run of the pump paper's method, at a tiny size."""
    folder = tmp_path_factory.mktemp("pump")
    assert launch("--config=configs/pump.py", f"--workdir={folder}", *flags(TINY)) == 0
    return folder
