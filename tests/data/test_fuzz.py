"""Seeded fuzzing of our own parsers: what is written is read back, and anything else is read or refused.

`--hypothesis-profile=long` tries many more examples.
"""

import contextlib
import json
import math

import numpy as np
import pytest
from helpers import config_of, noise
from hypothesis import given
from hypothesis import strategies as st

from rul_jax.config import default_config, flatten
from rul_jax.data import unit
from rul_jax.data.folders import user_files
from rul_jax.data.formats import plain_text
from rul_jax.data.formats.resolver.capture import resolve
from rul_jax.data.formats.resolver.choice import Wanted, choose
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
    "1,5", "NaN", "10:00:00.001", "->", "dt", "rpm", "Unit", "g",
)  # fmt: skip
ROWS = [f"{i / 1000:.3f},{x:.3f},{y:.3f}" for i, (x, y) in enumerate(noise(80, 2))]
RATES_HZ = st.sampled_from([400, 1000, 3200, 8192, 12_000, 25_600, 48_828, 102_400])
DATA = config_of("custom", {"data.period_s": 60}).data


def snapshot_of(text, per="auto"):
    """Read a text with nothing around the parsers that would turn a crash into a refusal."""
    return choose(resolve(plain_text.parse(text.encode()), per)[0], Wanted())


@given(
    st.sampled_from([(",", "."), (";", "."), (";", ","), ("\t", ","), ("|", "."), ("  ", ".")]),
    st.sampled_from(["{:.4f}", "{:.5e}", "{:+.6f}", '"{:.4f}"']),
    st.sampled_from(["\n", "\r\n", "\r", "\n\n"]),
    st.lists(st.text("abc äø", min_size=1), max_size=3),
    st.tuples(st.integers(1, 5), st.integers(64, 500)),
    RATES_HZ,
)
def test_a_table_survives_any_dialect(marks, spelling, line_end, titles, shape, rate_hz):
    (separator, mark), signal = marks, noise(*shape).astype(float).round(4)
    names = [f"acc{i}" for i in range(len(signal))]
    rows = [
        separator.join([f"{i / rate_hz:.9f}", *map(spelling.format, row)]).replace(".", mark)
        for i, row in enumerate(signal.T)
    ]
    snapshot = snapshot_of(line_end.join([*titles, separator.join(["time", *names]), *rows]))
    np.testing.assert_array_equal(snapshot.signal, signal.astype(np.float32))
    assert (snapshot.channels, snapshot.sample_rate_hz) == (tuple(names), rate_hz)


@given(
    st.sampled_from(["Sample rate", "sampling_frequency", "Fs", "SampleRate", "Abtastrate"]),
    st.sampled_from([": {hz}", "={hz}Hz", ";{khz} kHz", " [kHz],{khz}", "\t{hz:,}", " {khz} kS/s"]),
    RATES_HZ,
)
def test_a_stated_rate_survives_any_spelling(key, spelling, rate_hz):
    line = key + spelling.format(hz=rate_hz, khz=rate_hz / 1000)
    assert snapshot_of("\n".join([line, *ROWS])).sample_rate_hz == pytest.approx(rate_hz)


@given(st.sampled_from([",", ";", "\t", " ", ", "]), st.integers(1, 4), st.integers(64, 300))
def test_lines_of_samples_survive(separator, channels, samples):
    signal = noise(channels, samples).astype(float).round(4)
    text = "\n".join(separator.join(map(str, row)) for row in signal)
    np.testing.assert_array_equal(snapshot_of(text, "file").signal, signal.astype(np.float32))


@given(st.lists(HEADERS | NUMBERS, max_size=6), st.just(0) | st.integers(0, len(ROWS)))
def test_stray_lines_are_refused_or_leave_the_last_samples_as_they_are(lines, position):
    with or_refused():
        snapshot = snapshot_of("\n".join([*ROWS[:position], *lines, *ROWS[position:], *ROWS[-1:]]))
        assert len(set(snapshot.names)) == len(snapshot.signal)
        assert snapshot.sample_rate_hz is None or 0 < snapshot.sample_rate_hz < math.inf
        assert snapshot.signal[-1, -1] == np.float32(ROWS[-1].split(",")[-1])


@given(
    HEADERS,
    st.integers(2, 200),
    st.sampled_from([",", "\n", " "]),
    st.sampled_from(["auto", "row", "block"]),
)
def test_any_text_is_read_or_refused(cell, count, separator, per):
    with or_refused():
        assert snapshot_of(
            separator.join([f"{cell}{i % 7}" for i in range(count)]), per
        ).signal.size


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


@given(st.sets(st.integers(0, 10**8), min_size=1, max_size=5), st.text("abxy _-"))
def test_dated_names_give_their_times(tmp_path_factory, offsets_s, word):
    folder, times_s = tmp_path_factory.mktemp("dates"), 1_700_000_000 + np.sort(list(offsets_s))
    for time_s in times_s:
        stamp = str(np.datetime64(int(time_s), "s")).replace(":", "-")
        np.save(folder / f"{word}{stamp}.npy", noise(64))
    np.testing.assert_array_equal(user_files.list_files(folder, DATA).clock_s, times_s)


@given(st.text(), st.text())
def test_different_names_get_different_safe_files(one, other):
    assert (files.file_name(one) == files.file_name(other)) == (one == other)
    assert not set(files.file_name(one)) & set("./\\:")


@given(made_of(*"<>= *,(", "flow", "8", "a", "1"))
def test_choices(text):
    with or_refused():
        assert set(unit.select(["a", "Bearing1"], text)) <= {"a", "Bearing1"}
    with or_refused():
        assert unit.channel_index(("a", "b"), text) in (0, 1)
    assert unit.channel_index(("other", f"x{text}"), f"X{text}") == 1


@given(st.sampled_from(sorted(flatten(default_config().to_dict()))), NUMBERS)
def test_settings(name, text):
    with or_refused():
        config = config_of("pump", {name: text})
        assert json.loads(config.to_json()).keys() == config.to_dict().keys()


@given(st.floats(1e-3, 1e6))
def test_a_setting_survives_being_typed(period_s):
    assert config_of("custom", {"data.period_s": repr(period_s)}).data.period_s == period_s
