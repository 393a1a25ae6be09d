"""Dates and times as people and recorders spell them."""

import datetime

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rul_jax.data.text import timestamps
from rul_jax.errors import InputError


@pytest.mark.parametrize(
    "spelling",
    [
        "%Y-%m-%d_%H-%M-%S", "%Y%m%dT%H%M%SZ", "p1_%Y%m%d%H%M%S", "%Y.%m.%d.%H.%M.%S", "%Y-%m-%d %H:%M",
        "pump_2_%d.%m.%Y %H.%M.%S", "%m-%d-%Y %I.%M.%S %p", "%d-%b-%Y_%H%M", "%B %d, %Y %H.%M", "%d%m%Y_%H%M%S",
        "%Y-%m-%dT%H:%M:%S+00:00", "%Y-%m-%d %Hh%M",
    ],
)  # fmt: skip
@settings(max_examples=15, derandomize=True, deadline=None)
@given(st.integers(16_000_000, 33_000_000))
def test_dates_in_names(spelling, minute):
    times_s = 60 * (minute + 1997 * np.arange(30))
    names = [
        f"{datetime.datetime.fromtimestamp(time_s, datetime.UTC):{spelling}}" for time_s in times_s
    ]
    np.testing.assert_array_equal(timestamps.parse_times(names), times_s)
    np.testing.assert_array_equal(timestamps.parse_times([name.upper() for name in names]), times_s)


def test_an_ambiguous_date_order_is_asked_for():
    names = ["01-03-2024 10-00", "02-03-2024 10-00"]
    with pytest.raises(InputError, match="date_order"):
        timestamps.parse_times(names)
    assert np.diff(timestamps.parse_times(names, "day_first")) == 86_400
    assert np.diff(timestamps.parse_times(["01-03-2024 10-00", "01-03-2024 11-00"])) == 3600


def test_epochs_and_zones_are_times_and_counters_are_not():
    assert timestamps.parse_times(["x_1700000000", "1700000000500"]).tolist() == [
        1.7e9,
        1.7e9 + 0.5,
    ]
    assert (
        np.diff(timestamps.parse_times(["2024-10-27T02:30:00+02:00", "2024-10-27T02:30:00+01:00"]))
        == 3600
    )
    assert np.isnan(timestamps.parse_times(["acc_00012", "2024", "00002011"])).all()


@pytest.mark.parametrize(
    "name", ["2026-01-05_06-10-00_PM_ch1", "2026-01-05 6.10 p.m.", "20260105_181000_pmp"]
)
def test_the_half_of_the_day(name):
    assert timestamps.parse_times([name])[0] % 86_400 == 18 * 3600 + 600


def test_which_times_state_a_zone():
    assert all(
        map(timestamps.has_zone, ["20260105T060000Z", "2026-01-05 06:00 UTC", "x_1700000000"])
    )
    assert not any(
        map(timestamps.has_zone, ["2026-01-05_06-00-00_zone1", "2026-01-05_06-00-00-01"])
    )


@given(
    st.datetimes(datetime.datetime(1990, 1, 1), datetime.datetime(2099, 1, 1)), st.text("abxy _-")
)
def test_a_time_is_found_whatever_word_precedes_it(moment, word):
    (found,) = timestamps.parse_times([f"{word}{moment:%Y-%m-%d_%H-%M-%S}"])
    assert found == moment.replace(microsecond=0, tzinfo=datetime.UTC).timestamp()
