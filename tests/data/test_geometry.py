import subprocess
import sys

import pytest

from rul_jax.config import apply_overrides, default_config
from rul_jax.data import geometry
from rul_jax.data.unit import Machine
from rul_jax.errors import InputError


@pytest.mark.parametrize(
    "text", ["9,0.3126,1.537,0", " (9, 7.94, 39.04, 0) ", "9;7,94;39,04;0", "9.0,7.94,39.04,0,"]
)
def test_orders_match_those_published_for_the_cwru_bearing(text):
    orders = geometry.parse(Machine(bearing=text)).orders
    assert orders == pytest.approx((3.5848, 5.4152, 4.7135, 0.39828), rel=2e-4)


def test_the_contact_angle_counts():
    build = geometry.parse(Machine(bearing="16,0.331,2.815,15.17"))
    assert build.outer_race * 2000 / 60 == pytest.approx(236.4, abs=0.05)


def test_a_stated_order_replaces_the_bearings_and_leaves_the_others():
    build = geometry.parse(Machine(bearing="9,7.94,39.04,0", orders="Outer race: 3.6", teeth=12))
    assert build == pytest.approx((3.6, 5.4152, 4.7135, 0.39828, 12), rel=2e-4)
    assert geometry.parse(Machine(orders="inner_race:9,46;cage:0,42")) == (0, 9.46, 0, 0.42, 0)


@pytest.mark.parametrize(
    ("machine", "cause"),
    [
        (Machine(bearing="SKF 6205"), "not four numbers"),
        (Machine(bearing="9,7,94,39,04,0"), "not four numbers"),
        (Machine(bearing="nan,7.94,39.04,0"), "whole number"),
        (Machine(bearing="9,39.04,7.94,0"), "below the pitch diameter"),
        (Machine(bearing="18,7.94,39.04,0"), "Count one row"),
        (Machine(bearing="9,0.3126,39.04,0"), "in one unit"),
        (Machine(bearing="9,7.94,39.04,120"), "angle"),
        (Machine(orders="6.72,9.46"), "Write it like"),
        (Machine(orders="outer_rase:6.72"), "Did you mean 'outer_race'"),
        (Machine(orders="outer_race:236"), "not in hertz"),
        (Machine(orders="cage:nan"), "from 0.1 to 1"),
        (Machine(orders="cage:0.4,cage:0.41"), "twice"),
        (Machine(teeth=1), "from 3"),
    ],
)
def test_a_faulty_value_is_refused_with_its_cause(machine, cause):
    with pytest.raises(InputError, match=f"^pump 3: .*{cause}|pump 3: orders.*{cause}"):
        geometry.parse(machine, "pump 3: ")


def test_a_units_bearing_also_displaces_the_configs_orders():
    overrides = {"machine.speed_rpm": 1500, "machine.orders": "cage:0.4", "machine.teeth": 12}
    settings = apply_overrides(default_config(), overrides).machine
    own = Machine(bearing="9,7.94,39.04,0", teeth=10)
    assert geometry.merge(settings, own) == own._replace(speed_rpm=1500)
    assert geometry.merge(settings, Machine()) == Machine(1500, "", "cage:0.4", 12)


def test_importing_it_loads_no_numpy():
    code = "import sys, rul_jax.data.geometry; sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
