"""What every registered indicator and model must do."""

import dataclasses
import re

import numpy as np
import polars as pl
import pytest
from helpers import ROOT, TINY, tiny_config
from polars.testing import assert_frame_equal

from rul_jax import api
from rul_jax.data.sources.fleet import load_fleet
from rul_jax.health import INDICATORS
from rul_jax.models import MODELS, Entry

SETTINGS = {name: value for name, value in TINY.items() if "simulator" not in name}
CASES = [{"model.name": name} for name in MODELS] + [
    {"health.name": name, "model.name": "cnn_lstm_am", "model.label": label}
    for name, label in zip(
        INDICATORS, ["piecewise", *["indicator"] * len(INDICATORS)], strict=False
    )
]


@pytest.fixture(scope="module")
def fleet():
    units = load_fleet(tiny_config({"data.simulator.pumps": 5}))
    units = [dataclasses.replace(unit, machine=api.Machine()) for unit in units]
    return [*units[:3], units[3].first(25), units[4]]


def check_contract(fleet, overrides, folder):
    *training, unit = fleet
    model = api.fit(training, SETTINGS | overrides)
    whole = api.predict(model, unit)
    hours = whole.select("rul_h_q05", "rul_h_q25", "rul_h", "rul_h_q75", "rul_h_q95").to_numpy()
    gives_hours = overrides["model.name"] != "doubling"
    assert (np.diff(hours, prepend=0) >= 0).all() if gives_hours else np.isnan(hours).all()
    assert whole["health"].is_between(0, 1).all()
    assert whole["health"][-1] < whole["health"][0]

    api.save(model, folder)
    model = api.load(folder)
    assert_frame_equal(api.predict(model, unit), whole, check_exact=True)

    # Neither later snapshots nor the outcome may matter, from within the baseline on.
    for count in (3, 20):
        assert_frame_equal(api.predict(model, unit.first(count)), whole[:count], rel_tol=1e-9)
    live = api.LiveUnit(model, unit.name)
    rows = [
        live.update(signal, age_h) for signal, age_h in zip(unit.signals, unit.age_h, strict=True)
    ]
    assert_frame_equal(pl.DataFrame(rows, whole.schema), whole, rel_tol=1e-9)
    return whole


@pytest.mark.parametrize(
    "overrides",
    [
        *CASES,
        {"model.name": "bilstm", "health.som.rule": "online", "model.bilstm.readout": "last_step"},
    ],
    ids=lambda case: "-".join(case.values()),
)
def test_fit_save_load_and_no_use_of_the_future(fleet, overrides, tmp_path):
    check_contract(fleet, overrides, tmp_path)


def test_the_documented_example_of_a_new_model(fleet, tmp_path, monkeypatch):
    source, line = re.findall(
        r"```python\n(.*?)```", (ROOT / "docs/extending.md").read_text("utf-8"), re.DOTALL
    )[:2]
    (tmp_path / "ridge.py").write_text(source)
    monkeypatch.syspath_prepend(tmp_path)
    ((name, entry),) = eval(
        "{" + line.replace("rul_jax.models.", "") + "}", {"Entry": Entry}
    ).items()
    monkeypatch.setitem(MODELS, name, entry)
    hours = check_contract(fleet, {"model.name": name}, tmp_path / "model")["rul_h"]
    assert hours[-1] < hours[0] / 2


def test_the_documented_python_example(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    for code in re.findall(
        r"```python\n(.*?)```", (ROOT / "docs/python.md").read_text("utf-8"), re.DOTALL
    ):
        exec(code, names)
    assert names["verdict"]["state"] == "replace"
    assert names["row"]["rul_h"] == pytest.approx(names["table"]["rul_h"][-1])


@pytest.fixture(scope="module")
def survival(fleet):
    return api.fit(fleet[:4], SETTINGS)


def test_a_censored_unit_is_not_a_failure(fleet, survival):
    as_failed = api.fit([*fleet[:3], dataclasses.replace(fleet[3], outcome="failed")], SETTINGS)
    assert (
        api.predict(as_failed, fleet[4])["rul_h_q25"][0]
        < 0.95 * api.predict(survival, fleet[4])["rul_h_q25"][0]
    )


def test_with_few_failures_it_says_what_it_cannot_know(fleet, survival):
    assert not survival.notes
    assert "only 1 independent failure." in api.fit([fleet[0], fleet[3]], SETTINGS).notes[0]
    model = api.fit([fleet[3]], SETTINGS)
    assert "built-in model" in model.notes[0]
    tables = [
        api.predict(m, fleet[4]) for m in (model, api.generic(fleet[4], {"data.baseline": 5}))
    ]
    assert_frame_equal(*(table.select("life_left", "rul_h") for table in tables))


def test_another_gain_is_noted(fleet, survival):
    assert api.predict(survival, fleet[4])["note"].is_null().all()
    louder = api.predict(survival, dataclasses.replace(fleet[4], signals=fleet[4].signals * 9.81))
    assert louder["note"].str.contains("another gain").all()


def test_another_speed_is_flagged():
    size = {"data.simulator.samples": 2400}
    usual, faster = (
        load_fleet(tiny_config(size | {"data.simulator.speed_rpm": rpm})) for rpm in (2500, 2900)
    )
    model = api.fit(usual[:3], SETTINGS)
    assert api.predict(model, usual[3])["note"].is_null().all()
    assert "1.16 times the usual frequencies" in api.predict(model, faster[3])["note"][-1]


def test_the_features_that_moved_are_named(fleet, survival):
    signals = np.array(fleet[4].signals[:12])
    signals[6:, 1] += 20 * np.sin(2 * np.pi * 3500 * np.arange(480) / 12_000)
    unit = api.Unit("tone", signals, np.arange(12), 12_000, "running")
    assert api.predict(survival, unit)["moved"][-1].startswith("Y 3000-4242 Hz x")


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"channels": ("X", "Y", "W")}, "channels are X, Y, W"),
        ({"outcome": "broken"}, "Unknown outcome"),
        ({"age_h": np.zeros(2)}, "2 ages"),
    ],
)
def test_arrays_that_do_not_match_are_refused_by_name(fleet, survival, changes, message):
    with pytest.raises(api.InputError, match=message):
        api.predict(survival, dataclasses.replace(fleet[4], **changes))


def test_channels_are_matched_by_name(fleet, survival):
    swapped = dataclasses.replace(
        fleet[4], signals=fleet[4].signals[:, ::-1], channels=("z", "y", "x")
    )
    assert_frame_equal(api.predict(survival, swapped), api.predict(survival, fleet[4]))
