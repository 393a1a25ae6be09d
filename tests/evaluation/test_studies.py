"""Studies."""

from helpers import TINY, flags, launch, read_csv

from rul_jax.training import loop


def test_a_study_shares_stages_resumes_and_writes_its_tables(tmp_path, monkeypatch, capsys):
    trained, real = [], loop.train
    monkeypatch.setattr(loop, "train", lambda *a, **k: trained.append(a[4].name) or real(*a, **k))
    command = [
        "study",
        "--config=configs/studies/labels.py",
        f"--workdir={tmp_path}",
        "--seeds=0",
        *flags(TINY | {"eval.max_folds": 2}),
    ]
    assert launch(*command) == 0
    assert sum("dcae_som" in name for name in trained) == 2
    assert sum("bilstm" in name for name in trained) == 3 * 2 * 2
    (folder,) = tmp_path.glob("labels-pump-*")
    assert read_csv(folder / "table.csv").filter(metric="mae_h")["variant"].to_list() == [
        "indicator",
        "linear",
        "piecewise",
        "age_only",
        "no_signal",
    ]
    assert all(
        "Simulated data" in (folder / name).read_text("utf-8") for name in ("table.md", "table.tex")
    )
    assert (folder / "figure.png").stat().st_size
    trained.clear()
    assert launch(*command) == 0
    assert not trained
