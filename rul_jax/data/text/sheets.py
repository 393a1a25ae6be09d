"""Small hand-made tables with named columns, such as `units.csv`."""

import csv
import io
import math
import re
from collections.abc import Sequence
from pathlib import Path

from rul_jax.data.formats.snapshot import BadFileError
from rul_jax.data.text import tables
from rul_jax.errors import InputError


def column_key(name: str) -> str:
    """Spell `Rig run` and `rig_run` alike, and `Age (h)` and `age_h`."""
    return "_".join(re.findall(r"[^\W_]+", name.casefold()))


def find(folder: Path, name: str) -> Path | None:
    """Find a file whatever its letter case."""
    return next((path for path in sorted(folder.iterdir()) if path.name.casefold() == name), None)


def read_sheet(path: Path, required: Sequence[str]) -> list[dict[str, str]]:
    """Return the rows under the first line that names the required columns. Empty rows are dropped."""
    try:
        text = tables.read_text(path)
        for separator in ",;\t|":
            rows = [
                [cell.replace("\xa0", " ").strip() for cell in row]
                for row in csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
            ]
            for start, row in enumerate(rows[:100]):
                header = [column_key(cell) for cell in row]
                if set(required) <= set(header) and len(header) > 1:
                    return [
                        _named(path, header, cells)
                        for cells in rows[start + 1 :]
                        if any(cells) and cells != row
                    ]
    except (BadFileError, csv.Error) as error:
        raise InputError(f"Cannot read {path}: {error}.") from None
    raise InputError(f"{path} needs a header row with the columns: {', '.join(required)}.")


def _named(path: Path, header: list[str], cells: list[str]) -> dict[str, str]:
    if any(cells[len(header) :]):
        raise InputError(
            f"{path}: the row {cells} has more cells than the header. Is there an unquoted comma?"
        )
    return dict(zip(header, cells + [""] * len(header), strict=False))


def number(text: str, where: str) -> float:
    """Read a number with a decimal point or comma."""
    if re.fullmatch(r"[1-9]\d{0,2},\d{3}", text):
        raise InputError(
            f"{where}: {text!r} may have a decimal comma or a thousands separator. Write it without a comma."
        )
    digits = re.sub(r"[\s']", "", text).replace("−", "-")
    digits = (
        digits.replace(".", "").replace(",", ".")
        if digits.rfind(",") > digits.rfind(".")
        else digits.replace(",", "")
    )
    try:
        value = float(digits)
    except ValueError:
        value = math.nan
    if not math.isfinite(value):
        raise InputError(f"{where}: {text!r} is not a number.")
    return value
