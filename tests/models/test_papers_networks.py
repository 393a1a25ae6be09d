"""Both forms of the pump paper's method, and the bearing paper's network."""

import dataclasses

import numpy as np
import pytest
from helpers import TINY, tiny_config

from rul_jax import api
from rul_jax.data.sources.fleet import load_fleet
from rul_jax.pipeline import networks, results
from rul_jax.report import plots

SETTINGS = {name: value for name, value in TINY.items() if "simulator" not in name} | {
    "health.dcae.train.steps": 25,
    "model.bilstm.train.steps": 150,
    "model.cnn_lstm.train.steps": 50,
    "data.main_channel": "Z",
}
FORMS = {
    "spectrum": {"model.name": "bilstm"},
    "windows": {"model.name": "bilstm", "health.input": "windows", "model.bilstm.input": "windows"},
    "features": {"model.name": "cnn_lstm_am"},
}


@pytest.fixture(scope="module")
def fleet():
    return load_fleet(tiny_config())


@pytest.fixture(scope="module", params=FORMS)
def model(request, fleet):
    return api.fit(fleet[:3], SETTINGS | FORMS[request.param])


@pytest.mark.parametrize("gain", [0.2, 5])
def test_gain_changes_nothing(model, fleet, gain):
    usual = api.predict(model, fleet[3])
    scaled = api.predict(model, dataclasses.replace(fleet[3], signals=gain * fleet[3].signals))
    np.testing.assert_allclose(scaled["rul_h"], usual["rul_h"], rtol=1e-2)
    np.testing.assert_allclose(scaled["health"], usual["health"], atol=1e-3)


@pytest.mark.parametrize("dead_from", [None, 0, 20])
def test_a_failure_is_called_even_if_the_main_channel_dies(model, fleet, dead_from):
    signals = np.array(fleet[3].signals)
    if dead_from is not None:
        signals[dead_from:, 2] = 0
    table = api.predict(model, dataclasses.replace(fleet[3], signals=signals))
    assert table["rul_h"][-1] < table["rul_h"][0] / 3
    assert table["state"][-1] == "replace"
    assert "replace" not in table["state"][:20]


def test_the_report_has_pictures_of_each_network(model):
    images = plots.network_plots(results.jsonable(networks.training_record(model)), True)
    own = (
        {"map", "reconstructions", "codes"}
        if model.config.model.name == "bilstm"
        else {"attention"}
    )
    assert images.keys() == {"training", *own}


@pytest.mark.parametrize("model", ["windows"], indirect=True)
def test_encode_equals_the_module_applied_by_hand(model, fleet):
    module, variables = api.network(model, "health")
    z = np.array(fleet[3].signals[:, 2])
    windows = z[-1].reshape(2, 240) / np.median(z[:5].std(1))
    by_hand = module.apply(variables, windows - windows.mean(1, keepdims=True), method="encode")
    np.testing.assert_allclose(api.encode(model, fleet[3])[-1], by_hand.mean(0), atol=1e-3)
    with pytest.raises(api.InputError, match="Choose from: health, member-1, member-2"):
        api.network(model, "member-3")


@pytest.mark.parametrize("form", FORMS)
def test_on_trends_a_method_that_needs_waveforms_says_so(form):
    units = [
        api.Unit(f"u{n}", None, np.arange(n), 0, "failed", readings={"rms": np.geomspace(1, 3, n)})
        for n in (30, 40, 50)
    ]
    with pytest.raises(api.InputError, match="needs waveforms"):
        api.fit(units, FORMS[form])
