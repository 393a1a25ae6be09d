"""Process 0's side of the requests, with the messages replaced by lists."""

import pytest

from rul_jax.pipeline import results  # noqa: F401  It offers `write_bytes`.
from rul_jax.system import leader_disk, messages


@pytest.mark.parametrize("name", ["fold/kept", "../outside", "fold/../../outside", "{}/outside"])
def test_only_the_run_folder_is_written(name, tmp_path, monkeypatch):
    arguments = [{"path": name.format(tmp_path)}, {"value": b"content"}]
    inbox = [
        {"value": "done"},
        {"call": "rul_jax.system.files.write_bytes", "arguments": arguments},
    ]
    answers = []
    monkeypatch.setattr(messages, "receive", lambda _: inbox.pop())
    monkeypatch.setattr(messages, "send", lambda _, answer: answers.append(answer))
    leader_disk.open_to_others(tmp_path / "run")
    assert leader_disk.serve(1) == {"value": "done"}
    written = [path for path in tmp_path.rglob("*") if path.is_file()]
    assert written == ([] if "outside" in name else [tmp_path / "run/fold/kept"])
    assert ("not within the run folder" in str(answers)) == ("outside" in name)
