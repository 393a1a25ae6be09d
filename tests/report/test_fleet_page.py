import datetime
import re
import subprocess
import sys

import numpy as np
import polars as pl
import pytest

from benchmarks import made_up
from rul_jax.report import fleet_page
from rul_jax.report.charts import svg
from rul_jax.serving import models
from rul_jax.serving.fleet_table import Entry, Fleet, FleetRow
from rul_jax.serving.predict import predict_folder
from rul_jax.serving.status import UnitStatus

DAYS = 200
END = datetime.datetime.combine(datetime.date.today(), datetime.time())
START = END - datetime.timedelta(DAYS - 1)
SOUND = np.full(DAYS, 2.0)
WORN = 2 + 3 * np.clip(np.arange(DAYS) / 50 - 3, 0, None)


def trends(name, level, dated=True, **columns):
    days, rng = np.arange(len(level)), np.random.default_rng(0)
    times = [f"{START + datetime.timedelta(int(day)):%Y-%m-%d}" for day in days]
    clock = {"time": times} if dated else {"age_h": 24 * days}
    wobble = rng.normal(1, 0.01, len(level))
    return pl.DataFrame({"unit": name, **clock, "velocity_mm_s": level * wobble, **columns})


@pytest.fixture
def page_of(tmp_path, read_page):
    def make(*tables, **settings):
        if tables:
            pl.concat(tables).write_csv(tmp_path / "trends.csv")
        served = models.choose(None, {k.replace("__", "."): v for k, v in settings.items()})
        return read_page(fleet_page.render(predict_folder(served, tmp_path).fleet, served.config))

    return make


def test_the_fleet_table_comes_first_with_the_most_urgent_on_top(page_of):
    page = page_of(
        trends("a", SOUND), trends("b", WORN), trends("c", SOUND[:120]), trends("d", WORN**2 / 2)
    )
    assert re.findall(r'href="#unit-(\w)"', page.html) == list(page.sections) == list("dbca")
    assert page.html.index("</table>") < page.html.index("<section")
    assert "Unknown: no measurement since" in page.sections["c"].text
    assert "most likely" not in page.html
    assert "Simulated" not in page.text


def test_a_sound_machine_with_no_history_gets_no_date(page_of):
    page = page_of(trends("a", SOUND))
    assert "Healthy: no sign of wear. No date can be given yet." in page.text
    assert list(page.figures) == ["velocity_mm_s"]
    assert not re.search(r"\d h left|Note:", page.text)
    dated = page_of(machine__expected_life_h=20_000)
    assert re.search(r"no sign of wear\. About [\d,]+ h left", dated.text)
    assert "Running hours left" in dated.figures


def test_a_column_is_drawn_in_its_own_unit_against_dates(page_of):
    temperature, kurtosis = np.linspace(-5, 15, DAYS), np.linspace(3, 4, DAYS)
    decibels = np.linspace(60, 63, DAYS)
    table = trends("a", WORN, temperature_c=temperature, kurtosis=kurtosis, peak_db=decibels)
    figures = page_of(table).figures
    for name in table.columns[2:]:
        drawn, truth = figures[name].values(), table[name].to_numpy()
        assert drawn[[0, -1]] == pytest.approx(truth[[0, -1]], abs=0.02 * np.ptp(truth))
    level = figures["velocity_mm_s"]
    assert level.values("baseline") == pytest.approx(2, abs=0.05)
    assert level.caption.endswith(f"to {END.day} {END:%b %Y}")
    assert level.states[:3] == ["unknown", "healthy", "degrading"]


def test_without_dates_the_axis_and_the_onset_are_ages(page_of):
    page = page_of(trends("a", WORN, dated=False))
    assert page.figures["velocity_mm_s"].values(axis="x")[-1] == pytest.approx(24 * 199, rel=0.01)
    onset_h = float(re.search(r"since age ([\d,]+) h", page.text)[1].replace(",", ""))
    assert 24 * 150 < onset_h < 24 * 199


def test_the_hours_drawn_are_those_of_the_verdict(page_of):
    page = page_of(trends("a", WORN))
    said = re.search(r"roughly (\S+) h left \(90% interval (\S+) to (\S+) h", page.text).groups()
    hours, band = page.figures["Running hours left"], "90% interval"
    at_end = hours.values(band)[hours.places(band)[:, 0] == hours.places(band)[:, 0].max()]
    drawn = [hours.values()[-1], at_end.min(), at_end.max()]
    assert drawn == pytest.approx([float(text.replace(",", "")) for text in said], rel=0.08)


def test_a_warning_that_units_share_is_said_once(page_of):
    page = page_of(trends("a", WORN), trends("b", WORN), trends("c", SOUND))
    assert page.text.count("machine.expected_life_h") == 1
    assert re.search(r"Note 1, on a, b: [^.]*machine.expected_life_h", page.text)
    assert ["See note 1" in page.sections[name].text for name in "abc"] == [True, True, False]


def test_an_unreported_replacement_is_suspected_and_a_reported_one_starts_afresh(page_of, tmp_path):
    table = trends("a", np.where(np.arange(DAYS) < 150, 4.0, 1.0))
    assert "replacement or a sensor change" in page_of(table).text.split("Age")[0]
    (tmp_path / "events.csv").write_text(
        f"unit,time,event\na,{table['time'][149]} 12:00,replaced\n"
    )
    page = page_of()
    assert "since it was replaced" in page.text
    assert page.figures["velocity_mm_s"].values().max() < 1.1


def test_a_known_limit_is_drawn_with_its_crossing(page_of):
    flow = np.linspace(12, 9, DAYS)  # It reaches 8 after another 66 days, or 1,592 h.
    page = page_of(trends("a", SOUND, flow_l_min=flow), data__failure_when="flow_l_min<8")
    said = re.search(r"limit of 8 in about (\S+) h \(90% interval (\S+) to (\S+) h", page.text)
    _, low, high = (float(text.replace(",", "")) for text in said.groups())
    assert low < 1592 < high
    figure = page.figures["flow_l_min against its limit"]
    assert figure.values()[[0, -1]] == pytest.approx([12, 9], abs=0.05)
    assert figure.values("limit 8") == pytest.approx(8, abs=0.05)
    assert figure.places("range")[0, 0] > figure.places()[-1, 0]


def test_users_text_stays_text_and_the_page_needs_nothing_else(page_of):
    name = '<img src=x onerror="alert(1)"> {{7*7}} &amp;'
    page = page_of(trends(name, WORN), trends("b", WORN), trends("c", SOUND))
    assert page.text.count(name) == 3  # In the table, a note and its heading.
    assert not re.search(r"<img|<script|(src|href)=\"(?!data:|#)|url\(|@import", page.html)


@pytest.fixture
def damaged(tmp_path):
    recipe = made_up.Recipe(fault="outer_race", fault_rms=1.0, snapshots=4, speed_range=0)
    for hour, signal in enumerate(made_up.unit(recipe, 0).signals):
        quiet = np.random.default_rng(hour).standard_normal(signal.shape[1])
        columns = {"fan end [g]": quiet, "drive end [g]": signal[0]}
        pl.DataFrame(columns).write_csv(tmp_path / f"2026-03-01_{hour + 8:02}-00-00.csv")
    return {"data__sample_rate_hz": 12_000, "machine__speed_rpm": 1770}


def test_a_damaged_part_is_shown_with_its_evidence(page_of, damaged):
    page = page_of(**damaged, machine__bearing="9,0.3126,1.537,0", machine__replace_mm_s=900)
    assert re.search(r"outer race, first found 1 Mar 2026 \S+ strongest on drive end", page.text)
    assert "The time left is not known" in page.text  # Four files give no scale of time.
    assert "usual level" not in page.text
    outer_hz = 1770 / 60 * 9 / 2 * (1 - 0.3126 / 1.537)
    spectrum = next(f for title, f in page.figures.items() if title.startswith("Envelope"))
    marks_hz = np.unique(spectrum.values("mark0", "x"))
    assert marks_hz[:3] == pytest.approx(outer_hz * np.arange(1, 4), rel=0.03)
    highest_hz = spectrum.values("now", "x")[spectrum.values("now").argmax()]
    assert np.abs(marks_hz - highest_hz).min() < 3
    lines = page.figures["Strength of the fault lines"]
    assert lines.values("outer race").min() > lines.values("inner race").max()
    velocity = page.figures["Velocity, mm/s RMS, 10 to 1,000 Hz"]
    assert velocity.values("replace from 900") == pytest.approx(900, rel=0.01)
    assert "Vibration level, g RMS" in page.figures
    assert "old. This is how things stood then" in page.text


def test_a_channels_name_stays_text(page_of, damaged, tmp_path):
    name = "<script>{0} &amp; x"
    for path in tmp_path.iterdir():
        path.write_text(path.read_text().replace("drive end", name))
    page = page_of(**damaged)
    assert name in page.figures["Vibration level, g RMS"].legend
    assert f"Envelope spectrum of {name}" in page.figures
    assert "<script" not in page.html


def test_without_geometry_the_repeating_line_is_given(page_of, damaged):
    repeat_hz = re.search(r"repeat at ([\d.]+) Hz", page_of(**damaged).text)[1]
    assert float(repeat_hz) == pytest.approx(105.8, rel=0.03)


def test_a_unit_with_no_data_and_an_empty_fleet_get_a_page(read_page):
    config = models.choose(None, {}).config
    entry = Entry(FleetRow("a", reason="no measurement yet", simulated=True), UnitStatus("a"))
    text = read_page(fleet_page.render(Fleet((entry, entry), END), config)).text
    assert "Unknown: no measurement yet." in text
    assert text.count("Simulated data") == 1
    assert "Fleet of 0 units" in fleet_page.render(Fleet((), END), config)


def test_only_a_unit_with_new_rows_is_drawn_again(tmp_path, monkeypatch):
    pl.concat([trends("a", SOUND), trends("b", SOUND)]).write_csv(tmp_path / "trends.csv")
    served, drawn, draw = models.choose(None, {}), [], svg.draw
    monkeypatch.setattr(svg, "draw", lambda chart: drawn.append(chart) or draw(chart))
    fleet = predict_folder(served, tmp_path).fleet
    first = fleet_page.render(fleet, served.config)
    assert (fleet_page.render(fleet, served.config), len(drawn)) == (first, 2)
    fresh = predict_folder(served, tmp_path).fleet.entries[1]
    fleet_page.render(fleet._replace(entries=(fleet.entries[0], fresh)), served.config)
    assert len(drawn) == 3


def test_the_page_does_not_load_matplotlib():
    code = "import sys, rul_jax.report.fleet_page; sys.exit('matplotlib' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize(
    "values",
    [
        [2.0],
        [2.0] * 40,
        [0.0] * 40,
        [2.0] + [None] * 39,
        [None] * 39 + [2.0],
        [2.0] * 30 + [0.0] * 10,
        [1e-30] * 25 + [1e30] * 15,
        [-1e30, 1e30] * 20,
        [1e9, 1e9 + 1] * 20,
    ],
)
@pytest.mark.parametrize("dated", [True, False])
def test_odd_records_get_a_page_with_no_stray_number(page_of, values, dated):
    column = pl.Series(values, dtype=pl.Float64)
    odd = trends("odd", SOUND[: len(values)], dated).with_columns(velocity_mm_s=column, flow=column)
    page = page_of(odd, trends("sound", SOUND, dated, flow=SOUND), data__failure_when="flow<1")
    assert set(page.sections) == {"odd", "sound"}
    assert not re.search(r"\b(nan|inf|None)\b|\d{12}", page.html)
