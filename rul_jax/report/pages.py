"""What the two pages share: a section per unit, and the templates."""

import collections
import functools
from collections.abc import Sequence
from typing import Any, NamedTuple

import jinja2
from markupsafe import Markup

from rul_jax.data.unit import Finding
from rul_jax.errors import listing
from rul_jax.pipeline import results
from rul_jax.report import digits, words
from rul_jax.report.charts import chart
from rul_jax.report.facts import Change
from rul_jax.serving.fleet_table import FleetRow
from rul_jax.serving.status import Past
from rul_jax.system import files


class Section(NamedTuple):
    """A page's worth on one unit."""

    row: FleetRow
    past: Past
    badge: tuple[str, str]  # Its colour, as the name of a state, and its text.
    verdict: str
    outlook: str = ""
    facts: dict[str, str] = {}
    doubts: Sequence[str] = ()
    note_numbers: Sequence[int] = ()  # Of the doubts that it shares with some other units.
    charts: Markup = Markup()
    changes: Sequence[Change] = ()
    findings: Sequence[Finding] = ()

    @property
    def anchor(self) -> str:
        return f"unit-{files.file_name(self.row.unit)}"


def said_once(
    sections: Sequence[Section], notes: Sequence[str], simulated: bool
) -> tuple[list[Section], list[str]]:
    """Move each doubt that several units share from their sections to the page's notes."""
    units = collections.defaultdict(list)
    for section in sections:
        for doubt in section.doubts:
            units[doubt].append(section.row.unit)
    shared = {doubt: names for doubt, names in units.items() if len(names) > 1}
    common = [f"All units: {doubt}" for doubt in shared if len(shared[doubt]) == len(sections)]
    partial = (doubt for doubt in shared if len(shared[doubt]) < len(sections))
    numbers = {doubt: number for number, doubt in enumerate(partial, 1)}
    common += [f"Note {n}, on {listing(shared[doubt], 3)}: {doubt}" for doubt, n in numbers.items()]
    own = [
        section._replace(
            doubts=[doubt for doubt in section.doubts if doubt not in shared],
            note_numbers=[numbers[doubt] for doubt in section.doubts if doubt in numbers],
        )
        for section in sections
    ]
    texts = [*[results.SIMULATED] * simulated, *notes, *map(words.sentence, common)]
    return own, list(dict.fromkeys(texts))


@functools.cache
def _templates() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("rul_jax.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals.update(words=words, digits=digits, chart=chart)
    return environment


def fill(template: str, **values: Any) -> str:
    return _templates().get_template(template).render(values)
