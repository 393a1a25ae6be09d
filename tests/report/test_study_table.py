from rul_jax.report import study_table


def runs(**figures):
    return [figures | {"by_unit": {"a": figures, "b": figures}}]


def test_headers_are_readable_and_the_best_is_marked_in_each_metrics_own_sense(tmp_path):
    scores = {
        "one": runs(mae_h=2.0, correlation=0.9, coverage_90=1.0, mine=1.0),
        "two": runs(mae_h=1.0, correlation=0.5, coverage_90=0.88, mine=2.0),
    }
    text = study_table.write(tmp_path, "T", scores, list(scores["one"][0])[:4], False)
    header, _, one, two = (
        [cell.strip() for cell in line.split("|")[2:6]] for line in text.splitlines()[2:]
    )
    assert header == [
        "Mean error, h",
        "Correlation with age",
        "Coverage of the 90% interval",
        "mine",
    ]
    assert one == ["2.000", "**0.900**", "1.000", "1.000"]
    assert two == ["**1.000**", "0.500", "**0.880**", "2.000"]
    assert r"\textbf{0.880}" in (tmp_path / "table.tex").read_text("utf-8")
