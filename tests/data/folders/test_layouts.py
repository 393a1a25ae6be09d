"""How a unit's snapshots may be spread over files and subfolders, and what varies from file to file."""

import os
import shutil
from pathlib import Path

import numpy as np
import pytest
from helpers import config_of, noise

from rul_jax.data.folders import folder, units, user_files
from rul_jax.data.folders.listing import Habits
from rul_jax.data.formats import reading
from rul_jax.data.sources import custom
from rul_jax.data.unit import Layout
from rul_jax.errors import InputError

SIGNALS = noise(6, 2, 200).round(3)
DATES = [f"2026-01-05_{hour:02}-00-00" for hour in range(6, 12)]
FORM = user_files.FORMAT


def write(path, signal, header="x,y", rate_hz=None, above=""):
    path.parent.mkdir(parents=True, exist_ok=True)
    if rate_hz:
        header, signal = f"time [s],{header}", [np.arange(signal.shape[1]) / rate_hz, *signal]
    np.savetxt(path, np.transpose(signal), "%.9g", ",", header=above + header, comments="")


def write_all(path, names, **options):
    for name, signal in zip(names, SIGNALS, strict=False):
        write(path / f"{name}.csv", signal, **{"rate_hz": 1000} | options)


def config_for(root, **settings):
    return config_of("custom", {f"data.{key}": v for key, v in {"root": root, **settings}.items()})


def load(root, **settings):
    (unit,) = custom.load(config_for(root, **settings))
    return unit


def messages(unit):
    return " ".join(finding.message for finding in unit.findings)


def assert_whole(unit):
    np.testing.assert_allclose(unit.signals, SIGNALS, rtol=1e-6)
    assert unit.age_h.tolist() == list(range(6))


def test_units_of_measure_are_converted_to_the_first(tmp_path):
    write_all(tmp_path / "a", DATES[:2], header="x [g],y [g]")
    for i in range(2, 6):
        write(
            tmp_path / f"a/{DATES[i]}.csv",
            SIGNALS[i] * [[9.80665], [1000]],
            "x [m/s^2],y (mg)",
            1000,
        )
    unit = load(tmp_path)
    assert_whole(unit)
    assert unit.measures == ("g", "g")
    assert "converted from m/s² to g (and so in 3 more)" in messages(unit)


def test_a_unit_in_the_name_may_change_but_not_the_quantity(tmp_path):
    write_all(tmp_path / "a", DATES, header="x_g,y_g")
    write(tmp_path / f"a/{DATES[4]}.csv", SIGNALS[4] * 1000, "x_mg,y_mg", 1000)
    assert_whole(load(tmp_path))
    write(tmp_path / f"a/{DATES[4]}.csv", SIGNALS[4], "x_mm_s,y_mm_s", 1000)
    assert [(f.kind, f.left_out) for f in load(tmp_path).findings] == [("measure", True)]


def test_the_user_gives_the_unit_that_files_do_not_state(tmp_path):
    write_all(tmp_path / "a", DATES)
    assert load(tmp_path).measures == ()
    write(tmp_path / f"a/{DATES[4]}.csv", SIGNALS[4] * 1000, "x [mg],y [mg]", 1000)
    unit = load(tmp_path, measure="G")
    assert_whole(unit)
    assert unit.measures == ("g", "g")
    with pytest.raises(InputError, match="Unknown unit of measure 'gee'"):
        load(tmp_path, measure="gee")


def test_rates_that_disagree_are_refused_until_the_user_sets_one(tmp_path):
    write_all(tmp_path / "a", DATES, above="Sample rate: 2 kHz\n")
    with pytest.raises(InputError, match="2 kHz' gives 2000 Hz, but .* 1000 Hz.*sample_rate_hz"):
        load(tmp_path)
    assert load(tmp_path, sample_rate_hz=2000).sample_rate_hz == 2000


def test_the_setting_wins_over_a_stated_rate(tmp_path):
    write_all(tmp_path / "a", DATES)
    unit = load(tmp_path, sample_rate_hz=4000)
    assert_whole(unit)
    assert "it states 1000 Hz; data.sample_rate_hz=4000 is used" in messages(unit)


@pytest.mark.parametrize("setting", [0, 1000])
def test_a_rate_may_drift_but_not_change(tmp_path, setting):
    for name, signal, rate_hz in zip(
        DATES, SIGNALS, (1000, 1012, 997, 500, 1000, 1001), strict=True
    ):
        write(tmp_path / f"a/{name}.csv", signal, rate_hz=rate_hz)
    unit = load(tmp_path, sample_rate_hz=setting)
    assert [(f.file, f.kind) for f in unit.findings if f.left_out] == [(f"{DATES[3]}.csv", "rate")]


@pytest.mark.parametrize(
    ("pattern", "words"),
    [
        ("F{i:04}{word}", ("CH1", "CH2")),
        ("{word}_{i}", ("x", "y")),
        ("{date}_{word}", ("1", "2")),
        ("{word}/{date}", ("DE", "NDE")),
    ],
)
def test_a_file_per_channel(tmp_path, pattern, words):
    for i, date in enumerate(DATES):
        for word, signal in zip(words, SIGNALS[i], strict=True):
            name = pattern.format(i=i, word=word, date=date)
            write(tmp_path / f"a/{name}.csv", signal[None], "volts", 1000)
    with pytest.raises(InputError, match=f"channel_files={','.join(words)}"):
        load(tmp_path, period_s=3600)
    unit = load(tmp_path, period_s=3600, channel_files=",".join(words))
    assert_whole(unit)
    assert unit.channels == words
    (tmp_path / f"a/{name}.csv").unlink()
    unit = load(tmp_path, period_s=3600, channel_files=",".join(words))
    assert [(f.kind, f.left_out) for f in unit.findings] == [("short", True)]


def test_several_snapshots_in_each_of_several_files(tmp_path):
    (tmp_path / "a").mkdir()
    for name, rows in (("b.npz", slice(0, 4)), ("a.npz", slice(4, 6))):
        np.savez(tmp_path / "a" / name, data=SIGNALS[rows], times=DATES[rows], fs=1000)
    unit = load(tmp_path, snapshot_per="row")
    assert_whole(unit)
    assert unit.files[3:5] == ("b.npz #4", "a.npz #1")
    assert unit.time_s[0] == np.datetime64("2026-01-05T06", "s").astype(int)


@pytest.mark.parametrize(
    "names",
    [
        [f"archive/{date}" for date in DATES[:5]] + DATES[5:],
        [f"archive/{date}" for date in DATES],
        [f"2026/01/{date}" for date in DATES],
        [f"kept for Anna/{date}" for date in DATES[:5]] + DATES[5:],
        ["old/1", "old/2", "old/3", "old/4", "5", "6"],
        ["day1/1", "day1/2", "day2/1", "day2/2", "day10/1", "day10/2"],
    ],
)
def test_subfolders_belong_to_their_unit(tmp_path, names):
    write_all(tmp_path / "a", names)
    for root in (tmp_path, tmp_path / "a"):
        unit = load(root, period_s=3600)
        assert unit.name == "a"
        assert_whole(unit)


@pytest.mark.parametrize("names", [("a", "b"), ("2001", "2002")])
@pytest.mark.parametrize("stems", [DATES, range(6)])
def test_a_loose_file_does_not_turn_a_fleet_into_a_unit(tmp_path, names, stems):
    for name in names:
        write_all(tmp_path / name, stems)
    write_all(tmp_path, stems[:1])
    root, listings = units.find_units(tmp_path, FORM, config_for(tmp_path, period_s=60).data)
    assert (root, tuple(listings)) == (tmp_path, names)


@pytest.mark.parametrize("shift", [0, 30])
def test_units_one_folder_too_deep_are_not_merged(tmp_path, shift):
    write_all(tmp_path / "site/pump 1", DATES)
    for date, signal in zip(DATES, SIGNALS, strict=True):
        write(tmp_path / f"site/pump 2/{date[:-2]}{shift:02}.csv", 2 * signal, rate_hz=1000)
    with pytest.raises(InputError, match="units"):
        load(tmp_path)


@pytest.mark.parametrize("stems", [DATES, range(6)])
@pytest.mark.parametrize("copy", ["archive/{}.csv", "{}_sent.csv"])
def test_a_snapshot_under_two_names_counts_once(tmp_path, stems, copy):
    write_all(tmp_path / "a", stems)
    (tmp_path / "a/archive").mkdir()
    for stem in stems:
        shutil.copy(tmp_path / f"a/{stem}.csv", tmp_path / "a" / copy.format(stem))
    assert_whole(load(tmp_path, period_s=3600))


def test_records_and_outputs_are_not_even_strays(tmp_path):
    write_all(tmp_path / "a", DATES)
    for name in ("Trends.CSV", "events.xlsx", "out.csv", "out.fleet.csv", "out.html"):
        shutil.copy(tmp_path / f"a/{DATES[0]}.csv", tmp_path / "a" / name)
    listing = FORM.list_files(tmp_path / "a", config_for(tmp_path).data)
    assert (len(listing.paths), listing.findings) == (6, ())


def test_unlabelled_spectra_are_refused_but_an_offset_is_not(tmp_path):
    for name, signal in zip(DATES, SIGNALS, strict=True):
        write(tmp_path / f"a/{name}.csv", np.abs(np.fft.rfft(signal * np.hanning(200))) ** 2)
    with pytest.raises(InputError, match="like a spectrum.*data.channels"):
        load(tmp_path, sample_rate_hz=1000)
    assert load(tmp_path, sample_rate_hz=1000, channels="x,y").signals.shape == (6, 2, 101)
    for name, signal in zip(DATES, SIGNALS, strict=True):
        write(tmp_path / f"a/{name}.csv", (signal + 2).clip(0, 4))
    assert load(tmp_path, sample_rate_hz=1000).signals.shape == (6, 2, 200)


def test_an_unknown_format_is_named(tmp_path):
    (tmp_path / "a").mkdir()
    for date in DATES:
        (tmp_path / f"a/{date}.d7d").write_bytes(bytes(500))
    assert ".d7d is an unknown format" in units.why_empty(tmp_path, config_for(tmp_path).data)


@pytest.mark.parametrize("in_name", [True, False])
def test_one_new_file_is_judged_as_a_full_listing_would(tmp_path, in_name):
    def record(number, day):
        date = f"03-{day:02}-2026 06-00-00"
        name = f"{date if in_name else number}.csv"
        write(tmp_path / name, SIGNALS[number], above=f"Date: {date}\n" * (not in_name))
        return name

    data = config_for(tmp_path).data
    old = [record(0, 13), record(1, 14)]
    habits = Habits(*FORM.list_files(tmp_path, data).habits)
    for name in old:
        (tmp_path / name).unlink()
    write(tmp_path / "other.csv", SIGNALS[0, :1], "x")
    listing = FORM.list_files(tmp_path, data, [record(2, 4), "other.csv"], habits)
    assert listing.clock_s == np.datetime64("2026-03-04T06", "s").astype(int)
    assert [finding.file for finding in listing.findings] == ["other.csv"]


def test_one_new_file_of_another_rate_is_left_out_although_the_rate_is_set(tmp_path):
    write_all(tmp_path, DATES[:2])
    data, layout = config_for(tmp_path, sample_rate_hz=1000).data, Layout(("x", "y"), 200, 1000)
    habits = FORM.list_files(tmp_path, data).habits
    write_all(tmp_path, DATES[2:3], rate_hz=500)
    listing = FORM.list_files(tmp_path, data, [f"{DATES[2]}.csv"], habits)
    unit = folder.read_part(listing, FORM, layout, data, np.zeros(1), name="a", outcome="running")
    assert [(f.kind, f.left_out) for f in unit.findings] == [("rate", True)]


def test_a_locked_file_is_read_once_it_is_free(tmp_path, monkeypatch):
    write_all(tmp_path / "a", DATES)
    real_open = Path.open

    def locked(path, *args, **options):
        if path.stem == DATES[2]:
            raise PermissionError(13, os.strerror(13))
        return real_open(path, *args, **options)

    with monkeypatch.context() as patch:
        patch.setattr(Path, "open", locked)
        assert [f.kind for f in load(tmp_path).findings] == ["unavailable"]
    assert_whole(load(tmp_path))


def test_no_file_is_parsed_twice(tmp_path, monkeypatch):
    for number, date in enumerate(DATES):
        write(tmp_path / f"a/{number}.csv", SIGNALS[number], rate_hz=1000, above=f"Date: {date}\n")
    parsed, real_read = [], reading.read_captures
    monkeypatch.setattr(
        reading, "read_captures", lambda p, per: parsed.append(p) or real_read(p, per)
    )
    assert_whole(load(tmp_path))
    assert len(parsed) == 6


@pytest.mark.parametrize(("is_given", "rate_hz"), [(False, 1000), (True, 4000)])
def test_input_has_its_own_rate_and_length_but_the_models_channels(tmp_path, is_given, rate_hz):
    write_all(tmp_path, DATES, header="x [mg],y [mg]")
    data = config_for(tmp_path, sample_rate_hz=4000).data
    listing = FORM.list_files(tmp_path, data)
    layout = folder.own_layout(listing, FORM, data, Layout(("Y",), 512, 4000, ("g",)), is_given)
    assert layout == Layout(("Y",), 200, rate_hz, ("g",))
    unit = folder.read_part(listing, FORM, layout, data, np.arange(6), name="a", outcome="running")
    np.testing.assert_allclose(unit.signals, SIGNALS[:, 1:] / 1000, rtol=1e-6)
