import shutil

import pytest

from rul_jax.training import provenance


@pytest.fixture
def project(tmp_path):
    (tmp_path / "own/lab").mkdir(parents=True)
    for name, text in {
        "main.py": "import numpy\nimport rul_jax.errors\ndef f():\n    from lab import layers\n",
        "lab/__init__.py": "",
        "lab/layers.py": "from .gates import act\nraise SystemExit\n",
        "lab/gates.py": "act = 'relu'\n",
        "unused.py": "",
    }.items():
        (tmp_path / "own" / name).write_text(text)
    return tmp_path / "own"


@pytest.mark.parametrize(
    ("name", "text", "counts"),
    [
        ("lab/gates.py", "act = 'tanh'\n", True),
        ("lab/gates.py", '# A comment.\r\nact = (\r\n  "relu")\r\n', False),
        ("unused.py", "x = 1\n", False),
    ],
)
def test_only_the_code_that_a_file_reaches_counts(project, name, text, counts):
    before = provenance.digest([project / "main.py"])
    (project / name).write_bytes(text.encode())
    assert (provenance.digest([project / "main.py"]) != before) == counts


def test_a_moved_project_has_the_same_digest(project, tmp_path):
    moved = shutil.copytree(project, tmp_path / "moved")
    assert provenance.digest([moved / "main.py"]) == provenance.digest([project / "main.py"])


def test_a_method_reaches_its_layers_and_not_another_methods(monkeypatch):
    read = set()
    real = provenance._imported
    monkeypatch.setattr(provenance, "_imported", lambda path: read.add(path.name) or real(path))
    provenance.digest([provenance.file_of("rul_jax.health.autoencoder_som")])
    assert {"dcae.py", "conv.py", "loop.py"} <= read
    assert not {"recurrent.py", "page.py", "linear.py"} & read
