"""A bounded sample of a unit's past, which does not depend on how its rows arrive."""

from typing import NamedTuple

import numpy as np

RECENT = 24  # The latest rows are all remembered,
_SAMPLE = 320  # and so many of the others.


class Past(NamedTuple):
    """Rows in order."""

    age: np.ndarray  # The row's number.
    rank: np.ndarray  # The lowest are kept.
    covariates: np.ndarray
    levels: np.ndarray  # Less the fleet's surface.
    correction: np.ndarray  # What the unit's own surface took off them; NaN if not known.

    def take(self, rows: np.ndarray) -> "Past":
        return Past(*(column[rows] for column in self))


def empty(covariates: int, features: int) -> Past:
    levels = np.zeros((0, features))
    return Past(np.zeros(0, int), np.zeros(0), np.zeros((0, covariates)), levels, levels)


def rank(age: np.ndarray) -> np.ndarray:
    """Order rows for keeping: scattered evenly by the golden ratio, and early ones first."""
    return (age * 0.6180339887498949 % 1) * np.sqrt(age)


def add(past: Past, rows: Past) -> Past:
    past = Past(*map(np.concatenate, zip(past, rows, strict=True)))
    older = len(past.age) - RECENT
    if older <= _SAMPLE:
        return past
    kept = np.sort(np.argpartition(past.rank[:older], _SAMPLE)[:_SAMPLE])
    return past.take(np.append(kept, np.arange(older, len(past.age))))


def favour_recent(past: Past) -> Past:
    """Keep the latest rows for longer: those on both sides of a change of duty measure it."""
    return past._replace(rank=np.append(past.rank[:-RECENT], 0.1 * past.rank[-RECENT:]))
