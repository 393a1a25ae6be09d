"""units.csv as people really save it."""

import pytest

from rul_jax.data.records import manifest
from rul_jax.errors import InputError


@pytest.mark.parametrize(
    "content",
    [
        "unit,outcome,rig_run,start_age_h\nP1,failed,a,1.5\n007,running,,\n",
        "\ufeffOur pumps\r\n\r\nUnit;Outcome;Rig run;Start age (h);Owner\r\n"
        ";;;h\r\np1; Failed ;A;1,5;x\r\n;;;\r\n7;RUNNING\r\n",
    ],
)
def test_units_csv(tmp_path, content):
    (tmp_path / "Units.csv").write_bytes(content.encode())
    assert manifest.read(tmp_path, ["P1", "007"]) == {
        "P1": manifest.Facts("failed", "", "a", 1.5),
        "007": manifest.Facts("running"),
    }


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("name,state\na,failed", "columns: unit"),
        ("unit,outcome\n,failed", "no unit"),
        ("unit,outcome,age_h\na,failed,1e300", "must be from 0"),
        ("unit,outcome\na,faild", "Did you mean 'failed'"),
        ("unit,outcome\na,failed\nA,running", "two different rows"),
        ("unit,outcome,age_h\na,failed,1,5", "more cells"),
        ("unit,outcome,age_h\na,failed,old", "not a number"),
        ("unit,outcome,age (days)\na,failed,3", "Unknown column"),
    ],
)
def test_faults_in_units_csv(tmp_path, content, message):
    (tmp_path / "units.csv").write_text(content)
    with pytest.raises(InputError, match=message):
        manifest.read(tmp_path, ["a"])
