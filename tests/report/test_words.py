import datetime

import pytest

from rul_jax.report import words
from rul_jax.serving.fleet_table import FleetRow

NOW = datetime.datetime(2026, 3, 10, 8)
WORN = FleetRow(
    "P-1", "degrading", since=datetime.datetime(2026, 2, 20, 14), last_measured=NOW, silent_h=1.0,
    rul_h=1234.5, rul_h_q05=301.2, rul_h_q95=4049.0, replace_by=datetime.datetime(2026, 3, 23, 3, 9),
    reason="rms_g is raised",
)  # fmt: skip
UNDATED = FleetRow("P-2", "healthy")


@pytest.mark.parametrize(
    ("row", "text"),
    [
        (
            WORN,
            "Degrading since 20 Feb 2026: rms_g is raised. About 1,200 h left (90% interval 300 to "
            "4,000 h). For a 1 in 20 risk of failure, replace it by 23 Mar 2026.",
        ),
        (
            WORN._replace(state="replace", rough=True),
            "Replace now (since 20 Feb 2026): rms_g is raised. Very roughly 1,200 h left "
            "(90% interval 300 to 4,000 h).",
        ),
        (UNDATED, "Healthy: no sign of wear. No date can be given yet."),
        (UNDATED._replace(state="unknown", reason="it is stopped"), "Unknown: it is stopped."),
        (
            UNDATED._replace(state="degrading", since_h=108.3, reason="kurtosis is raised"),
            "Degrading since age 108 h: kurtosis is raised. The time left is not known.",
        ),
    ],
)
def test_the_verdict(row, text):
    assert words.verdict(row) == text


@pytest.mark.parametrize("reason", ["rms_g is raised", "the outer race shows damage"])
def test_a_damaged_part_is_named_once(reason):
    assert words.verdict(WORN._replace(fault="outer_race", reason=reason)).count("outer race") == 1


def test_a_date_that_has_passed_is_not_given_as_a_plan():
    text = words.verdict(WORN._replace(silent_h=24 * 14, silent=True))
    assert "1,200 h left when last measured" in text
    assert text.endswith("it was due for replacement by 23 Mar 2026.")


def test_the_tally_starts_with_the_most_urgent():
    rows = [UNDATED, WORN, UNDATED, WORN._replace(state="replace")]
    assert words.tally(rows) == "1 to replace, 1 degrading, 2 healthy"
