"""What the parts of one running monitor have in common."""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from rul_jax.data.records.annotation import Records
from rul_jax.serving.fleet_table import Entry
from rul_jax.serving.models import Served
from rul_jax.serving.monitoring.journal import Journal
from rul_jax.serving.monitoring.ledger import Ledger


class Shared(NamedTuple):
    """Attributes:
    ours: The outputs, which may lie among the data.
    rest_s: How long a file must be unchanged before it is read.
    announce: Takes a unit's row, within the transaction that makes it true.
    """

    served: Served
    ledger: Ledger
    journal: Journal
    records: Records
    ours: frozenset[Path]
    rest_s: float
    announce: Callable[[Entry], None]
