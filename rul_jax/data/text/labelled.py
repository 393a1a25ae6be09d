"""Logs whose lines put words between the numbers, such as `06:00:00.001 -> x=0.12 y=0.48`."""

import re

import polars as pl

_CLOCK = r"(?:\d{1,4}[-/.]\d\d?[-/.]\d{2,4}[ T])?\d\d?:\d\d:\d\d(?:[.,:]\d+)?"
_NUMBER = r"[-+]?\d+(?:\.\d+)?(?:[eE][-+]?\d+)?"
_VALUE = re.compile(rf"({_CLOCK})|(?<![\w^/.]){_NUMBER}(?!\d)")
_LABEL = re.compile(r"([^\W\d]\w*(?: ?[\[(][^\])]*[\])])?)\"?\s*[=:]\s*$")
_SIGN_OF_LABELS = re.compile(
    rf"[^\W\d]\w*[\])\"]?\s*(?:=|(?<!T\d\d):(?<!\d\d:))\s*[-+]?\d|->|"
    rf"^[\[(]{_NUMBER}, |^\[{_CLOCK}\]|^{_CLOCK} +{_NUMBER}, ?{_NUMBER},"
)
_LOOKED_AT = 9


def as_table(text: str) -> tuple[str, tuple[str, ...]]:
    """Rewrite such a log as a table, after the pattern of a line in its middle. Leave other text as it is."""
    middle = text[len(text) // 2 :][:4000].split("\n")[1:-1][:_LOOKED_AT]
    examples = [line.strip() for line in middle if _SIGN_OF_LABELS.search(line)]
    if 2 * len(examples) <= _LOOKED_AT:
        return text, ()
    example = sorted(examples, key=lambda line: len(_VALUE.findall(line)))[len(examples) // 2]
    pattern, labels, end = r"^\s*", [], 0
    for value in _VALUE.finditer(example):
        between, end = example[end : value.start()], value.end()
        pattern += _literal(between) + f"({_CLOCK if value[1] else _NUMBER})"
        label = _LABEL.search(between)
        labels.append("time" if value[1] else label[1] if label else "")
    has_decimal_commas = "." not in example and re.search(r"=\s*-?\d+,\d+\s", example)
    if not labels or has_decimal_commas:
        return text, ()
    lines = pl.Series(text.split("\n"))
    cells = lines.str.extract_groups(pattern + _literal(example[end:]) + "$").struct.unnest()
    is_row = cells.to_series().is_not_null()
    first = is_row.arg_max() or 0
    others = (lines[first:].filter(~is_row[first:]).str.strip_chars() != "").sum()
    header = "\t".join(labels) if all(labels) else ""
    rows = cells.filter(is_row).write_csv(include_header=False, separator="\t")
    title = (f"# {line}:" for line in lines[max(0, first - 100) : first])
    remarks = ("lines that differ from the usual line are not read",) * bool(others)
    return "\n".join([*title, header, rows]).lstrip(), remarks


def _literal(text: str) -> str:
    """Columns that are kept in line differ in their spaces."""
    return r"\s*".join(["", *map(pl.escape_regex, text.split()), ""]) if text.strip() else r"\s*"
