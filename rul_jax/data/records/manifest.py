"""`units.csv`: how each unit ended, and what else is known of it."""

import csv
import io
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

from rul_jax.config.sections.machine import MACHINE
from rul_jax.data import geometry
from rul_jax.data.records import unit_names
from rul_jax.data.text import numbers, sheets
from rul_jax.data.unit import OUTCOMES, Machine
from rul_jax.errors import InputError, unknown_name

NAME = "units.csv"
# Beside it, this file makes every output say that the data is simulated.
SIMULATED_MARK = "SIMULATED.txt"
_AGE_COLUMNS = (
    "start_age_h", "age_h", "age_at_first_file_h", "age_at_first_file", "start_age", "age",
)  # fmt: skip
_OLDEST_H = 10**7
_UNKNOWN = ("-", "?", "n/a", "none", "unknown")
_COLUMNS = ("outcome", "condition", "rig_run", "start_age_h")
_NEAR_MISSES = (
    "conditions", "rigrun", "run", "rpm", "speed", "shaft_speed_rpm", "order", "fault_orders",
    "expected_life", "life_h", "outcomes",
)  # fmt: skip


class Facts(NamedTuple):
    outcome: str = ""  # Empty where the user has not said.
    condition: str = ""
    rig_run: str = ""
    start_age_h: float = 0.0
    machine: Machine = Machine()


def read(root: Path, units: Iterable[str]) -> dict[str, Facts]:
    """Return the rows of the root's `units.csv`, under their units' spelling. Without one, nothing."""
    path = sheets.find(root, NAME)
    return by_unit(read_rows(path), units, path) if path else {}


def by_unit(rows: list[tuple[str, Facts]], units: Iterable[str], path: Path) -> dict[str, Facts]:
    spell, facts = unit_names.Speller(units), dict[str, Facts]()
    for typed, entry in rows:
        name = spell(typed)
        if (name in spell or not name.startswith("#")) and facts.setdefault(name, entry) != entry:
            raise InputError(f"{path} has two different rows for {name}.")
    return facts


def read_rows(path: Path) -> list[tuple[str, Facts]]:
    """Return each row's unit as it was typed, and its facts."""
    sheet = sheets.read(path, [unit_names.COLUMNS])
    unit = sheet.first_of(unit_names.COLUMNS)
    _refuse_near_misses(sheet, unit)
    wanted = {"age": _AGE_COLUMNS} | {name: (f"machine_{name}", name) for name in MACHINE}
    keys = {name: key for name, choices in wanted.items() if (key := sheet.first_of(choices))}
    numeric = [key for name, key in keys.items() if name not in ("bearing", "orders")]
    marks = {key: sheet.decimal_mark([key], numeric) for key in numeric}
    rows = []
    for row in sheet.cells.fill_null("").to_dicts():
        name, outcome = row[unit], row.get("outcome", "").casefold()
        if not name:
            if outcome:
                raise InputError(f"{path} has a row with the outcome {outcome!r} and no unit.")
            continue
        if outcome and outcome not in OUTCOMES:
            raise unknown_name(f"outcome for {name} in {path}:", outcome, OUTCOMES)
        stated: dict[str, Any] = {
            field: numbers.number(row[key], f"{path}, {key} of {name}", marks[key])
            if key in marks
            else row[key]
            for field, key in keys.items()
            if row[key] and row[key].casefold() not in _UNKNOWN
        }
        if not re.search(r"\d[,;\s]+\d", stated.get("bearing", "0,0")):
            del stated["bearing"]  # A part number, such as SKF 6205, is the user's own note.
        if not 0 <= (age_h := stated.pop("age", 0.0)) <= _OLDEST_H:
            raise InputError(f"{path}: the age of {name} must be from 0 to {_OLDEST_H:,} h.")
        for field, value in stated.items():
            MACHINE[field].check(f"{path}: {field} of {name}", value)
        machine = Machine(**stated)
        if machine.teeth % 1:
            raise InputError(f"{path}: teeth of {name} must be a whole number.")
        machine = machine._replace(teeth=int(machine.teeth))
        geometry.parse(machine, f"{path}, {name}: ")
        rig_run = row.get("rig_run", "").casefold()
        rows.append((name, Facts(outcome, row.get("condition", ""), rig_run, age_h, machine)))
    return rows


def _refuse_near_misses(sheet: sheets.Sheet, unit: str) -> None:
    """Other columns are the user's own, but one that looks like ours must not be ignored silently."""
    known = (*_COLUMNS, *MACHINE)
    for column in sheet.titles:
        if column == unit or column.removeprefix("machine_") in (*known, *_AGE_COLUMNS):
            continue
        is_alike = any(unit_names.is_misspelling(column, name) for name in known)
        if is_alike or column in _NEAR_MISSES or {"age", "rig"} & set(column.split("_")):
            raise unknown_name(f"column in {sheet.path}:", column, ("unit", *known))


def template(names: Iterable[str], known: dict[str, Facts]) -> str:
    """Return the file's text, with empty cells for the user to fill in."""
    stated = [f for f in Machine._fields if any(getattr(k.machine, f) for k in known.values())]
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(["unit", *_COLUMNS, *stated])
    for name in names:
        facts = known.get(name, Facts())
        machine = (getattr(facts.machine, field) or "" for field in stated)
        writer.writerow([f"'{name}" if name[0] in "=+-@" else name, *facts[:4], *machine])
    return text.getvalue()
