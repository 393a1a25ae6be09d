"""Planning a study's runs."""

import pytest
from helpers import ROOT
from ml_collections import ConfigDict

from rul_jax.config import load_config
from rul_jax.errors import InputError
from rul_jax.evaluation import studies


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"seeds": 3}, "seeds must be text"),
        ({"variants": {"a": "seed=1"}}, "list of pairs"),
        ({"variants": [("a",)]}, "list of pairs"),
        ({"overrides": "a='"}, "No closing quotation"),
    ],
)
def test_mistakes_in_a_study(change, message):
    study = load_config("configs/studies/depth.py").to_dict() | change
    with pytest.raises(InputError, match=message):
        studies.plan(ConfigDict(study), {})


@pytest.mark.parametrize(
    "path", sorted((ROOT / "configs/studies").glob("*.py")), ids=lambda p: p.stem
)
def test_each_study_plans_distinct_runs(path):
    configs = [
        config.to_json()
        for group in studies.plan(load_config(str(path)), {}).values()
        for config in group
    ]
    assert len(set(configs)) == len(configs) >= 3
