"""Text tables: CSV and its relatives."""

import re
from pathlib import Path

from rul_jax.data.formats.stated import Fact, Recording, Series
from rul_jax.data.text import dialect, tables, timestamps, wide

_LABEL_BEFORE_TIME = re.compile(
    r'[\s,;"]*\n[a-z _"#]*[:=,;\t][\s,;"]*(?=\d\d?:\d\d)', re.IGNORECASE
)
_SETTING = re.compile(
    r"(?!(?<=\d)rpm|(?<=\d )rpm)"  # That is the unit of the number before it.
    r"(?P<key>[^\W\d][^\d:=,;\t|\"\n]{0,60}?)[ :=,;\t|\"]+(?:ch\d+:)?"
    r"(?P<value>\d+(?:[.,' ]\d+)*(?:e[-+]?\d+)?)(?=[ ,;\t\"]*(?P<unit>[^\s,;\"|:=]*))",
    re.IGNORECASE,
)
_UNIT = re.compile(
    r"(?:^|[#,;\t])[ \"]*((?:\w+[ _]|v)?units?)[ :=,;\t\"]+([^\s,;\"]+)(?:[ ,;\t\"]+\2)*[ ,;\t\"]*$",
    re.IGNORECASE | re.MULTILINE,
)


def read(path: Path) -> list[Recording]:
    return parse(path.read_bytes())


def parse(content: bytes) -> list[Recording]:
    content = tables.as_utf8(content)
    if wide.is_wide(content):
        rows = wide.parse(content)
        is_unsaid = len(rows.values) > 1 and not (rows.names or rows.times)
        matrix = Series("", rows.values, "", (), rows.names, rows.times, is_unsaid)
        if len(rows.values) == 1 and not rows.times:
            matrix = Series("".join(rows.names), rows.values[0])
        return [Recording([matrix], facts(rows.preamble), remarks=rows.remarks)]
    table = tables.parse_table(content)
    if dates := _column_dates(table):
        matrix = Series("", table.columns[-len(dates) :], row_times=dates)
        times = [Series("time", values) for values in table.columns[: -len(dates)]]
        return [Recording([*times, matrix], facts(table.preamble.rpartition("\n")[0]))]
    count = len(table.columns)
    columns = zip(
        table.names or [""] * count, table.columns, table.units or [""] * count, strict=True
    )
    series = [Series(*column) for column in columns]
    series += [Series(name, values) for name, values in table.words]
    return [Recording(series, facts(table.preamble), table.stamps, remarks=table.remarks)]


def _column_dates(table: tables.Table) -> tuple[str, ...]:
    """Return the headings if each column, but perhaps a first one of times, is headed by its own date."""
    line = table.preamble.rpartition("\n")[2]
    cells = max((dialect.split(line, separator) for separator in dialect.SEPARATORS[:-1]), key=len)
    if table.names or len(cells) != len(table.columns):
        return ()
    dates = tuple(filter(timestamps.has_date, cells))
    return dates if len(set(dates)) >= max(2, len(cells) - 1) else ()


def facts(text: str) -> tuple[Fact, ...]:
    """Find the settings in the lines above a table, such as `Sample rate: 25.6 kHz`."""
    if not text:
        return ()
    found = [Fact(*match.groups()) for match in _SETTING.finditer(text)]
    found += [Fact(*match.groups()) for match in _UNIT.finditer(text)]
    found += _under_their_names(text.split("\n"))
    # Often the date and the time stand on lines of their own, each after a label.
    dated = _LABEL_BEFORE_TIME.sub(" ", text)
    return (*found, Fact("date", dated)) if timestamps.has_date(dated) else tuple(found)


def _under_their_names(lines: list[str]) -> list[Fact]:
    """Some recorders write a row of names, and their values in the next."""
    found = []
    for above, below in zip(lines, lines[1:], strict=False):
        for separator in dialect.SEPARATORS[:-1]:
            keys, values = dialect.split(above, separator), dialect.split(below, separator)
            if len(keys) == len(values) > 1 and not any(map(dialect.is_value, keys)):
                found += [Fact(key, value) for key, value in zip(keys, values, strict=True)]
    return found
