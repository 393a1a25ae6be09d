"""Seeded fuzzing of our own parsers: any input is read or refused, and nothing else happens.

`--hypothesis-profile=long` tries many more examples.
"""

import contextlib

import numpy as np
from helpers import config_of, noise
from hypothesis import given
from hypothesis import strategies as st

from rul_jax.config import default_config, flatten
from rul_jax.data import unit
from rul_jax.data.folders import user_files
from rul_jax.errors import InputError
from rul_jax.system import files


def made_of(*pieces, most=12):
    """Text from the pieces that a parser looks for, with now and then any character."""
    piece = st.sampled_from(pieces) | st.sampled_from(pieces) | st.characters(codec="utf-8")
    return st.lists(piece, max_size=most).map("".join)


def or_refused():
    return contextlib.suppress(InputError)


NUMBERS = made_of(*"0119.,-+e' ", "−", "٣", "²", "nan", "inf", "e999", "000", "_")
DATES = made_of(
    *"-_.:T Z+", "2024", "1900", "03", "13", "31", "00", "99", "7", "Mar", "sept", "pm", "+99:99",
    "1700000000", "-0500",
)  # fmt: skip
HEADERS = made_of(
    *' ,;\t"#:=[]()', "time", "ms", "X", "index", "fs", "Sample rate", "kHz", "25.6", "0", "1e999",
    "1,5", "NaN", "10:00:00.001",
)  # fmt: skip
CELLS = made_of(*" ,;\t\"'#\n", "unit", "outcome", "age_h", "failed", "running", "a", "007", "1,5")
ROWS = [f"{i / 1000:.3f},{x:.3f},{y:.3f}" for i, (x, y) in enumerate(noise(80, 2))]
DATA = config_of("custom", {"data.period_s": 60}).data


@given(st.lists(DATES, min_size=1, max_size=4))
def test_file_names(tmp_path_factory, stems):
    folder = tmp_path_factory.mktemp("names", numbered=True)
    names = {f"a{stem}.npy".replace("/", "").replace("\0", "") for stem in stems}
    for name in names:
        np.save(folder / name, noise(64))
    with or_refused():
        listing = user_files.list_files(folder, DATA)
        strays = [finding.file for finding in listing.findings if finding.kind != "gap"]
        assert sorted([path.name for path in listing.paths] + strays) == sorted(names)
        assert (np.diff(listing.clock_s) >= 0).all()


@given(st.text(), st.text())
def test_different_names_get_different_safe_files(one, other):
    assert (files.file_name(one) == files.file_name(other)) == (one == other)
    assert not set(files.file_name(one)) & set("./\\:")


@given(made_of(*"<>= *,(", "flow", "8", "a", "1"))
def test_rules_and_choices(text):
    with or_refused():
        assert set(unit.select(["a", "Bearing1"], text)) <= {"a", "Bearing1"}
    with or_refused():
        assert unit.channel_index(("a", "b"), text) in (0, 1)


@given(st.sampled_from(sorted(flatten(default_config().to_dict()))), NUMBERS)
def test_settings(name, text):
    with or_refused():
        config_of("pump", {name: text}).to_json()
