"""Growing trends, and changes to the records, the settings and the model."""

import numpy as np
import pytest

from benchmarks import plant
from rul_jax.serving.monitoring import loop

WEAR = plant.wear(80)


def trend_lines(site, hours, units=("a", "b")):
    def line(unit, hour):
        noise = np.random.default_rng([hour, ord(unit)]).lognormal(0, 0.02)
        return f"{unit},{site.time(hour)},{noise * (WEAR[hour] if unit == 'a' else 1):.4f}\n"

    return "".join(line(unit, hour) for hour in hours for unit in units)


@pytest.fixture
def trends(site):
    path = site.root / "trends.csv"
    path.write_text("unit,time,rms_mm_s\n" + trend_lines(site, range(30)))
    return path


def add_event(site, unit, hour, event):
    path = site.root / "events.csv"
    path.write_text(f"unit,time,event\n{unit},{site.time(hour)},{event}\n")
    return path


def test_a_growing_table_gives_the_rows_of_predict(site, trends):
    text = trend_lines(site, range(30, 70))
    with site.running() as look:
        for start in range(0, len(text), 157):  # Most pieces end in the middle of a line.
            with trends.open("a") as file:
                file.write(text[start : start + 157])
            look(trends)
    trends.write_text("unit,time,rms_mm_s\n" + trend_lines(site, range(80)))
    expected = site.predicted()
    trends.write_text("unit,time,rms_mm_s\n" + trend_lines(site, range(65, 80)))
    fleet = site.once()
    assert (fleet["a"].state, fleet["b"].state) == ("replace", "healthy")
    site.assert_rows_equal(expected, ignored=())


def test_a_units_own_table_is_followed(site):
    (folder := site.root / "a").mkdir()
    site.input = folder
    for hours in (30, 80):
        lines = trend_lines(site, range(hours), "a").replace("a,", "")
        (folder / "trends.csv").write_text("time,rms_mm_s\n" + lines)
        fleet = site.once()
    assert fleet["a"].state == "replace"
    site.assert_rows_equal(site.predicted(), ignored=())


@pytest.mark.parametrize("kind", ["files", "trends"])
def test_an_event_that_is_entered_late_takes_effect_at_once(site, kind):
    levels = np.r_[plant.wear(50), np.ones(30)]
    if kind == "files":
        site.write(range(80), levels=levels)
    else:
        lines = (f"pump,{site.time(h)},{v + 0.01 * np.sin(h)}\n" for h, v in enumerate(levels))
        (site.root / "trends.csv").write_text("unit,time,rms_mm_s\n" + "".join(lines))
    with site.running() as look:
        assert look()["pump"].state == "replace"
        before = site.rows()
        row = look(add_event(site, "pump", 49.5, "replaced"))["pump"]
    assert (row.state, row.age_h) == ("healthy", 29)
    assert site.rows().equals(before)


def test_a_broken_record_stops_no_running_unit(site):
    site.write(range(70))
    events = add_event(site, "pump", 10.5, "replaced")
    with site.running() as look:
        add_event(site, "pump", 10.5, "replacd")
        row = look(events, *site.write(range(70, 80)))["pump"]
    assert (row.state, row.age_h) == ("healthy", 68)


@pytest.mark.parametrize("deleted", [0, 60])
def test_a_new_starting_age_is_taken_up(site, deleted):
    paths = site.write(range(79))
    with site.running() as look:
        for path in paths[:deleted]:
            path.unlink()
        (units := site.root / "units.csv").write_text("unit,start_age_h\npump,1000\nspare,0\n")
        fleet = look(units, *site.write([79]))
    assert fleet["pump"].age_h == 1079
    assert (fleet["spare"].state, fleet["spare"].reason) == ("unknown", "no measurement yet")
    assert site.rows()["age_h"].to_list() == [*range(79), 1079]


def test_other_settings_give_the_forecast_that_predict_then_gives(site):
    site.write(range(79))
    assert site.once()["pump"].replace_by is None
    site.settings = {"machine.expected_life_h": 5000}
    site.write([79])
    assert site.once()["pump"].replace_by > site.time(79)
    assert len(site.rows()) == 80
    assert site.rows()["rul_h"][-1] == pytest.approx(site.predicted()["rul_h"][-1])


def test_a_raised_state_outlasts_a_new_model_and_the_loss_of_its_baseline(site):
    levels = np.r_[np.ones(30), np.full(50, 2.5), np.ones(40)]
    paths = site.write(range(79), levels=levels)
    assert site.once()["pump"].state == "degrading"
    for path in paths[:40]:
        path.unlink()
    site.settings = {"data.baseline": 10}
    site.write([79], levels=levels)
    row = site.once()["pump"]
    assert (row.state, row.age_h) == ("degrading", 79)
    add_event(site, "pump", 79.5, "replaced")
    site.write(range(80, 120), levels=levels)
    assert site.once()["pump"].state == "healthy"
    assert len(site.rows()) == 120


def test_a_record_that_is_gone_for_one_look_changes_nothing(site):
    paths = site.write(range(80), levels=np.r_[plant.wear(50), np.ones(30)])
    events = add_event(site, "pump", 49.5, "replaced")
    (units := site.root / "units.csv").write_text("unit,start_age_h\npump,1000\n")
    with loop.opened(*site.arguments(), 1e-9, site.audience()) as monitor:
        monitor.look(final=True)
        paths[0].unlink()
        hidden = {path: path.rename(path.with_suffix(".tmp")) for path in (events, units)}
        monitor.look(list(hidden))
        for path, aside in hidden.items():
            aside.rename(path)
        for _ in range(4):
            monitor.look(list(hidden))
        (entry,) = monitor.fleet.entries
    assert (site.changes, entry.status.past.snapshots, entry.row.age_h) == ([], 80, 29)
