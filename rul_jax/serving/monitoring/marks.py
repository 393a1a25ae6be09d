"""A unit's saved states: the latest, and a few earlier ones to go back to when a file comes late."""

import io
import json
import math
import zlib
from typing import Any, NamedTuple

import polars as pl
from flax import serialization

from rul_jax.data.unit import Finding
from rul_jax.serving.monitoring.ledger import Ledger
from rul_jax.serving.status import Past

SPACINGS = (8, 16, 32, 64, 128, 256)  # In snapshots. The latest three marks at each are kept.


class Place(NamedTuple):
    """A snapshot's place in its unit's order: its time, and then its id."""

    order_s: float = -math.inf
    snapshot: int = 0


class Mark(NamedTuple):
    """All that was known after one snapshot. `state` is a `UnitState` as nested dicts."""

    place: Place = Place()
    past: Past = Past()
    state: dict[str, Any] | None = None


def save(ledger: Ledger, unit: str, mark: Mark) -> None:
    """Make this the unit's latest mark, and thin out the earlier ones."""
    count, rows = mark.past.snapshots, io.BytesIO()
    mark.past.rows.write_ipc(rows)
    content = {"rows": rows.getvalue(), "past": json.dumps(mark.past[1:]), "state": mark.state}
    packed = zlib.compress(serialization.msgpack_serialize(content), 1)
    counts = [n for (n,) in ledger.execute("SELECT count FROM marks WHERE unit = ?", [unit])]
    earlier = sorted((n for n in counts if n < count), reverse=True)
    oldest = {
        (step, n // step): n for step in SPACINGS for n in earlier if count // step - n // step < 3
    }
    dropped = [(unit, n) for n in counts if n not in oldest.values()]
    ledger.executemany("DELETE FROM marks WHERE unit = ? AND count = ?", dropped)
    ledger.execute("INSERT INTO marks VALUES (?, ?, ?, ?, ?)", [unit, count, *mark.place, packed])


def drop_after(ledger: Ledger, unit: str, mark: Mark) -> None:
    ledger.execute("DELETE FROM marks WHERE unit = ? AND count > ?", [unit, mark.past.snapshots])


def before(ledger: Ledger, unit: str, place: Place = Place(math.inf)) -> Mark:  # noqa: B008
    """Return the latest mark before a place, or else the empty one that a unit starts from."""
    found = ledger.execute(
        "SELECT order_s, snapshot, content FROM marks WHERE unit = ? AND (order_s, snapshot) < (?, ?) "
        "ORDER BY count DESC LIMIT 1",
        [unit, *place],
    ).fetchone()
    if not found:
        return Mark()
    content = serialization.msgpack_restore(zlib.decompress(found[2]))
    past = Past(pl.read_ipc(io.BytesIO(content["rows"])), *json.loads(content["past"]))
    past = past._replace(
        findings=tuple(Finding(*finding) for finding in past.findings),
        kinds=tuple((kind, count) for kind, count in past.kinds),
    )
    return Mark(Place(*found[:2]), past, content["state"])
