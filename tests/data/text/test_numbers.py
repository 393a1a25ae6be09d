"""Numbers in any spelling, and those that have two readings."""

import contextlib
import math

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rul_jax.data.text import numbers
from rul_jax.errors import InputError

STYLES = [(".", ""), (".", ","), (".", "'"), (",", ""), (",", "."), (",", "\u202f")]


def column(cells, separator=""):
    mark = numbers.decimal_mark(cells, separator)
    return pl.DataFrame({"a": cells}).select(numbers.parse(pl.col("a"), mark))["a"].to_list()


@given(st.lists(st.integers(-(10**12), 10**12), min_size=1), st.sampled_from(STYLES))
def test_numbers_survive_every_style(thousandths, style):
    values = [0.5, *(count / 1000 for count in thousandths)]
    cells = [f"{value:,.3f}".translate(dict(zip(b".,", style, strict=True))) for value in values]
    assert column(cells, ";") == values


@given(st.text("0119.,-+e' −٣²naif_", max_size=12))
def test_any_text_is_a_finite_number_or_is_refused(text):
    with contextlib.suppress(InputError):
        assert math.isfinite(numbers.number(text, "here"))


@pytest.mark.parametrize(
    ("cells", "separator", "values"),
    [
        (["2.000", "1,5"], ";", [2000, 1.5]),
        (["2.000", "1.5"], ";", [2, 1.5]),
        (["2.000", "950"], ",", [2, 950]),
        (["2,000", "1.5"], ",", [2000, 1.5]),
        (["1,234"] * 20, ";", [1.234] * 20),
        (["1.5", "2.5", "1,5", "Bad", "1.2.3"], ";", [1.5, 2.5, 1.5, None, None]),
    ],
)
def test_the_other_cells_decide(cells, separator, values):
    assert column(cells, separator) == values


@pytest.mark.parametrize("cells", [["2.000"], ["2,000"], ["1.020"] * 30 + ["980"]])
def test_a_number_with_two_readings_is_refused(cells):
    with pytest.raises(InputError, match="or a thousands separator"):
        column(cells, ";")
