"""The worked network of docs/research.md, tried as a student would."""

import copy
import re
import sys

import numpy as np
import pytest
from helpers import ROOT, TINY, flags, launch, read_csv

from rul_jax import api, plugins
from rul_jax.config import SETTINGS, default_config
from rul_jax.errors import InputError
from rul_jax.method import Method
from rul_jax.models import MODELS, Entry
from rul_jax.training import loop

EXAMPLE = re.search(r"```python\n(.*?)```", (ROOT / "docs/research.md").read_text("utf-8"), re.S)[1]
QUICK = TINY | {"eval.max_folds": 2, "model.my_net.width": 8, "model.my_net.train.steps": 50}


@pytest.fixture(autouse=True)
def forget():
    """Return a function that makes this process know no plug-in, like a new one."""
    tables = [*plugins.REGISTRIES.values(), SETTINGS["model"], SETTINGS["health"], plugins._sources]
    before = list(map(copy.copy, tables))

    def restore():
        for table, content in zip(tables, before, strict=True):
            table.clear()
            table.update(content)

    yield restore
    restore()


def kernel(run):
    return api.network(api.load(run)).variables["params"]["Dense_0"]["kernel"]


def test_an_edited_network_gets_new_weights_and_its_old_model_is_refused(
    rig, tmp_path, forget, monkeypatch, capsys
):
    file, run = tmp_path / "my_net.py", tmp_path / "run"
    train = [f"--config={file}", f"--workdir={run}", *flags(QUICK)]
    predict = ["predict", f"--workdir={run}", f"--input={rig / 'pump1'}"]
    file.write_text(EXAMPLE)
    assert launch(*train) == 0
    with_relu = kernel(run)
    assert with_relu.shape == (8 * 3 * 19, 8)
    rows = read_csv(run / "predictions.csv").filter(model="my_net", unit="pump1")
    assert rows["rul_h"][-1] < rows["rul_h"][0] / 3
    assert list((run / "tensorboard/all/member-1").glob("events.*"))

    forget()
    assert launch(*predict) == 2
    assert "'my_net', which is not built in" in capsys.readouterr().err
    file.write_text("# A comment changes nothing.\n" + EXAMPLE)
    assert launch(*predict, f"--plugin={file}") == 0
    trained, real = [], loop.train
    monkeypatch.setattr(loop, "train", lambda *a, **k: trained.append(a[4].name) or real(*a, **k))
    assert launch(*train) == 0
    assert not [name for name in trained if "my_net" in name]

    file.write_text(EXAMPLE.replace("nn.relu", "nn.tanh"))
    assert launch(*predict, f"--plugin={file}") == 2
    assert "has changed since this model was trained" in capsys.readouterr().err
    assert launch(*train) == 0
    assert np.abs(kernel(run) - with_relu).max() > 1e-3


def test_a_model_needs_no_plugin_that_it_does_not_use(forget):
    plugins.register_model("spare", Method(None, None, None), {"size": 1})
    facts = plugins.saved_form(default_config_with_rms())
    forget()
    assert facts == plugins.saved_form(default_config_with_rms())
    assert not facts["plugins"]


def default_config_with_rms():
    config = default_config()
    config.health.name = "rms"
    return config


def test_a_method_that_a_registry_names_by_its_path_is_checked_too(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    (tmp_path / "by_path.py").write_text("METHOD = 1")
    MODELS["by_path"], config = Entry("by_path:METHOD"), default_config_with_rms()
    config.model.name = "by_path"
    facts = plugins.saved_form(config)
    plugins.check(facts)
    (tmp_path / "by_path.py").write_text("METHOD = 2")
    with pytest.raises(InputError, match="has changed"):
        plugins.check(facts)
    assert "by_path" not in sys.modules


@pytest.mark.parametrize(
    ("name", "message"),
    [("bilstm", "is taken"), ("label", "is taken"), ("my net", "takes letters")],
)
def test_a_name_that_cannot_serve(name, message):
    with pytest.raises(InputError, match=message):
        plugins.register_model(name, Method(None, None, None))


def test_an_output_of_another_shape_is_named(tmp_path, capsys):
    (tmp_path / "wide.py").write_text(EXAMPLE.replace("nn.Dense(1)", "nn.Dense(2)"))
    assert launch(f"--config={tmp_path}/wide.py", f"--workdir={tmp_path}/run", *flags(QUICK)) == 2
    assert "Net must give one logit per example" in capsys.readouterr().err
