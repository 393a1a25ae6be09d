"""C-MAPSS in its published layout."""

import numpy as np
import pytest

from rul_jax.config import apply_overrides, load_config
from rul_jax.data.sources import cmapss
from rul_jax.errors import InputError


def load(root, subset, **overrides):
    config = load_config(f"configs/cmapss.py:{subset}")
    return cmapss.load(apply_overrides(config, {"data.root": root} | overrides))


def test_the_published_split(tmp_path):
    for kind, lengths in (("train", [4]), ("test", [2, 3])):
        rows = [
            [n, c, *(c + np.arange(24))] for n, k in enumerate(lengths, 1) for c in range(1, k + 1)
        ]
        np.savetxt(tmp_path / f"{kind}_FD002.txt", rows, "%g", newline="  \r\n")
    (tmp_path / "RUL_FD002.txt").write_text("10 \n20 \n")
    units = load(tmp_path, "FD002")
    assert [(unit.name, unit.outcome, unit.life_h) for unit in units] == [
        ("train_001", "failed", 4), ("test_001", "running", 12), ("test_002", "running", 23),
    ]  # fmt: skip
    assert units[1].covariates["throttle_pct"].tolist() == [3, 4]
    assert units[1].readings["sensor_21"].tolist() == [24, 25]
    assert load(tmp_path, "FD002", **{"eval.protocol": "leave_one_out"})[1].life_h is None
    with pytest.raises(InputError, match="holds no train_FD001.txt"):
        load(tmp_path, "FD001")
    (tmp_path / "RUL_FD002.txt").write_text("10\n")
    with pytest.raises(InputError, match="1 answers for 2"):
        load(tmp_path, "FD002")


@pytest.mark.real_data
def test_fd001(real_data):
    units = load(real_data / "cmapss", "FD001")
    assert (len(units), units[0].life_h, units[100].life_h) == (200, 192, 31 + 112)
