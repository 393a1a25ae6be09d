"""The `evaluate` command."""

import json

import pytest
from helpers import flags, launch, read_csv

OTHER = {
    "data.simulator.pumps": 2,
    "data.simulator.samples": 480,
    "data.period_s": 72_000,
    "seed": 7,
}


def evaluate(run, root, output):
    data = ["--config=configs/custom.py", f"--config.data.root={root}"]
    return launch("evaluate", f"--workdir={run}", *data, f"--output={output}")


def test_a_saved_model_is_scored_on_the_forecasts_that_predict_gives(rig_run, tmp_path):
    other, scores = tmp_path / "other", tmp_path / "scores"
    assert launch("simulate", f"--output={other}", *flags(OTHER)) == 0
    assert evaluate(rig_run, other, scores) == evaluate(rig_run, other, scores) == 0
    words = [f"--workdir={rig_run}", f"--input={other}", f"--output={tmp_path}/out.csv"]
    assert launch("predict", *words) == 0
    scored = read_csv(scores / "predictions.csv").filter(model="survival")
    assert scored["rul_h"].to_list() == pytest.approx(
        read_csv(tmp_path / "out.csv")["rul_h"].to_list()
    )
    assert scored.filter(unit="pump1")["true_rul_h"][-1] == 0
    assert "has learned from" not in (scores / "metrics.json").read_text()


def test_scoring_the_training_units_says_so_and_spares_the_run(rig, rig_run, tmp_path):
    assert evaluate(rig_run, rig, rig_run) == 2
    assert evaluate(rig_run, rig, tmp_path) == 0
    assert (
        "has learned from pump1" in json.loads((tmp_path / "metrics.json").read_text())["notes"][-1]
    )
