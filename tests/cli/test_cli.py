"""Mistakes on the command line get one message and exit status 2."""

import subprocess
import sys

import pytest
from helpers import ROOT, config_of, launch

from rul_jax.config import load_config

PUMP = "--config=configs/pump.py"


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("", "required: --config"),
        ("predikt", "Did you mean 'predict'"),
        ("--config=configs/pumps.py", "Did you mean 'configs/pump.py'"),
        (f"{PUMP}:huge", "Unknown variant"),
        ("--config=configs/ims.py:paper", "has no variants"),
        ("--config=configs/studies/depth.py", "is a study"),
        (f"study {PUMP}", "not a study"),
        (f"{PUMP} --workdri=x", "unrecognized"),
        (f"--config.modle.name=x {PUMP}", "Did you mean 'model.name'"),
        (f"{PUMP} --config.model.name=bi_lstm", "Did you mean 'bilstm'"),
        (f"{PUMP} --config.health.name=dcae", "Did you mean 'dcae_som'"),
        (f"{PUMP} --config.seed", "needs a value"),
        (f"{PUMP} --config.seed=one", "seed must be a whole number"),
        (f"{PUMP} --config.model.bilstm.layers=0", "layers must be from 1 to 64"),
        (f"{PUMP} --config.model.bilstm.dropout=1", "from 0 to 0.99"),
        (f"{PUMP} --config.health.dcae.train.learning_rate=nan", "must be above 0"),
        (f"{PUMP} --config.health.dcae.pools=2,0", "must be from 1"),
        (f"{PUMP} --config.model.bilstm.hidden=1000000", "from 1 to 8,192"),
        (f"{PUMP} --config.precision=float16", "Did you mean 'bfloat16'"),
        (f"{PUMP} --config.data.window=2401", "multiple"),
        (f"{PUMP} --config.data.units=pump9", "Unknown unit 'pump9'"),
        (f"{PUMP} --config.data.main_channel=W", "Unknown channel 'W'"),
        (f"{PUMP} --config.eval.protocol=challenge", "phm2012 data only"),
        ("--config=configs/phm2012.py", "--config.data.root=FOLDER"),
        ("--config=configs/phm2012.py --config.data.root=nowhere", "not a folder"),
        ("--config=configs/xjtu_sy.py --config.data.root=.", "holds no xjtu_sy bearings"),
        ("--config=configs/custom.py --config.data.root=.", "one folder per unit"),
        (f"{PUMP} --workdir=", "the path is empty"),
        (f"{PUMP} --config.data.failure_when=flow<8", "custom.py only"),
        (f"{PUMP} --config.data.period_s=1e9", "failed at an age of 0 h"),
        ("simulate --output=x --config.data.name=ims", "pumps only"),
        ("check --config=configs/custom.py --config.data.root=~no-such-user", "not a folder"),
        ("inspect --workdir=.", "not a run folder"),
        ("predict --workdir=. --input=.", "holds no saved model"),
    ],
)
def test_mistakes(words, message, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    assert launch(*words.split()) == 2
    error = capsys.readouterr().err
    assert message in error
    assert len(error.splitlines()) == 1
    assert not list(tmp_path.iterdir())


def test_a_config_is_checked_without_importing_jax():
    code = "import sys; from rul_jax.cli import main; "
    code += f"main([{PUMP!r}, '--config.seed=-1']); print('jax' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], cwd=ROOT, text=True) == "False\n"


def test_the_paper_variant_has_the_papers_sizes():
    config = load_config("configs/pump.py:paper")
    assert (config.data.period_s, config.data.simulator.samples, config.data.window) == (
        600,
        24_000,
        2400,
    )
    assert (config.model.bilstm.layers, config.model.bilstm.stem_pools) == (5, ())


def test_the_model_chooses_its_indicator_and_label():
    assert config_of("phm2012").model.name == "survival"
    chosen = config_of("phm2012", {"model.name": "bilstm"})
    assert (chosen.health.name, chosen.model.label) == ("dcae_som", "linear")
