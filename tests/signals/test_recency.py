import numpy as np

from rul_jax.signals.recency import RecentState, recent_means


def test_means_match_their_formula_however_the_record_is_cut():
    rng = np.random.default_rng(0)
    age_h, rows = 40 + np.cumsum(rng.exponential(1, 50)), rng.normal(size=(50, 2))
    rows[rng.random((50, 2)) < 0.3] = np.nan
    rows[:2, 0], rows[1, 1] = np.nan, 1
    state, parts = RecentState(), []
    for part in np.split(np.arange(50), [1, 2, 20]):
        state, means = recent_means(state, rows[part], age_h[part], (1, 1 / 8))
        parts.append(means)
    for found, power in zip(np.concatenate(parts, axis=1), (1, 8), strict=True):
        weights = np.diff(age_h**power, prepend=age_h[0] ** power)[:, None] * np.isfinite(rows)
        with np.errstate(invalid="ignore"):
            wanted = np.nancumsum(weights * rows, axis=0) / np.cumsum(weights, axis=0)
        np.testing.assert_allclose(found[1:], wanted[1:], atol=1e-5)
