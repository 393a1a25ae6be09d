"""How far to trust a model's distribution, judged on out-of-fold outputs."""

from collections.abc import Callable, Sequence

import numpy as np
from scipy.special import log_ndtr, ndtri

from rul_jax.forecast import distribution
from rul_jax.forecast.prior import Ending
from rul_jax.models import bins
from rul_jax.models.link import HeldBack, Link


def fit_spread(
    fit_prior: Callable[[Sequence[Ending]], bins.Prior], link: Link, held_back: Sequence[HeldBack]
) -> float:
    """Forecast each inner fold from the others alone, and fit one factor that widens or narrows."""
    chances = []
    for fold in sorted({unit.inner_fold for unit in held_back}):
        others = [unit for unit in held_back if unit.inner_fold != fold]
        if not any(unit.failed for unit in others):
            continue
        prior = fit_prior([Ending(unit.end_h, unit.failed, unit.condition) for unit in others])
        fitted = link.fit(others)
        for unit in (unit for unit in held_back if unit.inner_fold == fold):
            rows = bins.spaced(unit.age_h)
            age_h = unit.age_h[rows]
            evidence = link.evidence(
                fitted, unit.output[rows], age_h, bins.bin_edges_h(prior, age_h)
            )
            left = distribution.weigh(prior, evidence, age_h, unit.condition)
            chances.append((left.chance_within(unit.end_h - age_h), unit.failed))
    return _best_spread(chances) if chances else 1.0


def _best_spread(chances: Sequence[tuple[np.ndarray, bool]]) -> float:
    """Choose s in F' = Phi(Phi^-1(F) / s) from each unit's out-of-fold F at its true end.

    The probits are taken as normal with deviation s, and as censored for a unit that has not
    failed. A prior worth two units at s = 1 keeps a small fleet from narrowing the forecast on luck.
    """
    spreads = np.geomspace(0.7, 3, 60)
    score = 2 * (-np.log(spreads) - 0.5 / spreads**2)
    for chance, failed in chances:
        z = np.clip(ndtri(chance), -3, 3)[:, None] / spreads
        score += (-np.log(spreads) - z**2 / 2 if failed else log_ndtr(-z)).mean(0)
    return float(spreads[score.argmax()])
