"""A growing table gives, part by part, what the whole one gives at once."""

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from rul_jax.data.records.annotation import Records
from rul_jax.data.records.trend_reader import TrendReader
from rul_jax.errors import InputError


def reader_of(plant, progress=None):
    records = Records(plant.root, plant.config().data)
    return TrendReader(plant.root / "trends.csv", records, progress=progress)


def rows_of(parts):
    return sorted(
        (part.name, *map(str, row))
        for part in parts
        for row in zip(
            part.files, part.age_h, *part.readings.values(), *part.covariates.values(), strict=True
        )
    )


def table(plant, form):
    """Return a table's first rows, which show its columns, and the rest."""
    values = [
        (
            unit,
            hour,
            {
                "rms": f"{hour},5" if hour != 7 else "Bad",
                "peak": "1.000",
                "speed": "" if hour in (5, 6) else hour,
            },
        )
        for hour in range(12)
        for unit in "ab"
    ]
    if form == "long":
        lines = ["unit;time;tag;value"] + [
            f"{unit};{plant.time(hour + i / 600)};{tag};{value}"
            for unit, hour, cells in values
            for i, (tag, value) in enumerate(cells.items())
            if value != ""
        ]
    else:
        clock = plant.time if form == "time" else lambda hour: 100 + hour
        lines = [f"unit;{form};rms;peak;speed"] + [
            ";".join(map(str, [unit, clock(hour), *cells.values()])) for unit, hour, cells in values
        ]
    start = 13 if form == "long" else 3
    return ["".join(f"{line}\r\n" for line in part) for part in (lines[:start], lines[start:])]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
@pytest.mark.parametrize("form", ["time", "age_h", "long"])
@settings(max_examples=8, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.tuples(st.floats(0, 1), st.booleans()), min_size=3, max_size=6))
def test_any_cuts_and_restarts_give_the_same_rows(plant, form, encoding, cuts):
    head, rest = table(plant, form)
    path, reader, parts = plant.root / "trends.csv", reader_of(plant), []
    for share, restart in [*sorted(cuts), (1, False)]:
        path.write_bytes((head + rest[: round(share * len(rest))]).encode(encoding))
        parts += reader.read()
        reader = reader_of(plant, reader.progress) if restart else reader
    whole = rows_of(plant.load())
    assert len(whole) == 24
    assert rows_of(parts + reader.read(final=True)) == whole


def test_an_unfinished_line_waits_and_a_new_file_gives_only_later_rows(plant):
    path, reader = plant.root / "trends.csv", reader_of(plant)
    path.write_text("age_h,rms\n0,1.5\n1,2")
    assert rows_of(reader.read()) == [("plant", "0 h", "0.0", "1.5")]
    assert reader.read() == []
    path.write_text("age_h,rms\n0,1.5\n1,25\n0.5,1\n")
    assert [part.readings["rms"].tolist() for part in reader.read()] == [[1, 25]]
    path.write_text("rms,age_h\n25,1\n26,2\n")
    assert rows_of(reader.read()) == [("plant", "2 h", "2.0", "26.0")]


def test_no_row_is_lost_to_a_fault_in_another_file(plant):
    plant.write("trends.csv", "unit,age_h,rms", "a,0,1", "b,0,1")
    plant.write("events.csv", "unit,time,event", "b,1,repalced")
    reader = reader_of(plant)
    with pytest.raises(InputError, match="Did you mean 'replaced'"):
        reader.read()
    plant.write("events.csv", "unit,time,event")
    assert [part.name for part in reader.read()] == ["a", "b"]


def test_a_record_that_breaks_is_reported_and_its_last_reading_serves(plant):
    faults = []
    records = Records(plant.root, plant.config().data, on_fault=faults.append)
    for outcome in ("failed", "faild", "faild"):
        if not faults:
            plant.write("units.csv", "unit,outcome", f"a,{outcome}")
        assert records.facts("a").outcome == "failed"
    assert len(faults) == 1


def test_an_hour_meter_that_is_reset_runs_on(plant):
    lines = (f"{plant.time(i)},{age},1" for i, age in enumerate([10, 11, 0, 1]))
    plant.write("trends.csv", "time,age_h,rms", *lines)
    (unit,) = plant.load()
    np.testing.assert_array_equal(unit.age_h, [10, 11, 11, 12])
    assert "events.csv" in unit.findings[0].message
