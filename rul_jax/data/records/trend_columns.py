"""Which columns of a trend table are judged, and which give the duty."""

import itertools
from typing import NamedTuple

from rul_jax.config import split_names
from rul_jax.data.records import columns, lives
from rul_jax.data.records.annotation import Records
from rul_jax.data.records.readings import Readings
from rul_jax.data.unit import Finding, Layout, channel_index
from rul_jax.errors import InputError, listing


class Choice(NamedTuple):
    """The table's column for each of a unit's names."""

    readings: dict[str, str]
    covariates: dict[str, str]
    measures: tuple[str, ...]
    factors: tuple[float, ...]  # That bring each reading into its unit of measure.
    findings: tuple[Finding, ...]

    @property
    def judged(self) -> list[str]:
        return list(filter(None, self.readings.values()))

    @property
    def sources(self) -> list[str]:
        return list(dict.fromkeys([*self.judged, *self.covariates.values()]))


def choose(table: Readings, records: Records, layout: Layout | None) -> Choice:
    """Take a saved model's columns, or those of `data.channels`, or all that do not give the duty."""
    path, keys, data = table.clock.path, table.measures, records.data
    duty = {name: key for key in keys if (name := records.covariate_name(key, keys, keys[key]))}
    others = [key for key in keys if key not in duty.values()]
    notes = []
    if layout:
        wanted_in = dict(itertools.zip_longest(layout.channels, layout.measures, fillvalue=""))
        chosen = {name: columns.convertible(name, m, keys) for name, m in wanted_in.items()}
        if not any(chosen.values()):
            raise InputError(
                f"{path} has the columns {listing(keys, 10)}, and the model needs {listing(chosen, 10)}."
            )
        if missing := [name for name, key in chosen.items() if not key]:
            notes.append(f"the model's {listing(missing)} has no values here")
        if unused := [key for key in others if key not in chosen.values()]:
            notes.append(f"not known to the model, and not used: {listing(unused, 20)}")
    elif wanted := split_names(data.channels):
        picked = [
            columns.matching(n, keys) or others[channel_index(tuple(others), n)] for n in wanted
        ]
        if data.failure_when:
            picked.append(columns.matching(lives.parse_rule(data.failure_when).column, keys))
        chosen = {columns.telling_name(key, keys[key]): key for key in picked if key}
    else:
        chosen = {columns.telling_name(key, keys[key]): key for key in others}
    duty = {name: key for name, key in duty.items() if key not in chosen.values()}
    if not chosen:
        besides = f" besides the duty, {listing(duty)}" * bool(duty)
        raise InputError(f"{path} has no column of numbers to judge{besides}.")
    stated = [keys.get(key, "") for key in chosen.values()]
    measures = layout.measures if layout and layout.measures else tuple(stated)
    factors = tuple(columns.factor(*pair, str(path)) for pair in zip(stated, measures, strict=True))
    findings = tuple(Finding("table", path.name, note) for note in notes)
    return Choice(chosen, duty, measures if any(measures) else (), factors, findings)
