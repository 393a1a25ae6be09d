"""trends.csv as historians and spreadsheets export it."""

import contextlib
import datetime

import numpy as np
import pytest
import xlsxwriter
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from rul_jax.data.records import columns
from rul_jax.data.unit import Layout
from rul_jax.errors import InputError

START = datetime.datetime(2026, 1, 13)
ROWS = [
    (
        unit,
        START + datetime.timedelta(hours=hour),
        1.25 + hour + (unit == "P2"),
        hour - 2.5,
        1480 + hour,
    )
    for unit in ("P2", "P10")
    for hour in (0, 1, 2, 4, 5, 6)
]
TAGS = ("rms_mm_s", "temp_c", "speed_rpm")
HEADER = "unit,time," + ",".join(TAGS)
WIDE = [",".join(map(str, row)) for row in ROWS]
LONG = [
    (u, t, tag, value) for u, t, *values in ROWS for tag, value in zip(TAGS, values, strict=True)
]


def assert_is_the_fleet(units):
    assert [unit.name for unit in units] == ["P2", "P10"]
    for unit in units:
        _, times, rms, temperature, speed = zip(
            *(r for r in ROWS if r[0] == unit.name), strict=True
        )
        assert unit.layout == Layout(TAGS[:2], 0, 0.0, ("mm/s", "°C"))
        assert_allclose(list(unit.readings.values()), [rms, temperature])
        assert_array_equal(unit.covariates["speed_rpm"], speed)
        assert unit.files == tuple(map(str, times))
        assert_array_equal(unit.time_s, [t.replace(tzinfo=datetime.UTC).timestamp() for t in times])
        assert unit.wall_clock
        assert unit.age_h.tolist() == [0, 1, 2, 4, 5, 6]


def german(number):
    return f"{number:,}".translate(str.maketrans(".,", ",."))


def early(time, tag):
    return time - datetime.timedelta(seconds=(2 - TAGS.index(tag)) * 7)


FORMS = {
    "plain": [HEADER, *WIDE],
    "newest first": [HEADER, *WIDE[::-1]],
    "two overlapping exports": [HEADER, *WIDE[:8], HEADER, *WIDE[4:]],
    "title and footer": ["Export", "Date,2026-02-01", "", HEADER, *WIDE, ",,,,", "Average,,3,1,1483"],
    "german": [
        "sep=;", "Unit;Date;Time;RMS [mm/s];Temp (°C);Speed [rpm]",
        *(f"{u};{t:%d.%m.%Y;%H:%M};" + ";".join(map(german, v)) for u, t, *v in ROWS),
    ],
    "remarks in the header": [
        "Unit,Date [dd/mm/yyyy],Time (UTC+1)," + ",".join(TAGS),
        *(f'="{u}","{t:%d/%m/%Y}" ,{t:%H:%M},{a},{b},{c}' for u, t, a, b, c in ROWS),
        "P2,01/01/1970,00:00,0,0,0",
    ],
    "a row of measures": [HEADER, ",,mm/s,°C,rpm", *WIDE],
    "measures in cells": [HEADER, *(f"{u},{t},{a} mm/s,{b}°C,{c} rpm" for u, t, a, b, c in ROWS)],
    "index and remarks": [
        f",{HEADER},Remark,Status", *(f'{i},{row},"6"" pipe, no {i}",192' for i, row in enumerate(WIDE))
    ],
    "spaces": [HEADER.replace(",", "  "), *(f"{u}  {t:%Y-%m-%dT%H:%M} {a} {b} {c}" for u, t, a, b, c in ROWS)],
    "unix time": [
        HEADER,
        *(f"{u},{t.replace(tzinfo=datetime.UTC).timestamp() * 1000:.0f},{a},{b},{c}" for u, t, a, b, c in ROWS),
    ],
    "spreadsheet days": [HEADER, *(f"{u},{46035 + t.hour / 24:.6f},{a},{b},{c}" for u, t, a, b, c in ROWS)],
    "each unit named once": [HEADER, *(row if i % 6 == 0 else row[row.index(",") :] for i, row in enumerate(WIDE))],
    "long": ["unit\ttime\ttag\tvalue", *("\t".join(map(str, row)) for row in LONG)],
    "long, staggered, by tag": [
        "Asset,Timestamp,TagName,Value,Quality",
        *(f"{u},{early(t, tag)},{u}.{tag},{v},Good" for u, t, tag, v in sorted(LONG, key=lambda r: r[2])),
    ],
    "wide, a row per tag": [
        HEADER, *(f"{u},{early(t, tag)}," + ",".join(str(v) * (k == tag) for k in TAGS) for u, t, tag, v in LONG)
    ],
}  # fmt: skip


@pytest.mark.parametrize("form", FORMS)
def test_every_form_reads_as_the_clean_one(plant, form):
    plant.write("trends.csv", *FORMS[form], encoding="utf-16" if form == "long" else "cp1252")
    assert_is_the_fleet(plant.load())


def test_a_workbook(plant):
    with xlsxwriter.Workbook(
        plant.root / "Trends.xlsx", {"default_date_format": "d/m/yy hh:mm"}
    ) as book:
        book.add_worksheet("About").write(0, 0, "Exported for the audit")
        sheet = book.add_worksheet("Data")
        for number, row in enumerate([["Line 4"], [], HEADER.split(","), *ROWS]):
            sheet.write_row(number, 1, row)
    assert_is_the_fleet(plant.load())


def test_a_table_in_each_units_folder(plant):
    for name, rows in (("P2", ROWS[:6]), ("P10", ROWS[6:])):
        order = [1, 2, 3, 4] if name == "P2" else [4, 3, 1, 2]
        table = [HEADER.split(","), *rows]
        plant.write(f"{name}/trends.csv", *(",".join(str(row[i]) for i in order) for row in table))
    plant.write("units.csv", "unit,outcome,start_age_h", "p10,failed,0")
    assert_is_the_fleet(plant.load())
    (alone,) = plant.read("P10")
    assert (alone.name, alone.outcome) == ("P10", "failed")


def test_ages_are_taken_as_given_and_lost_cells_keep_their_rows(plant):
    rows = ["5,1.5,3", "5.5,Bad,3", "900,I/O Timeout,3", "900,-9999,4", "901,,", "902,2,3"]
    plant.write("trends.csv", "age_h,rms,constant", *rows)
    (unit,) = plant.load()
    assert (unit.name, unit.wall_clock, unit.time_s) == ("plant", False, None)
    assert unit.age_h.tolist() == [5, 5.5, 900, 900, 901, 902]
    assert_array_equal(unit.readings["rms"], [1.5, *[np.nan] * 4, 2])
    assert len(set(unit.files)) == 6
    assert "3 cells such as 'Bad', 'I/O Timeout'" in unit.findings[0].message


def test_a_vibration_that_was_never_measured_stays_a_channel(plant):
    plant.write("trends.csv", "age_h,rms,temp,owner", "0,Bad,40,us", "1,,41,us")
    assert plant.load()[0].channels == ("rms", "temp")


def test_a_long_table_keeps_its_scans_when_a_tag_is_lost(plant):
    rows = [(t, tag, v) for u, t, tag, v in LONG if u == "P2"][1:]
    lines = [f"{early(t, tag)},{tag},{v},{'Bad' if v == 4.25 else 'Good'}" for t, tag, v in rows]
    plant.write("trends.csv", "time,tag,value,quality", *lines)
    (unit,) = plant.load()
    assert_array_equal(unit.readings["rms_mm_s"], [np.nan, 3.25, np.nan, 6.25, 7.25, 8.25])
    assert unit.readings["temp_c"].tolist() == [-2.5, -1.5, -0.5, 1.5, 2.5, 3.5]


def test_a_fast_speed_tag_adds_no_rows_until_the_sensor_falls_silent(plant):
    speeds = [f"{plant.time(i / 4 - 1 / 8)},speed,{i}" for i in range(40)]
    plant.write(
        "trends.csv", "time,tag,value", *speeds, *(f"{plant.time(h)},rms,1" for h in range(6))
    )
    (unit,) = plant.load()
    assert unit.readings["rms"][:6].tolist() == [1] * 6
    assert unit.covariates["speed"][:6].tolist() == [0, 4, 8, 12, 16, 20]
    assert np.isnan(unit.readings["rms"][-1])


def test_a_change_of_measure_is_converted(plant):
    plant.write("trends.csv", "age_h,tag,value,unit", "0,acc,1,g", "1,acc,19.6133,m/s2")
    assert_allclose(plant.load()[0].readings["acc"], [1, 2])
    plant.write("trends.csv", "age_h,RMS [m/s²],other", "0,9.80665,1")
    (unit,) = plant.read("", Layout(("peak_g", "rms_g"), 0, 0.0, ("g", "g")), ())
    assert_allclose(list(unit.readings.values()), [[np.nan], [1]])
    assert [f.message for f in unit.findings] == [
        "the model's peak_g has no values here", "not known to the model, and not used: other",
    ]  # fmt: skip


def test_rows_of_several_sensors_become_columns(plant):
    rows = [
        f"{hour},{point},{hour + i},{9 + i}"
        for hour in range(3)
        for i, point in enumerate(["DE", "NDE"])
    ]
    plant.write("trends.csv", "age_h,point,rms,peak", *rows)
    (unit,) = plant.load()
    assert {key: values.tolist() for key, values in unit.readings.items()} == {
        "de_rms": [0, 1, 2], "de_peak": [9] * 3, "nde_rms": [1, 2, 3], "nde_peak": [10] * 3,
    }  # fmt: skip


def test_settings_choose_the_columns(plant):
    plant.write("trends.csv", HEADER, *WIDE)
    unit = plant.load(channels="Temp,0", covariates="none")[0]
    assert (unit.channels, unit.covariates) == (("temp_c", "rms_mm_s"), {})
    unit = plant.load(covariates="Temp (°C),speed_rpm")[0]
    assert (unit.channels, list(unit.covariates)) == (("rms_mm_s",), ["temp_c", "speed_rpm"])
    with pytest.raises(InputError, match="'load_n' has no values"):
        plant.load(covariates="load_n")


def test_only_speed_load_and_torque_pass_for_the_duty():
    duty = [
        "speed_rpm",
        "rpm",
        "motor_speed",
        "dynamic_load_n",
        "torque_nm",
        "load_pct",
        "p101_speed",
    ]
    others = [
        "high_speed_shaft_rms",
        "load_side",
        "speed_mm_s",
        "vibration_speed",
        "load_g",
        "1x_rpm",
        "amp_at_rpm",
    ]
    assert list(filter(columns.is_duty, duty + others)) == duty
    assert not columns.is_duty("speed", "mm/s")


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        (["unit,rms", "a,1"], "columns: time or age_h"),
        (["time,rms", "1,1", "2,1"], "name the column `age_h`"),
        (["time,rms", "01/02/2026,1"], "date_order"),
        (["time,rms", *["soon,1"] * 20, "2026-01-05,1"], "lack a readable time"),
        (["age_h,rms", "0,1,5"], "more cells"),
        (["age_h,rms", '0,"1'], "quote left open"),
        (["age_h,rms,RMS", "0,1,2"], "two columns named"),
        (["age_h;rms", "0;1.020", "1;980"], "thousands separator"),
        (["age_h,speed_rpm", "0,1"], "no column of numbers to judge besides"),
        (["age_h,rms", "-1,1"], "negative age"),
        (["age_h,rms", *(f"{i % 30},{i}" for i in range(50))], "start again"),
        (["age_h,Anlage,rms", "0,a,1", "0,b,2", "1,a,1", "1,b,2"], "differ in the column 'Anlage'"),
        (["age_h,tag,value,uom", "0,v,1,g", "1,v,1,mm/s"], "cannot be compared"),
        (
            ["time,id,rms", *(f"2026-01-0{i % 5 + 1} 0{i // 5}:00,m{i // 5},1" for i in range(10))],
            "column 'id'",
        ),
        (["time,rms", "2026-01-05T06:00Z,1", "2026-01-05 08:00,1"], "states its zone"),
        (["age_h,rms"], "has no rows"),
    ],
)
def test_faults_are_named(plant, lines, message):
    plant.write("trends.csv", *lines)
    with pytest.raises(InputError, match=message):
        plant.load()


def test_beside_waveforms_the_table_is_a_log(plant):
    plant.snapshots("P2", range(4))
    plant.write("trends.csv", HEADER, *WIDE)
    (unit,) = plant.load()
    assert unit.signals is not None
    assert unit.covariates["speed_rpm"].tolist() == [1480, 1481, 1482, 1482]
    assert "not read: p10" in unit.findings[-1].message


CELL = st.sampled_from([
    "", "a", "007", "1", "2,5", "1.000", "-3", "1e400", "Bad", '"', "g", "2026-01-05",
    "13/1/26 6:00", "replaced", "failed", "é\0", "../x", "_",
])  # fmt: skip
TITLE = st.sampled_from([
    "unit", "time", "date", "age_h", "tag", "value", "rms", "speed", "uom", "point",
    "event", "outcome", "teeth", "", "quality",
])  # fmt: skip


@pytest.mark.parametrize("name", ["trends.csv", "log.csv", "events.csv", "units.csv"])
@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.lists(TITLE, max_size=4),
    st.lists(st.lists(CELL, min_size=2, max_size=5), max_size=5),
    st.sampled_from(["age_h", "time"]),
)
def test_any_table_is_read_or_refused(plant, name, titles, rows, clock):
    header = [clock, {"events.csv": "event", "units.csv": "unit"}.get(name, "rms"), *titles]
    plant.write("trends.csv", "unit,age_h,rms", "a,0,1", "a,2,1")
    plant.write(name, *(";".join(row[: len(header)]) for row in [header, *rows]))
    with contextlib.suppress(InputError):
        for unit in plant.load():
            assert (np.diff(unit.age_h) >= 0).all()
            assert not np.isinf(list(unit.readings.values())).any()


@pytest.mark.real_data
def test_paderborn(real_data, plant):
    units = plant.load(root=real_data / "paderborn_trends")
    table = np.genfromtxt(real_data / "paderborn_trends/trends.csv", delimiter=",", names=True)
    assert list(units[0].covariates) == ["speed_rpm", "load_n", "dynamic_load_n"]
    assert_array_equal(np.concatenate([unit.age_h for unit in units]), table["age_h"])
    assert_array_equal(np.concatenate([u.readings["band_07"] for u in units]), table["band_07"])
