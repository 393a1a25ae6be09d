"""Things that happen in a plant, and the state that each must give, with a fleet and with none."""

import datetime
import functools
import itertools

import numpy as np
import polars as pl
import pytest
from flax import serialization
from polars.testing import assert_frame_equal

from rul_jax import api
from rul_jax.pipeline.apply import Forecaster

RATE_HZ, SAMPLES = 8000, 512


def recording(level, seed=0):
    rng = np.random.default_rng(seed)
    level = np.asarray(level, float) * rng.lognormal(0, 0.04, len(level))
    return (level[:, None, None] * rng.standard_normal((len(level), 2, SAMPLES))).astype("f4")


def life(hours):
    return 1 + 6 * np.clip(4 * np.arange(hours) / hours - 3, 0, 1) ** 2


def unit(signals, outcome="running", name="pump", first_h=0, events=()):
    events = tuple(api.Event(3600 * (age_h - 0.5), kind) for age_h, kind in events)
    return api.Unit(
        name, signals, first_h + np.arange(len(signals)), RATE_HZ, outcome, events=events
    )


def table_of(**columns):
    return api.Unit(
        "pump", None, np.arange(len(next(iter(columns.values())))), 0, "running", readings=columns
    )


@functools.cache
def model_of(name):
    if name == "generic":
        return api.generic(unit(recording([1])))
    lives = [
        unit(recording(gain * life(h), h), "failed", str(h))
        for h, gain in ((240, 0.9), (280, 1.1), (320, 1), (360, 1.2))
    ]
    return api.fit(lives, {"model.name": name})


@pytest.fixture(params=["generic", "survival"])
def model(request):
    return model_of(request.param)


def states(model, signals, **facts):
    return api.predict(model, unit(signals, **facts))["state"].to_list()


def spells(sequence):
    return [state for state, _ in itertools.groupby(sequence)]


def test_a_life_goes_through_each_state_once(model):
    table = api.predict(model, unit(recording(life(300))))
    assert spells(table["state"]) == ["unknown", "healthy", "degrading", "replace"]
    assert table["reason"][0] == "its baseline is not yet complete"
    degrading = table.filter(state="degrading")
    assert degrading["since_h"].to_list() == [degrading["age_h"][0]] * len(degrading)
    assert 235 < degrading["age_h"][0] < 255


@pytest.mark.parametrize("gain", [1e-3, 0.2, 5, 1000])
def test_a_gain_changes_neither_states_nor_hours(model, gain):
    signals = recording(life(300))
    usual, other = (api.predict(model, unit(signals * g)) for g in (1, gain))
    assert other["state"].to_list() == usual["state"].to_list()
    np.testing.assert_allclose(other["rul_h"], usual["rul_h"], rtol=0.1)


@pytest.mark.parametrize("name", ["generic", "survival", "age_only", "cnn_lstm_am"])
def test_a_severe_rise_calls_replace_whatever_the_model_and_the_age(name):
    assert (
        states(model_of(name), recording(np.r_[np.ones(25), np.geomspace(1, 12, 14)]))[-1]
        == "replace"
    )


def test_degrading_holds_as_long_as_the_level(model):
    found = states(model, recording(np.r_[np.ones(30), np.full(170, 1.45)]))
    assert "healthy" not in found[40:]
    found = states(model, recording(np.r_[np.ones(40), np.full(20, 1.45), np.ones(40)]))
    assert spells(found) == ["unknown", "healthy", "degrading", "healthy"]


def test_replace_holds_until_an_event(model):
    signals = recording(np.r_[life(200), np.ones(60)])
    table = api.predict(model, unit(signals))
    assert set(table["state"][199:]) == {"replace"}
    assert "dropped suddenly" in table["note"][-1]
    table = api.predict(model, unit(signals, events=[(200, "replaced")]))
    assert (spells(table["state"][200:]), table["age_h"][-1]) == (["unknown", "healthy"], 59)


def test_a_new_sensor_starts_a_baseline_but_does_not_mend_a_worn_unit(model):
    signals = recording(np.r_[np.ones(100), np.full(50, 4)])
    assert spells(states(model, signals, events=[(100, "sensor_changed")])[100:]) == [
        "unknown",
        "healthy",
    ]
    signals = recording(np.r_[np.ones(40), np.full(20, 1.45), np.full(40, 0.3)])
    assert "healthy" not in states(model, signals, events=[(60, "sensor_changed")])[50:]


def test_an_inspection_clears_the_state_until_the_level_rises_again(model):
    signals = recording(np.r_[np.ones(40), np.full(60, 1.6), np.full(15, 6)])
    found = states(model, signals, events=[(60, "inspected")])
    assert (found[59] != "healthy", set(found[60:100]), found[-1]) == (True, {"healthy"}, "replace")


def hum(count, faint=0.0):
    """`faint` adds a tone that is large only for its own narrow band."""
    time_s = np.arange(SAMPLES) / RATE_HZ
    tone = 2 * np.sin(2 * np.pi * 50 * time_s) + np.sin(2 * np.pi * 150 * time_s)
    tone += faint * np.sin(2 * np.pi * 437.5 * time_s)
    return recording(np.ones(count)) + (np.arange(count) >= 100)[:, None, None] * tone[None, None]


DISTURBED = {
    "shock": recording(np.r_[np.ones(100), np.full(3, 15), np.ones(40)]),
    "shock on a raised level": recording(
        np.r_[np.ones(30), np.full(70, 1.55), np.full(3, 15), np.full(20, 1.55)]
    ),
    "mild step": recording(np.r_[np.ones(100), np.full(60, 1.3)]),
    "drift": recording(1 + 0.2 * np.sin(np.arange(160) / 20)),
    "hum": hum(160),
    "hum with a faint overtone": hum(260, 0.6),
    "first knock": recording(np.r_[12, np.ones(100)]),
    "standstill first": recording(np.r_[np.full(30, 0.02), np.ones(100)]),
}


@pytest.mark.parametrize("name", DISTURBED)
def test_a_disturbance_calls_no_replacement(model, name):
    assert "replace" not in states(model, DISTURBED[name])


@pytest.mark.parametrize("dead", [0.0, np.nan])
def test_the_worst_channel_that_works_decides(model, dead):
    signals = recording(np.ones(300))
    signals[:, 1] *= life(300)[:, None]
    signals[100:, 0] = dead
    table = api.predict(model, unit(signals))
    assert (table["state"][150], table["reason"][150]) == (
        "unknown",
        "vibration on channel 0 is no longer measured",
    )
    assert (table["state"][-1], table["health"][-1] < 0.5) == ("replace", True)


def test_an_input_that_never_worked_keeps_no_unit_from_being_healthy(model):
    signals = recording(np.ones(50))
    signals[:, 1] = 0
    assert states(model, signals)[-1] == "healthy"


def test_a_snapshot_that_is_left_out_is_never_healthy(model):
    found = states(model, recording(np.r_[np.ones(40), 0.01, 1, np.full(10, 1.45), 0.01]))
    assert (found[39:42], found[-1]) == (["healthy", "unknown", "healthy"], "degrading")


@pytest.mark.parametrize("gain", [0.05, 0.2, 0.5])
def test_an_unreported_drop_in_gain_does_not_hide_a_failure(model, gain):
    assert (
        "healthy"
        not in states(model, recording(life(300) * np.where(np.arange(300) < 200, 1, gain)))[206:]
    )


def test_a_sudden_failure_in_the_last_snapshot_is_not_healthy(model):
    assert states(model, recording(np.r_[np.ones(60), 4]))[-1] == "unknown"


def test_a_unit_that_is_worn_when_recording_starts_is_compared_with_the_fleet():
    found = states(model_of("survival"), recording(life(300))[270:], first_h=270)
    assert ("healthy" in found, found[-1]) == (False, "replace")
    assert states(model_of("survival"), recording(np.ones(30)), first_h=100)[-1] == "healthy"


def test_growing_impacts_raise_the_state_before_the_level_moves():
    signals = np.random.default_rng(0).standard_normal((45, 1, 40_000), "f4")
    signals[:, 0, ::40] += 3 * np.clip(np.arange(45, dtype="f4") / 15 - 1.5, 0, 1)[:, None]
    table = api.predict(api.generic(unit(signals)), unit(signals))
    assert (table["state"][22], table["state"][-1], table["level"][-1] < 1.15) == (
        "healthy",
        "degrading",
        True,
    )


def test_trend_columns_are_judged_by_their_kind():
    rng, hours = np.random.default_rng(0), np.arange(200)
    flat, late = (lambda: 1 + 0.02 * rng.standard_normal(200)), np.clip(hours / 40 - 4, 0, 1)

    def last(**columns):
        return api.predict(api.generic(table_of(**columns)), table_of(**columns))["state"][-1]

    assert last(rms=flat(), temperature_c=20 + hours / 5, flow=flat() + late) == "healthy"
    assert last(rms=flat(), kurtosis=3 * flat() + 3 * late) == "degrading"
    assert last(rms=flat(), tag_7=flat() + 8 * late) == "replace"
    assert last(level_db=20 * np.log10(flat() + 8 * late) - 30) == "replace"
    assert last(flow=9 * flat() - 1.5 * late) in ("degrading", "replace")
    assert last(rms=flat(), rms_2=np.where(hours < 150, flat(), np.nan)) == "unknown"
    assert last(rms=flat(), rms_2=np.where(hours % 24 == 0, flat(), np.nan)) == "healthy"


def test_a_state_saved_between_any_parts_gives_the_same_rows(model):
    signals = recording(np.r_[life(120), np.ones(40)])
    signals[30], signals[70:, 0] = 0, 0
    start_s = datetime.datetime(2026, 1, 1, tzinfo=datetime.UTC).timestamp()
    events = (api.Event(start_s + 119.5 * 3600, "replaced"),)
    hours = np.arange(160)
    whole = api.Unit(
        "a", signals, hours, RATE_HZ, "running", time_s=start_s + 3600 * hours, events=events
    )
    forecaster, tables = Forecaster(model), []
    state = start = forecaster.init(whole)
    for bounds in itertools.pairwise([0, 1, 2, 7, 30, 31, 64, 100, 101, 125, 160]):
        state = serialization.from_bytes(start, serialization.to_bytes(state))
        state, _, table = forecaster.update(state, whole.part(*bounds))
        tables.append(table)
    expected = forecaster.update(start, whole)[2]
    assert_frame_equal(pl.concat(tables), expected, rel_tol=1e-6)
    assert expected["since"][-1] == datetime.datetime(2026, 1, 6, 19)
