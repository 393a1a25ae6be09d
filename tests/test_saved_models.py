"""Models of every released format must load and predict as they did.

The fixtures are tiny models fitted on simulated pumps. Never regenerate them.
"""

import numpy as np
import pytest
from helpers import ROOT, read_csv
from polars.testing import assert_frame_equal

from rul_jax import api

FORMAT_1 = ROOT / "tests/fixtures/format-1"


@pytest.mark.parametrize("name", ["survival", "bilstm"])
def test_format_1(name):
    signals = np.load(FORMAT_1 / "simulated-pump.npy")
    unit = api.Unit("pump", signals, 60 * np.arange(len(signals)), 12_000, "running")
    expected = read_csv(FORMAT_1 / name / "expected.csv")
    table = api.predict(api.load(FORMAT_1 / name), unit).select(expected.columns)
    assert_frame_equal(table, expected, rel_tol=1e-3, abs_tol=1e-4)
