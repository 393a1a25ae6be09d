"""events.csv, and the lives that it cuts a record into."""

import pytest

from rul_jax.data.unit import Event
from rul_jax.errors import InputError


def with_events(plant, *events, outcome="running", hours=60):
    plant.write("trends.csv", "unit,age_h,rms", *(f"007,{100 + h},{h}" for h in range(hours)))
    plant.write("units.csv", "unit,outcome", f"7,{outcome}")
    plant.write("events.csv", "unit,time,event", *(f"7,{100 + h},{kind}" for h, kind in events))
    return plant.load()


def test_a_record_is_whole_for_a_forecast_and_lives_for_training(plant):
    events = [
        (-5, "replaced"),
        (19.5, "Failed"),
        (19.7, "replaced"),
        (30.5, "Sensor changed"),
        (39, "replaced"),
    ]
    lives = with_events(plant, *events)
    assert [life.name for life in lives] == ["007 life 1", "007 life 2", "007 life 3"]
    assert [life.outcome for life in lives] == ["failed", "removed", "running"]
    assert [(life.age_h[0], life.age_h[-1]) for life in lives] == [(100, 119), (0, 19), (0, 19)]
    assert [life.readings["rms"][0] for life in lives] == [0, 20, 40]
    assert [life.events for life in lives] == [(), (Event(10.5 * 3600, "sensor_changed"),), ()]
    assert {life.rig_run for life in lives} == {"folder 007"}
    (whole,) = plant.read()
    assert (len(whole.age_h), len(whole.events)) == (60, 4)


@pytest.mark.parametrize(
    ("events", "outcome", "lives"),
    [
        ([(60, "failed")], "", [("failed", 60)]),
        ([(60, "replaced")], "failed", [("failed", 60)]),
        ([(500, "failed")], "", [("removed", 60)]),
        ([(57, "failed")], "failed", [("failed", 58)]),
        ([(39, "failed"), (41, "replaced")], "", [("failed", 40), ("running", 18)]),
        ([(29, "failed")], "failed", [("failed", 30), ("failed", 30)]),
    ],
)
def test_how_lives_end(plant, events, outcome, lives):
    found = with_events(plant, *events, outcome=outcome)
    assert [(life.outcome, len(life.age_h)) for life in found] == lives


def test_an_event_with_only_a_day_counts_at_its_end(plant):
    plant.snapshots("pump", range(0, 72, 6))
    plant.write("events.csv", "Unit;Date;Event;Who", "Pump;14.01.2026;replaced;night shift")
    assert [len(life.age_h) for life in plant.load()] == [8, 4]
    assert len(plant.read("pump")[0].events) == 1


def test_events_follow_the_date_order_of_the_trends(plant):
    plant.write("trends.csv", "unit,time,rms", "a,01/31/2026,1", "a,02/05/2026,1")
    plant.write("events.csv", "unit,time,event", "a,02/03/2026 00:00,inspected")
    (unit,) = plant.load()
    assert unit.events[0].clock_s - unit.time_s[0] == 3 * 86_400


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("pmup,2026-01-14,failed", "names pmup"),
        ("pump,2026-01-14,broke", "Unknown event"),
        ("pump,,failed", "not a time"),
        (",2026-01-14,failed", "no unit"),
        ("pump,01/02/2026,failed", "date_order"),
        ("pump,5,failed", "not a date"),
        ("pump,2026-01-14T06:00Z,failed", "time_zone"),
    ],
)
def test_faults_are_named(plant, row, message):
    plant.write("trends.csv", "unit,time,rms", "pump,2026-01-13,1")
    plant.write("events.csv", "unit,time,event", row)
    with pytest.raises(InputError, match=message):
        plant.load()
