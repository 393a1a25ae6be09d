"""`units.csv`: how each unit ended, and what else is known of it."""

import csv
import io
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from rul_jax.data.text import sheets
from rul_jax.data.unit import OUTCOMES
from rul_jax.errors import InputError, unknown_name
from rul_jax.system.files import printable

NAME = "units.csv"
# Beside it, this file makes every output say that the data is simulated.
SIMULATED_MARK = "SIMULATED.txt"
_AGE_COLUMNS = (
    "start_age_h", "age_h", "age_at_first_file_h", "age_at_first_file", "start_age", "age",
)  # fmt: skip
_OLDEST_H = 10**7


class Facts(NamedTuple):
    outcome: str = ""  # Empty where the user has not said.
    condition: str = ""
    rig_run: str = ""
    start_age_h: float = 0.0


def read(root: Path, folders: Iterable[str]) -> dict[str, Facts]:
    """Return the rows of the root's `units.csv`, under their folders' spelling. Without one, nothing."""
    path = sheets.find(root, NAME)
    if path is None:
        return {}
    names = list(folders)
    # A spreadsheet turns `007` into 7, and people vary the case.
    spellings = {printable(name).casefold().lstrip("0"): name for name in names}
    facts: dict[str, Facts] = {}
    for row in sheets.read_sheet(path, ("unit", "outcome")):
        typed = row["unit"].removeprefix("'")
        name = typed if typed in names else spellings.get(typed.casefold().lstrip("0"), typed)
        if not (name or row["outcome"]) or (name.startswith("#") and name not in names):
            continue
        if not name:
            raise InputError(f"{path} has a row with the outcome {row['outcome']!r} and no unit.")
        outcome = row["outcome"].casefold()
        if outcome and outcome not in OUTCOMES:
            raise unknown_name(f"outcome for {name} in {path}:", outcome, OUTCOMES)
        age = next((row[column] for column in _AGE_COLUMNS if row.get(column)), "0")
        entry = Facts(
            outcome,
            row.get("condition", ""),
            row.get("rig_run", "").casefold(),
            sheets.number(age, f"{path}, age of {name}"),
        )
        if not 0 <= entry.start_age_h <= _OLDEST_H:
            raise InputError(f"{path}: the age of {name} must be from 0 to {_OLDEST_H:,} h.")
        if facts.setdefault(name, entry) != entry:
            raise InputError(f"{path} has two different rows for {name}.")
        _refuse_near_misses(path, row)
    return facts


def _refuse_near_misses(path: Path, row: dict[str, str]) -> None:
    """Other columns are the user's own, but one that looks like ours must not be ignored silently."""
    known = ("unit", "outcome", "condition", "rig_run", *_AGE_COLUMNS)
    for column in row.keys() - set(known):
        if {"age", "rig", "conditions"} & set(column.split("_")) or column in ("rigrun", "run"):
            raise unknown_name(f"column in {path}:", column, known[:5])


def template(names: Iterable[str], known: dict[str, Facts]) -> str:
    """Return the file's text, with empty cells for the user to fill in."""
    text = io.StringIO()
    rows = (
        (f"'{name}" if name[0] in "=+-@" else name, *known.get(name, Facts())) for name in names
    )
    csv.writer(text, lineterminator="\n").writerows([("unit", *Facts._fields), *rows])
    return text.getvalue()
