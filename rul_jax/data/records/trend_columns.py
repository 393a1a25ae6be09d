"""Which columns of a trend table are judged, and which give the duty."""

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
    findings: tuple[Finding, ...]

    @property
    def sources(self) -> list[str]:
        return list(dict.fromkeys([*self.readings.values(), *self.covariates.values()]))


def choose(table: Readings, records: Records, layout: Layout | None) -> Choice:
    """Take a saved model's columns, or those of `data.channels`, or all that do not give the duty."""
    path, keys, data = table.clock.path, table.measures, records.data
    duty = {name: key for key in keys if (name := records.is_covariate(key, keys, keys[key]))}
    others = [key for key in keys if key not in duty.values()]
    notes = []
    if layout:
        chosen = {name: columns.matching(name, keys) for name in layout.channels}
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
        chosen = {key: key for key in picked if key}
        duty = {name: key for name, key in duty.items() if key not in chosen}
    else:
        chosen = {key: key for key in others}
    if not chosen:
        besides = f" besides the duty, {listing(duty)}" * bool(duty)
        raise InputError(f"{path} has no column of numbers to judge{besides}.")
    measures = tuple(keys.get(key, "") for key in chosen.values())
    findings = tuple(Finding("table", path.name, note) for note in notes)
    return Choice(chosen, duty, measures if any(measures) else (), findings)
