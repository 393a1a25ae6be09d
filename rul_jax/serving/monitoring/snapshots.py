"""The snapshots that a unit has had. Each is known by its time and content, whatever its name."""

import math
import os
from typing import NamedTuple

from rul_jax.serving.monitoring.ledger import Ledger
from rul_jax.serving.monitoring.marks import Place


class Known(NamedTuple):
    """`digest` is empty if it could not be read, and `file` once another snapshot took its name."""

    order_s: float
    id: int
    digest: str
    file: str
    label: str

    @property
    def place(self) -> Place:
        return Place(self.order_s, self.id)


class Admission(NamedTuple):
    new: Known | None = None
    replaces: Known | None = None


class Snapshots:
    def __init__(self, ledger: Ledger, unit: str) -> None:
        self._ledger, self._unit = ledger, unit

    def _select(self, condition: str, *values: object) -> list[Known]:
        found = self._ledger.execute(
            f"SELECT order_s, id, digest, file, label FROM snapshots WHERE unit = ? AND {condition}",
            [self._unit, *values],
        )
        return [
            Known(s, n, digest, os.fsdecode(file), label) for s, n, digest, file, label in found
        ]

    def after(self, place: Place) -> list[Known]:
        return self._select("(order_s, id) > (?, ?) ORDER BY order_s, id", *place)

    def is_taken(self, file: str) -> bool:
        return bool(self._select("file = ?", os.fsencode(file)))

    def admit(self, time_s: float, step_s: float, digest: str, file: str, label: str) -> Admission:
        """Enter a snapshot unless it is known. Without a time it comes `step_s` after the last."""
        is_timed, name = math.isfinite(time_s), os.fsencode(file)
        namesakes = [known for known in self._select("file = ?", name) if known.label == label]
        if is_timed:
            alike = self._select("order_s = ?", time_s)
        else:
            alike = self._select("digest = ?", digest) if digest else []
        # What cannot be read at a known time is a copy on its way.
        same = [known for known in alike if known.digest == digest or not digest]
        same += [known for known in namesakes if not (known.digest or digest)]
        if same:
            self._rename(same[0], name, label)
            return Admission()
        mended = [known for known in (*namesakes, *alike) if not known.digest]
        mended += [known for known in namesakes if known.order_s == time_s]
        if not is_timed:
            last = self._select("1 ORDER BY order_s DESC LIMIT 1")
            time_s = mended[0].order_s if mended else last[0].order_s + step_s if last else 0.0
        for known in namesakes:
            self._rename(known, b"", label)
        if mended:
            self._ledger.execute("DELETE FROM snapshots WHERE id = ?", [mended[0].id])
        values = [self._unit, time_s, digest, name, label]
        cursor = self._ledger.execute("INSERT INTO snapshots VALUES (NULL, ?, ?, ?, ?, ?)", values)
        return Admission(Known(time_s, cursor.lastrowid or 0, digest, file, label), *mended[:1])

    def _rename(self, known: Known, name: bytes, label: str) -> None:
        self._ledger.execute(
            "UPDATE snapshots SET file = ?, label = ? WHERE id = ?", [name, label, known.id]
        )

    def forget(self) -> None:
        self._ledger.execute("DELETE FROM snapshots WHERE unit = ?", [self._unit])
