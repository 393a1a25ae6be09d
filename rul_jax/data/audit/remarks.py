"""What the audit notices about rows, and how that becomes findings and notes."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from rul_jax.data.unit import Finding, Unit


class Remark(NamedTuple):
    rows: np.ndarray | int
    kind: str
    message: str
    left_out: bool = False
    on_row: bool = False  # It bears on the row's forecast, though the row is kept.


def findings(unit: Unit, remarks: Sequence[Remark]) -> list[Finding]:
    """Name each file that is left out. Other runs of rows get one finding, at their first."""

    def placed(remark: Remark) -> Iterator[tuple[int, Finding]]:
        rows = np.atleast_1d(remark.rows)
        is_apart = remark.left_out and unit.signals is not None
        starts = np.flatnonzero((np.diff(rows, prepend=-2) > 1) | is_apart)
        for row, count in zip(
            rows[starts].tolist(), np.diff(starts, append=len(rows)), strict=True
        ):
            message = remark.message + f", in {count:,} snapshots from here" * int(count > 1)
            yield row, Finding(remark.kind, unit.files[row], message, remark.left_out)

    found = [entry for remark in remarks for entry in placed(remark)]
    return [finding for _, finding in sorted(found, key=lambda entry: entry[0])]


def notes(count: int, remarks: Sequence[Remark]) -> np.ndarray:
    """Return a text per row: why it is left out, or else all that bears on its forecast."""
    texts = np.full(count, "", object)
    for remark in (remark for remark in remarks if remark.on_row and not remark.left_out):
        rows = np.atleast_1d(remark.rows)
        texts[rows] = joined(texts[rows], np.full(len(rows), remark.message, object))
    for remark in (remark for remark in remarks if remark.left_out):
        texts[remark.rows] = remark.message
    return texts


def joined(first: np.ndarray, *others: np.ndarray) -> np.ndarray:
    """Join columns of texts, any of which may be empty."""
    texts = first.copy()
    for other in others:
        rows = other != ""
        texts[rows] = np.where(texts[rows] == "", other[rows], texts[rows] + "; " + other[rows])
    return texts
