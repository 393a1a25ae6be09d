import datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rul_jax.report import digits


@pytest.mark.parametrize(
    ("hours", "text"),
    [
        (0, "0 h"),
        (0.004, "14 s"),
        (0.42, "25 min"),
        (0.999, "1 h"),
        (7.84, "7.8 h"),
        (99.6, "100 h"),
        (1234.5, "1,200 h"),
        (87_654, "88,000 h"),
    ],
)
def test_a_forecast_has_two_digits(hours, text):
    assert digits.about(hours) == text


def test_an_age_keeps_its_whole_hours():
    assert [digits.measured(h) for h in (3.14, 837.2, 12_345.6)] == ["3.1 h", "837 h", "12,346 h"]


def test_an_interval_names_each_unit_once():
    assert digits.interval(24.4, 2149) == "24 to 2,100 h"
    assert digits.interval(0.35, 80) == "21 min to 80 h"
    assert digits.interval(0, 0.5) == "0 to 30 min"


@given(st.floats(-1e30, 1e30, allow_subnormal=False))
def test_a_number_reads_back_to_three_digits(value):
    assert float(digits.number(value).replace(",", "")) == pytest.approx(value, rel=0.0051, abs=0)


def test_a_far_date_is_given_more_coarsely():
    now = datetime.datetime(2026, 3, 1, 8, 30)
    texts = [digits.seen_from(now + datetime.timedelta(d), now) for d in (-400, -1, 0.25, 9, 400)]
    assert texts == [
        "25 Jan 2025", "28 Feb 2026 08:30", "1 Mar 2026 14:00", "10 Mar 2026", "Apr 2027",
    ]  # fmt: skip
