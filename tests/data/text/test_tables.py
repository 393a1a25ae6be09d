"""Text tables, dates and units.csv as people really save them."""

import numpy as np
import pytest
from helpers import noise, read_snapshot

from rul_jax.data.formats.snapshot import BadFileError

SIGNAL = noise(2, 500).astype(float).round(3)
ROWS = [f"{i / 1000:.3f},{x:.3f},{y:.3f}" for i, (x, y) in enumerate(SIGNAL.T)]
BODY = "\n".join(ROWS) + "\n"
CLEAN = "time,X,Y\n" + BODY
EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")


def read(tmp_path, content):
    path = tmp_path / "1.csv"
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return read_snapshot(path)


def quoted(text, separator):
    return "\n".join(
        ",".join(f'"{cell}"' for cell in line.split(separator)) for line in text.splitlines()
    )


VARIANTS = {
    "clean": CLEAN,
    "semicolons and decimal commas": EUROPEAN,
    "tabs": CLEAN.replace(",", "\t"),
    "tabs and decimal commas": EUROPEAN.replace(";", "\t"),
    "spaces": "\n".join("  " + line for line in CLEAN.replace(",", "   ").splitlines()),
    "spaces and decimal commas": EUROPEAN.replace(";", " "),
    "a space after each comma": CLEAN.replace(",", ", "),
    "byte-order mark": "\ufeff" + CLEAN,
    "utf-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "windows code page": ("time [s],X [m/s²],Y [m/s²]\n" + BODY).encode("cp1252"),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "title": "Pump 3, drive end\nExported 2024\n\n" + CLEAN,
    "title from a spreadsheet": "Pump 3,,\n,,\n" + CLEAN,
    "separator hint": "sep=;\n" + EUROPEAN,
    "units row": "time,X,Y\ns,g,g\n" + BODY,
    "commented header": "# time,X,Y\n" + BODY,
    "blank lines": CLEAN.replace("\n", "\n\n") + ",,\n,,\n",
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "quoted": quoted(CLEAN, ","),
    "quoted decimal commas": quoted(EUROPEAN, ";"),
    "upper case": CLEAN.upper(),
    "footer": CLEAN + "End of data\n",
    "repeated header": "time,X,Y\n" + "\n".join([*ROWS[:450], "time,X,Y", *ROWS[450:]]),
    "pandas index": ",time,X,Y\n" + "\n".join(f"{i},{row}" for i, row in enumerate(ROWS)),
    "milliseconds": "Time (ms),X,Y\n"
    + "\n".join(f"{i},{row.partition(',')[2]}" for i, row in enumerate(ROWS)),
    "clock": "stamp,X,Y\n" + "\n".join(f"2024-03-01 10:00:0{row}" for row in ROWS),
    "rate in the title": "Sample rate: 1 kHz\nX,Y\n"
    + "\n".join(row.partition(",")[2] for row in ROWS),
}


@pytest.mark.parametrize("name", VARIANTS)
def test_a_table_reads_like_the_clean_one(tmp_path, name):
    snapshot = read(tmp_path, VARIANTS[name])
    np.testing.assert_array_equal(snapshot.signal, SIGNAL.astype(np.float32))
    assert (snapshot.channels, snapshot.sample_rate_hz) == (("X", "Y"), 1000)


@pytest.mark.parametrize("prefix", ["{i}", "{t}", "9,39,39,{i}", "9,{m},{s},{micro}"])
def test_an_unnamed_time_or_index_column_is_never_vibration(tmp_path, prefix):
    rows = (
        prefix.format(i=i, t=i / 1e4, m=39 + (i > 99), s=59 * (i < 100), micro=(i - 100) % 1000)
        + row[5:]
        for i, row in enumerate(ROWS)
    )
    snapshot = read(tmp_path, "\n".join(rows))
    np.testing.assert_array_equal(snapshot.signal, SIGNAL.astype(np.float32))
    assert snapshot.sample_rate_hz is None


def test_a_time_column_of_unknown_unit_gives_no_rate(tmp_path):
    rows = (f"{i / 10}{row[5:]}" for i, row in enumerate(ROWS))
    assert read(tmp_path, "time,X,Y\n" + "\n".join(rows)).sample_rate_hz is None


def test_one_column_with_decimal_commas(tmp_path):
    snapshot = read(tmp_path, "\n".join(f"{x:.3f}".replace(".", ",") for x in SIGNAL[0]))
    np.testing.assert_array_equal(snapshot.signal, SIGNAL[:1].astype(np.float32))


@pytest.mark.parametrize("row", [0, 1, 300])
@pytest.mark.parametrize("cell", ["", "NaN", "#N/A", "overload"])
def test_a_lost_value_stays_in_its_place(tmp_path, row, cell):
    rows = [*ROWS[:row], f"{ROWS[row][:5]},{cell},1", *ROWS[row + 1 :]]
    signal = read(tmp_path, "time,X,Y\n" + "\n".join(rows)).signal
    assert signal.shape == (2, 500)
    assert np.argwhere(np.isnan(signal)).tolist() == [[0, row]]


def test_a_lost_first_value_of_a_lone_channel_stays_in_its_place(tmp_path):
    rows = (row.rpartition(",")[0] for row in ROWS[1:])
    snapshot = read(tmp_path, "\n".join(["time,X", "0.000,", *rows]))
    assert (snapshot.channels, np.argwhere(np.isnan(snapshot.signal)).tolist()) == (
        ("X",),
        [[0, 0]],
    )


def test_a_damaged_first_cell_does_not_hide_the_header(tmp_path):
    snapshot = read(tmp_path, CLEAN.replace("0.000,", "about 0,", 1))
    assert (snapshot.channels, snapshot.signal.shape) == (("X", "Y"), (2, 500))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "no table"),
        ("Dear colleague,\nthe pump is loud.\n", "no table"),
        (bytes(range(256)) * 9, "not a text file|no table"),
        ("12,345\n11,872\n" * 50, "decimal comma or two whole numbers"),
        ("1,234\t987\n-2,001\t12\n" * 50, "thousands separator"),
        ("time,X\n" + "0.1,0.5 g\n" * 99, "'0.5 g' is not a plain number"),
    ],
)
def test_what_is_not_a_table_or_is_ambiguous_is_refused(tmp_path, content, message):
    with pytest.raises(BadFileError, match=message):
        read(tmp_path, content)


@pytest.mark.parametrize(
    "text",
    [
        "Sample rate: 25600",
        "fs=25.6 kHz",
        "Sampling Frequency (Hz);25600,0",
        "SampleRate,25,600",
        "rate [kHz]: 25,6",
    ],
)
def test_stated_rates(tmp_path, text):
    rows = "\n".join(row.partition(",")[2] for row in ROWS)
    assert read(tmp_path, f"Pump 7\n{text}\nGain 2\nX,Y\n{rows}").sample_rate_hz == 25_600
