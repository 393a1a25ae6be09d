"""The real program, killed while a logger tidies up. `benchmarks/monitor.py` does this at full size."""

from helpers import ROOT

from benchmarks import soak


def test_kills_and_housekeeping_leave_the_rows_of_predict(tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    found = soak.run(tmp_path, units=3, hours=190, kills=2, seed=1)
    assert (found.rows, found.expected_rows, found.differing_rows) == (570, 570, 0)
    assert len(found.done) == 6
