"""The four additions of docs/extending.md, made to a copy of the package."""

import json
import os
import re
import shutil
import subprocess
import sys

import numpy as np
import pytest
from helpers import ROOT, noise
from polars.testing import assert_frame_equal

from rul_jax import api

PAGE = (ROOT / "docs/extending.md").read_text("utf-8")
FILES = re.findall(r"Save this as `(\S+)`:\n\n```python\n(.*?)```", PAGE, re.DOTALL)
LINES = re.findall(r"Add this line to `(\w+)` in `(\S+)`:\n\n```python\n(.*?)```", PAGE, re.DOTALL)


@pytest.fixture(scope="module")
def extended(tmp_path_factory):
    root = tmp_path_factory.mktemp("extended")
    for name in ("rul_jax", "configs"):
        shutil.copytree(ROOT / name, root / name)
    assert len(FILES) == len(LINES) == 4
    for path, source in FILES:
        (root / path).write_text(source)
    for name, path, line in LINES:
        text, count = re.subn(
            rf"(?m)^{name} = [\[{{]\n", rf"\g<0>{line}", (root / path).read_text("utf-8")
        )
        assert count == 1
        (root / path).write_text(text, "utf-8")

    def run(code, *words):
        environment = os.environ | {"PYTHONPATH": str(root)}
        return subprocess.check_output(
            [sys.executable, "-c", code, *words], cwd=root, env=environment, text=True
        )

    return run


CLI = "from rul_jax import cli; exit(cli.main())"


def wearing(hours):
    return (
        noise(hours, 1, 256, seed=hours)
        * (1 + 4 * np.linspace(0, 1, hours, dtype="f4") ** 4)[:, None, None]
    )


def test_a_new_model_trains_on_a_new_data_set_with_a_new_feature(extended, tmp_path):
    for hours in (40, 50, 60):
        np.save(tmp_path / f"{hours}.npy", wearing(hours))
    settings = {
        "data.name": "my_rig",
        "data.root": tmp_path,
        "model.name": "ridge",
        "eval.protocol": "none",
    }
    words = [f"--config.{name}={value}" for name, value in settings.items()]
    extended(CLI, "--config=configs/custom.py", f"--workdir={tmp_path / 'run'}", *words)
    show = (
        "from rul_jax import api; import sys; print(api.load(sys.argv[1]).schema.features[0].name)"
    )
    assert extended(show, tmp_path / "run") == "0 crossings\n"


def test_a_new_format_is_read(extended, tmp_path):
    (tmp_path / "a").mkdir()
    for hour, signal in enumerate(wearing(3)):
        content = {"sample_rate": 8000, "channels": {"x": signal[0].tolist()}}
        (tmp_path / f"a/2026-01-01_{hour:02}-00.json").write_text(json.dumps(content))
    audit = json.loads(
        extended(
            CLI, "check", "--config=configs/custom.py", f"--config.data.root={tmp_path}", "--json"
        )
    )
    assert audit["sample_rate_hz"] == 8000
    assert audit["units"][0]["rms_last"] == pytest.approx([wearing(3)[2].std()])


def test_a_new_feature_changes_neither_an_old_model_nor_the_alarms(tmp_path, monkeypatch):
    from rul_jax.signals import features

    units = [api.Unit(str(h), wearing(h), np.arange(h), 8000, "failed") for h in (40, 50, 60)]
    trained = api.fit(
        units[:2], {"model.survival.train.steps": 20, "model.survival.network.steps": 20}
    )
    before = [api.predict(model, units[2]) for model in (trained, api.generic(units[2]))]
    (tmp_path / "crossings.py").write_text(dict(FILES)["rul_jax/signals/crossings.py"])
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(features, "EXTRACTORS", ["crossings:CROSSINGS", *features.EXTRACTORS])
    assert api.generic(units[2]).schema.features[0].name == "0 crossings"
    for model, expected in zip((trained, api.generic(units[2])), before, strict=True):
        assert_frame_equal(api.predict(model, units[2]), expected)
