"""Columns of dates, against the times that they were written from."""

import contextlib
import datetime

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rul_jax.data.text import date_columns, timestamps
from rul_jax.errors import InputError

PIECES = [*"-_.:/T Z+%", "2024", "03", "13", "31", "00", "99", "7", "Mar", "sept", "pm", "+99:99", "-0500"]  # fmt: skip


def parse(texts, *orders):
    return date_columns.parse(pl.Series(texts, dtype=pl.String), *orders)


def posix(*fields):
    return datetime.datetime(*fields, tzinfo=datetime.UTC).timestamp()


@pytest.mark.parametrize(
    "spelling",
    [
        "%Y-%m-%d %H:%M:%S", "%Y-%m-%dT%H:%M:%S.%fZ", "%d.%m.%Y %H:%M", "%m/%d/%Y %I:%M:%S %p",
        "%d/%m/%y %H:%M", "%d-%b-%y %H:%M:%S", "%A, %B %d, %Y %I:%M %p", "%Y%m%d%H%M%S",
        "%Y/%m/%d  %H:%M UTC", "%Y-%m-%d %H:%M:%S,000", "%Y-%m-%d %H:%M CET",
    ],
)  # fmt: skip
@settings(max_examples=5)
@given(st.integers(16_000_000, 33_000_000))
def test_times_survive_every_spelling(spelling, minute):
    times_s = 60 * (minute + 1997 * np.arange(30))
    texts = [f"{datetime.datetime.fromtimestamp(s, datetime.UTC):{spelling}}" for s in times_s]
    np.testing.assert_array_equal(parse(texts).time_s, times_s)


@pytest.mark.parametrize(
    "zone", ["-05:00", " -0500", "-05", " GMT-05:00", ".000-05:00", ".0-05:00"]
)
def test_an_offset_counts(zone):
    found = parse([f"2026-01-05 06:00:00{zone}"])
    assert (found.time_s[0], found.zoned) == (posix(2026, 1, 5, 11), True)


def test_spellings_may_mix_and_other_cells_have_no_time():
    found = parse(
        ["Total", "1/13/2026 6:05 AM", None, "1/14/2026", "2026-01-15 07:00", "06:00 1/2/2026"]
    )
    expected = [
        np.nan,
        posix(2026, 1, 13, 6, 5),
        np.nan,
        posix(2026, 1, 14),
        posix(2026, 1, 15, 7),
        np.nan,
    ]
    np.testing.assert_array_equal(found.time_s, expected)
    assert (found.zoned, found.order) == (False, "month_first")


def test_many_impossible_dates_hide_no_good_one():
    texts = [f"2026-02-30 00:{minute:02}" for minute in range(60)] + ["2026-03-01"]
    assert parse(texts).time_s[-1] == posix(2026, 3, 1)


def test_the_order_of_day_and_month_is_never_guessed():
    with pytest.raises(InputError, match="date_order"):
        parse(["02/03/2026"])
    with pytest.raises(InputError, match="Use one order"):
        parse(["13/03/2026", "03/13/2026"])
    assert parse(["02/03/2026"], "month_first").time_s[0] == posix(2026, 2, 3)
    assert parse(["02/03/2026"], "auto", "month_first").time_s[0] == posix(2026, 2, 3)
    assert parse(["02.03.2026"]).time_s[0] == posix(2026, 3, 2)


@given(st.lists(st.lists(st.sampled_from(PIECES), max_size=12).map("".join), max_size=3))
def test_any_text_gives_a_time_or_none_or_is_refused(texts):
    for read in (timestamps.parse_times, lambda texts: parse(texts).time_s):
        with contextlib.suppress(InputError):
            times_s = read(texts)
            assert len(times_s) == len(texts)
            assert not np.isinf(times_s).any()
