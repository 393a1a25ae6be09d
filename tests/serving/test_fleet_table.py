"""NAME.fleet.csv, from predict and from the monitor."""

import datetime
import os
import time

import numpy as np
import pytest
from helpers import launch, read_csv

from benchmarks import plant
from rul_jax.serving import status
from rul_jax.serving.predict import predict_folder

DAY = 24
COMMANDS = [["predict"], ["monitor", "--once"]]


def fleet_of(site, command, *words):
    assert launch(*command, f"--input={site.input}", f"--output={site.output}", *words) == 0
    table = read_csv(site.output.with_suffix(".fleet.csv"))
    return {row["unit"]: row for row in table.iter_rows(named=True)}


@pytest.mark.parametrize("command", COMMANDS)
def test_units_are_in_order_of_urgency_and_silence_is_not_health(site, command, capsys):
    site.write(range(80), "a sound")
    site.write(range(-70 * DAY, -70 * DAY + 40), "b silent", np.ones(2000))
    site.write(range(80), "d stepped", np.r_[np.ones(40), np.full(40, 2)])
    site.write(range(-70 * DAY, -70 * DAY + 80), "=e worn", np.tile(plant.wear(80), 21))
    (broken := site.root / "c broken").mkdir()
    for number in range(4):
        (broken / f"take{number}.npz").write_bytes(plant.content("c", number))
    fleet = fleet_of(site, command)
    assert [(name, row["state"], row["silent"]) for name, row in fleet.items()] == [
        ("'=e worn", "replace", True),
        ("d stepped", "degrading", False),
        ("b silent", "unknown", True),
        ("c broken", "unknown", False),
        ("a sound", "healthy", False),
    ]
    assert fleet["b silent"]["silent_h"] == pytest.approx(70 * DAY + 40, abs=2)
    assert fleet["b silent"]["last_measured"] == str(site.time(-70 * DAY + 39))
    assert str(site.time(40)) <= fleet["d stepped"]["since"] <= str(site.time(50))
    assert "data.period_s" in fleet["c broken"]["reason"]
    assert fleet["a sound"]["replace_by"] is fleet["a sound"]["rul_h"] is None
    assert "d stepped" in site.output.with_suffix(".html").read_text("utf-8")
    assert "1 to replace" in capsys.readouterr().out


def test_the_date_allows_for_the_hours_that_a_unit_stands_still(site):
    site.write([hour for hour in range(-14 * DAY, 1) if hour % DAY < 12])
    words = ("--config.machine.expected_life_h=2000", "--config.data.max_gap_h=2")
    row = fleet_of(site, ["predict"], *words)["pump"]
    assert row["running_share"] == pytest.approx(0.5, abs=0.01)
    wait = datetime.datetime.fromisoformat(row["replace_by"]) - site.time(0)
    assert wait / datetime.timedelta(hours=1) == pytest.approx(2 * row["rul_h_q05"], rel=0.02)


def test_predict_takes_an_old_record_as_it_ended_until_its_files_are_old_too(site):
    site.start -= datetime.timedelta(days=70)
    *_, last = site.write(range(40))
    assert fleet_of(site, ["predict"])["pump"]["state"] == "healthy"
    os.utime(last, (time.time() - 70 * 86_400,) * 2)
    assert fleet_of(site, ["predict"])["pump"]["state"] == "unknown"


def test_the_monitor_hears_silence_and_its_end(site, monkeypatch):
    site.write(range(80))
    with site.running() as look:
        later_s = time.time() + 6 * 3600
        monkeypatch.setattr(time, "time", lambda: later_s)
        assert look()["pump"].state == "unknown"
        (path,) = site.write([85])
        os.utime(path, (later_s, later_s))
        look(path)
    assert [row.state for row in site.changes] == ["unknown", "healthy"]


def test_the_history_is_bounded_and_keeps_the_changes(site):
    level = np.r_[np.ones(20_001), np.full(9_999, 2.5)] * (1 + 0.01 * np.sin(np.arange(30_000)))
    lines = (f"pump,{age},{value}\n" for age, value in enumerate(level))
    (site.root / "trends.csv").write_text("unit,age_h,rms_mm_s\n" + "".join(lines))
    table, fleet = predict_folder(*site.arguments()[:2])
    rows = fleet.entries[0].status.past.rows
    assert 128 < len(rows) < 400
    assert rows["age_h"][-status.LATEST_ROWS :].equals(table["age_h"][-status.LATEST_ROWS :])
    assert rows.filter(state="degrading")["age_h"][0] == table.filter(state="degrading")["age_h"][0]


@pytest.mark.parametrize("command", COMMANDS)
def test_the_default_output_is_not_among_the_data(site, command, tmp_path, monkeypatch):
    monkeypatch.setattr("platformdirs.user_data_path", lambda *_, **__: tmp_path / "own")
    before = set(site.write(range(3))) | {site.root / "pump"}
    monkeypatch.chdir(site.root)
    assert launch(*command, "--input=.") == 0
    assert set(site.root.rglob("*")) == before
    assert len(read_csv(next(tmp_path.glob("own/*/rig-*/predictions.csv")))) == 3


def test_a_page_of_the_earlier_name_is_kept_current(site):
    site.write(range(3))
    (earlier := site.output.with_suffix(".report.html")).write_text("Healthy")
    fleet_of(site, ["predict"])
    assert earlier.read_bytes() == site.output.with_suffix(".html").read_bytes()


def test_a_logger_in_a_named_zone_is_not_taken_for_silent(site):
    hawaii = datetime.datetime.now(datetime.UTC).replace(tzinfo=None) - datetime.timedelta(hours=10)
    site.start = hawaii - datetime.timedelta(hours=40)
    site.write(range(40))
    row = fleet_of(site, COMMANDS[1], "--config.data.time_zone=Pacific/Honolulu")["pump"]
    assert (row["state"], round(row["silent_h"])) == ("healthy", 1)
