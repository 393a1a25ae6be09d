import numpy as np
from helpers import tiny_config
from scipy import stats

from rul_jax.models import bins
from rul_jax.models.label_link import LABEL
from rul_jax.models.link import HeldBack

AGE_H = np.linspace(0, 100, 101)
VIEWS = LABEL.over_past(tiny_config({"health.smoothing": 1}))


def views(offset, seed=0):
    noise = 0.02 * np.random.default_rng(seed).standard_normal(len(AGE_H))
    return VIEWS(1 / (1 + np.exp(AGE_H / 50 - 1 - offset - noise))[:, None])


CURVE = LABEL.fit(
    [HeldBack(AGE_H, views(x, i), 100, True, "", i) for i, x in enumerate([-1, 0, 1])]
)


def test_the_trend_tells_the_fraction_of_a_unit_that_started_elsewhere():
    age_h, edges_h = AGE_H[[80]], np.linspace(0, 200, 201)[None]
    value_only = {name: part for name, part in CURVE.items() if name != "trend"}
    with_trend, without = (
        LABEL.evidence(curve, views(0.8)[[80]], age_h, edges_h).argmax()
        for curve in (CURVE, value_only)
    )
    assert abs(with_trend - 20) < 10
    assert without > 60


def test_evidence_is_a_bivariate_t():
    age_h, trend, knots = np.array([30.0]), CURVE["trend"], [10, 20, 30]
    middles_h = [30 * f / (1 - f) for f in (np.array(knots) / 40) ** 2]
    point, found, expected = views(0.3)[[30]], [], []
    for knot, middle_h in zip(knots, middles_h, strict=True):
        edges_h = np.array([[0, 2 * middle_h]])
        np.testing.assert_allclose(bins.fractions_left(edges_h, age_h), (knot / 40) ** 2)
        value = CURVE["deviation"][knot]
        root = np.array([[value, 0], [trend["slope"][knot] * value, trend["deviation"][knot]]])
        centre = CURVE["mean"][knot], trend["mean"][knot]
        expected.append(stats.multivariate_t(centre, root @ root.T, df=4).logpdf(point[0, 0]))
        found.append(LABEL.evidence(CURVE, point, age_h, edges_h).item())
    np.testing.assert_allclose(np.diff(found), np.diff(expected))
