import datetime

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from rul_jax.report.charts import axes


def posix_s(*when):
    return datetime.datetime(*when, tzinfo=datetime.UTC).timestamp()


@given(st.lists(st.floats(width=32), max_size=5), st.booleans(), st.booleans())
def test_an_axis_holds_any_values_and_its_ticks_say_where_they_are(values, from_zero, may_log):
    values = np.array(values)
    axis = axes.holding(values, from_zero=from_zero, may_log=may_log)
    finite = values[np.isfinite(values)]
    shown = finite[finite > finite.max() * 1e-6] if axis.is_log else finite
    assert (np.abs(axis.fraction(shown) - 0.5) <= 0.5).all()
    assert 2 <= len({text for _, text in axis.ticks}) == len(axis.ticks) <= 7
    for at, text in axis.ticks:
        assert abs(axis.fraction(float(text.replace(",", ""))) - axis.fraction(at)) < 0.01


@given(st.floats(-1e9, 4e9), st.floats(-1, 9.5))
def test_any_stretch_of_dates_gets_a_few_ticks_inside_it(start_s, power):
    axis = axes.dates(start_s, start_s + 10**power, 0)
    assert 1 <= len(axis.ticks) <= 6
    assert all(axis.low <= at <= axis.high for at, _ in axis.ticks)


def test_dates_are_named_by_the_calendar():
    axis = axes.dates(posix_s(2025, 10, 20), posix_s(2026, 2, 3), 0)
    assert [text for _, text in axis.ticks] == ["Nov", "Dec", "2026", "Feb"]
    assert axis.ticks[2][0] == posix_s(2026, 1, 1)
    assert axis.caption == "20 Oct 2025 to 3 Feb 2026"
    night = axes.dates(posix_s(2026, 3, 1, 17), posix_s(2026, 3, 2, 4), 0)
    assert [text for _, text in night.ticks][2:5] == ["22:00", "2 Mar", "02:00"]
