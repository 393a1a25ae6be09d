"""Matching the names that people type to those that they mean."""

import os
import re
import unicodedata
from collections.abc import Iterable

from rul_jax.system.files import printable

COLUMNS = (
    *(word + suffix for word in ("unit", "asset", "machine", "equipment") for suffix in ("", "_id", "_name")),
    "pump", "pump_id", "bearing_id", "device", "device_id",
)  # fmt: skip


def key(name: str) -> str:
    """A spreadsheet turns `007` into 7, and people vary the case."""
    plain = " ".join(unicodedata.normalize("NFKC", printable(name)).casefold().split())
    return plain.lstrip("0") or plain[:1]


class Speller:
    """Gives a typed name the spelling of the unit that it means. Any other stays as typed."""

    def __init__(self, names: Iterable[str]) -> None:
        self._names = list(names)
        self._exact = set(self._names)
        self._by_case = {name.casefold(): name for name in reversed(self._names)}
        self._by_key = {key(name): name for name in reversed(self._names)}

    def __call__(self, typed: str) -> str:
        return typed if typed in self._exact else self._by_key.get(key(typed), typed)

    def usual(self, typed: str) -> str:
        """Return the first name that differs from this one in letter case at most."""
        return self._by_case.get(typed.casefold(), typed)

    def __contains__(self, name: str) -> bool:
        return name in self._exact


def is_misspelling(one: str, other: str) -> bool:
    """Whether two labels differ only in case, in punctuation or by one slip in a longer word.

    Labels with other numbers or another single letter, as `line 1` or `PumpB` have, are meant to differ.
    """
    first, second = _words(one), _words(other)
    if "".join(first) == "".join(second):
        return one != other and re.findall(r"\d+", one) == re.findall(r"\d+", other)
    changed = [(a, b) for a, b in zip(first, second, strict=False) if a != b]
    return len(first) == len(second) and len(changed) == 1 and _is_slip(*changed[0])


def _words(label: str) -> list[str]:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", label).casefold()
    return re.findall(r"(?<!\w)-?\d+|\d+|[^\W\d_]+", spaced)


def _is_slip(one: str, other: str) -> bool:
    """Whether one letter is missing, wrong, or swapped with the next."""
    if not (one + other).isalpha() or max(len(one), len(other)) < 4:
        return False
    same = len(os.path.commonprefix([one, other]))
    one, other = one[same:], other[same:]
    is_swap = one[:2] == other[1::-1] and one[2:] == other[2:]
    return is_swap or one[1:] in (other, other[1:]) or one == other[1:]
