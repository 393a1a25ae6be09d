"""Whole runs: their files, the evaluation rules and studies."""

import dataclasses
import json

import chex
import jax
import numpy as np
import polars as pl
import pytest
from helpers import launch, read_csv, tiny_config
from polars.testing import assert_frame_equal

from rul_jax.data.sources.fleet import audit_fleet, load_fleet
from rul_jax.evaluation.folds import plan
from rul_jax.evaluation.run import NOTHING_HELD_OUT, evaluate
from rul_jax.pipeline import results
from rul_jax.pipeline.measured import measure_fleet
from rul_jax.training import checkpoints


def test_a_run_writes_its_files_and_says_that_it_is_simulated(pump_run):
    table, metrics = (
        read_csv(pump_run / "predictions.csv"),
        results.read_json(pump_run / "metrics.json"),
    )
    assert ",".join(table.columns) == (
        "model,unit,age_h,health,life_left,rul_h,rul_h_q05,rul_h_q25,rul_h_q75,rul_h_q95,state,true_rul_h,time,fault"
    )
    for (model,), rows in table.filter(pl.col("model") != "doubling").group_by("model"):
        assert len(rows) == sum(len(unit.age_h) for unit in load_fleet(tiny_config()))
        by_unit = rows.group_by("unit").agg((pl.col("rul_h") - pl.col("true_rul_h")).abs().mean())
        assert metrics["models"][model]["mae_h"] == pytest.approx(by_unit["rul_h"].mean())
    assert list(metrics["models"]) == ["bilstm", "age_only", "no_signal", "doubling"]
    assert metrics["simulated"]
    assert results.SIMULATED in (pump_run / "report.html").read_text("utf-8")
    assert {"unit-pump4.png", "map.png", "training.png", "calibration.png"} <= {
        p.name for p in (pump_run / "plots").iterdir()
    }


def test_nothing_fitted_sees_the_held_out_unit_and_no_forecast_its_future(pump_run, tmp_path):
    config = tiny_config({"eval.final_fit": False})
    first, *others = load_fleet(config)
    cut = dataclasses.replace(first.first(20), outcome="failed")
    evaluate(config, audit_fleet([cut, *others], config), tmp_path)
    for stage in ("health", "member-1", "member-2", "forecast"):
        ours, before = (
            checkpoints.load(run / "checkpoints/fold-01" / stage)[0] for run in (tmp_path, pump_run)
        )
        chex.assert_trees_all_equal(ours, before)
    ours, before = (
        read_csv(run / "predictions.csv")
        .filter(pl.col("unit") == "pump1", pl.col("age_h") <= cut.age_h[-1])
        .drop("true_rul_h")
        for run in (tmp_path, pump_run)
    )
    assert len(ours) == 4 * 20
    assert_frame_equal(ours, before, check_exact=True)


def test_another_fleet_and_other_folds_compile_nothing(pump_run, tmp_path, caplog):
    config = tiny_config({"seed": 7, "data.simulator.pumps": 3, "eval.final_fit": False})
    with jax.log_compiles():
        evaluate(config, load_fleet(config), tmp_path)
        jax.jit(lambda x: x + 1)(np.ones(3))  # Shows that compiling would be seen.
    assert sum("Finished XLA compilation" in line for line in caplog.messages) == 1


def test_units_of_one_rig_run_stay_in_one_fold():
    config = tiny_config()
    units = [
        dataclasses.replace(u, rig_run=run)
        for u, run in zip(load_fleet(config), ("a", "", "a", ""), strict=True)
    ]
    folds = plan(config, measure_fleet(config, units))
    assert [[s.unit.name for s in fold.held_out] for fold in folds] == [
        ["pump1", "pump3"],
        ["pump2"],
        ["pump4"],
    ]
    assert [s.unit.name for s in folds[0].training] == ["pump2", "pump4"]


def test_with_one_rig_run_there_are_indicators_and_no_forecasts(tmp_path):
    config = tiny_config({"model.name": "survival"})
    metrics = evaluate(
        config, [dataclasses.replace(u, rig_run="a") for u in load_fleet(config)], tmp_path
    )
    table = read_csv(tmp_path / "predictions.csv")
    assert NOTHING_HELD_OUT in metrics["notes"]
    assert (metrics["models"], metrics["indicator"]["units"]) == ({}, 4)
    assert (table["rul_h"].null_count(), table["health"].null_count()) == (len(table), 0)


def test_inspect(pump_run, capsys):
    assert launch("inspect", f"--workdir={pump_run}", "--json") == 0
    found = json.loads(capsys.readouterr().out)
    assert {stage["stage"]: stage["steps"] for stage in found["stages"]}["fold-04/member-2"] == 6
    assert found["model"]["layout"] == {
        "channels": ["X", "Y", "Z"],
        "samples": 480,
        "sample_rate_hz": 12_000,
        "measures": [],
    }
    assert found["model"]["arrays"]["indicator.params.encoder_1.kernel"]["shape"] == [3, 16, 32]
    assert launch("inspect", f"--workdir={pump_run}") == 0
    assert "indicator.map" in capsys.readouterr().out
