"""The bins in which hours left are counted, and what the lives of a fleet alone say of them."""

from typing import NamedTuple

import numpy as np
import xxhash

# Edges of the bins, in multiples of the age plus `AGE_OFFSET` typical lives.
EDGES = np.concatenate([[0.0], np.exp(np.linspace(-6.0, 4.5, 64))])
AGE_OFFSET = 0.3
LOG_LIVES = np.linspace(-8.0, 10.0, 451)  # log(life / scale_h)


class Prior(NamedTuple):
    """A distribution of lives. The default knows no scale: every fraction of life left is as likely."""

    scale_h: float = 0.0  # The fleet's typical life.
    conditions: np.ndarray = np.empty(0, np.int64)  # The `code` of each row's condition.
    log_survival: np.ndarray = np.empty(0)  # At `LOG_LIVES`. A last row serves any other condition.
    names: tuple[str, ...] = ()  # Of the conditions, for messages.

    def has(self, condition: str) -> bool:
        return code(condition) in self.conditions

    def row(self, condition: str) -> np.ndarray:
        rows = np.flatnonzero(self.conditions == code(condition))
        return self.log_survival[rows[0] if len(rows) else -1]

    def life_h(self, condition: str, level: float = 0.5) -> float:
        """Return the age by which this share of new units has failed, or 0 if there is no scale."""
        if not self.scale_h:
            return 0.0
        log_life = np.interp(-np.log1p(-level), -self.row(condition), LOG_LIVES)
        return float(self.scale_h * np.exp(log_life))


class Ending(NamedTuple):
    """How a training unit's record ends."""

    end_h: float
    failed: bool
    condition: str


class Bins(NamedTuple):
    """The bins of one unit at several ages."""

    age_h: np.ndarray  # [rows]
    edges_h: np.ndarray  # [rows, bins + 1]
    log_prior: np.ndarray  # [rows, bins], for a unit that has reached that age.

    @property
    def middles_h(self) -> np.ndarray:
        return middles(self.edges_h)

    @property
    def fractions(self) -> np.ndarray:
        return fractions_left(self.edges_h, self.age_h)

    def allowed(self, ending: Ending) -> np.ndarray:
        """Return the share of each bin that agrees with how the unit ended, [rows, bins]."""
        left_h = ending.end_h - self.age_h
        beyond = np.clip((self.edges_h[:, 1:] - left_h[:, None]) / np.diff(self.edges_h), 0, 1)
        return np.diff(beyond > 0, prepend=False).astype(float) if ending.failed else beyond


def code(condition: str) -> int:
    return xxhash.xxh32_intdigest(condition.casefold().encode())


def middles(edges_h: np.ndarray) -> np.ndarray:
    return (edges_h[:, 1:] + edges_h[:, :-1]) / 2


def fractions_left(edges_h: np.ndarray, age_h: np.ndarray) -> np.ndarray:
    """Return the fraction of the whole life that each bin leaves."""
    left_h = middles(edges_h)
    return left_h / (left_h + age_h[:, None])


def bins_at(prior: Prior, condition: str, age_h: np.ndarray) -> Bins:
    if not prior.scale_h:
        # At age 0 nothing at all gives a scale, and an hour stands in.
        edges_h = np.where(age_h > 0, age_h, 1.0)[:, None] * EDGES
        uniform = np.log(np.diff(EDGES / (1 + EDGES)))
        return Bins(age_h, edges_h, np.broadcast_to(uniform, (len(age_h), len(uniform))))
    edges_h = (age_h[:, None] + AGE_OFFSET * prior.scale_h) * EDGES
    lives = np.maximum((age_h[:, None] + edges_h) / prior.scale_h, 1e-9)
    log_survival = np.interp(np.log(lives), LOG_LIVES, prior.row(condition))
    mass = -np.diff(np.exp(log_survival - log_survival[:, :1]), axis=1)
    return Bins(age_h, edges_h, np.log(np.maximum(mass, 0) + 1e-7))


def spaced(age_h: np.ndarray, count: int = 256) -> np.ndarray:
    """Return rows evenly spaced in age."""
    ages = np.linspace(age_h[0], age_h[-1], count)
    return np.interp(ages, age_h, np.arange(len(age_h))).round().astype(int)


def landmarks(age_h: np.ndarray, typical_h: float, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Return evenly spaced rows, and the weight of each in a likelihood.

    A row weighs the hours that it stands for, over the typical life or its age if that is more.
    An hour's weight is thus known before the unit ends, which keeps the likelihood proper.
    """
    rows = spaced(age_h, count)
    span_h = max(age_h[-1] - age_h[0], typical_h / 1000)
    return rows, span_h / count / np.maximum(age_h[rows], typical_h)
