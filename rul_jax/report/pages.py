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
    shared = [
        words.sentence(f"{'All units' if len(names) == len(sections) else listing(names)}: {doubt}")
        for doubt, names in units.items()
        if len(names) > 1
    ]
    own = [s._replace(doubts=[d for d in s.doubts if len(units[d]) == 1]) for s in sections]
    return own, list(dict.fromkeys([*[results.SIMULATED] * simulated, *notes, *shared]))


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
