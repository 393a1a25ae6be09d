"""Evidence as a few smooth curves over the bins, whose weights a model gives."""

import numpy as np

from rul_jax.models import bins, link

CURVES = 3  # Of each family.


def of_fraction(age_h: np.ndarray, edges_h: np.ndarray) -> np.ndarray:
    """Curves of the fraction of life left, [rows, 3, bins]. They bend a uniform law much as a beta law does."""
    left = bins.fractions_left(edges_h, age_h)
    return np.stack([np.log(left + 0.01) / 2, 2 * left, np.log(1.02 - left) / 2], 1)


def of_both(age_h: np.ndarray, edges_h: np.ndarray) -> np.ndarray:
    """Those, and curves of the hours left that level off far from failure: [rows, 6, bins]."""
    scale_h = (edges_h[:, -1] / bins.EDGES[-1] - age_h) / bins.AGE_OFFSET
    left_h = bins.middles(edges_h)
    distance = left_h / (left_h + scale_h[:, None] / 2) + 0.02
    log_distance = np.log(distance)
    of_hours = np.stack([log_distance, log_distance**2, distance], 1)
    return np.concatenate([of_fraction(age_h, edges_h), of_hours], axis=1)


BY_FRACTION = link.direct(lambda outputs, *where: outputs @ of_fraction(*where))
# Each inner fold gives [rows, members, 6], and their evidence is averaged.
BY_BOTH = link.direct(lambda outputs, *where: outputs.mean(1) @ of_both(*where))
