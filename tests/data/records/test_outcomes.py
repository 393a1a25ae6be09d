"""How a unit ended: units.csv and log.csv."""

import json

from helpers import config_of, launch

from rul_jax.data.sources.fleet import load_fleet


def test_failure_is_never_assumed(rig_copy, capsys):
    (rig_copy / "units.csv").unlink()
    words = ["--config=configs/custom.py", f"--config.data.root={rig_copy}"]
    assert launch(*words) == 2
    assert "unit,outcome,condition,rig_run,start_age_h\npump1,,,,0.0\n" in capsys.readouterr().err
    assert launch("check", *words, "--json") == 0
    assert len(json.loads(capsys.readouterr().out)["units"]) == 5


def test_a_log_can_define_failure(rig_copy):
    stated = load_fleet(config_of("custom", {"data.root": rig_copy}))
    (rig_copy / "units.csv").unlink()
    by_flow, earlier = (
        load_fleet(
            config_of(
                "custom", {"data.root": rig_copy, "data.failure_when": f"Flow (L/min) < {flow}"}
            )
        )
        for flow in ("8", "8,5")
    )
    assert [unit.life_h for unit in by_flow] == [unit.life_h for unit in stated]
    assert all(a.life_h < b.life_h for a, b in zip(earlier, stated, strict=True) if b.failed)
