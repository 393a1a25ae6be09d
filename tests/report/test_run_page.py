import re

import matplotlib.image
import pytest
from helpers import read_csv

from rul_jax.models import BASELINES
from rul_jax.report import digits


def test_the_report_tells_what_the_forecasts_hold(rig_run, read_page):
    page = read_page((rig_run / "report.html").read_text("utf-8"))
    table = read_csv(rig_run / "predictions.csv").filter(model="survival").drop_nulls("true_rul_h")
    assert len(table)
    for (unit,), rows in table.group_by("unit"):
        section, calls = page.sections[unit], rows.filter(state="replace")["true_rul_h"]
        notice_h = calls.max() or 0
        said = f"gave {digits.measured(notice_h)} of notice" if notice_h else "no call to replace"
        assert said in section.text
        hours, life_h = section.figures["Running hours left"], rows["age_h"][-1]
        drawn = [hours.values("truth")[0], hours.values("forecast")[-1]]
        expected = [rows["true_rul_h"][0], rows["rul_h"][-1]]
        assert drawn == pytest.approx(expected, abs=0.01 * life_h)
        assert matplotlib.image.imread(rig_run / f"plots/unit-{unit}.png").std() > 0
    for baseline in BASELINES:
        assert f"Against {baseline}" in page.text
    assert page.text.count("Simulated data") == 1
    assert not re.search(r"(src|href)=\"(?!data:|#)", page.html)
