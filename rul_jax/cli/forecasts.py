"""`predict` and `monitor`. Heavy modules are imported late, so that a mistake is reported at once."""

import json
from typing import TYPE_CHECKING

from rul_jax.cli.arguments import Arguments
from rul_jax.cli.terminal import say, tell
from rul_jax.errors import InputError
from rul_jax.system import files

if TYPE_CHECKING:
    import polars as pl

    from rul_jax.serving.fleet_table import Fleet, FleetRow
    from rul_jax.serving.models import Served
    from rul_jax.serving.outputs import Outputs

_UNITS_SHOWN = 30


def _prepare(given: Arguments) -> tuple["Served", "Outputs"]:
    overrides, flags = given.overrides(), given.flags
    from rul_jax.serving import models, outputs
    from rul_jax.system import devices

    devices.set_up()
    served = models.choose(flags.workdir, overrides)
    return served, outputs.choose(given.command, flags.input, flags.workdir, flags.output)


def _line(row: "FleetRow") -> str:
    from rul_jax.report import words

    return f"{row.unit}: {words.verdict(row)}"


def _tally(fleet: "Fleet") -> str:
    from rul_jax.report import words

    rows = [entry.row for entry in fleet.entries]
    return f"In all: {words.tally(rows)}." if rows else "There is no data yet."


def _page(served: "Served", fleet: "Fleet") -> str:
    from rul_jax.report import fleet_page

    return fleet_page.render(fleet, served.config)


def _places(outputs: "Outputs") -> list[str]:
    return [
        f"Forecasts: {outputs.forecasts}",
        f"Fleet table: {outputs.fleet}",
        f"Report: {outputs.pages[0]}",
    ]


def predict(given: Arguments) -> None:
    served, outputs = _prepare(given)
    from rul_jax.pipeline import results
    from rul_jax.serving import fleet_table
    from rul_jax.serving.predict import predict_folder

    table, fleet = predict_folder(served, given.flags.input)
    outputs.forecasts.parent.mkdir(parents=True, exist_ok=True)
    with files.exclusive(outputs.forecasts):
        files.write_bytes(outputs.forecasts, results.to_csv(table))
        files.write_bytes(outputs.fleet, fleet_table.to_csv(fleet))
        lines = [_line(entry.row) for entry in fleet.entries[:_UNITS_SHOWN]]
        say(*lines, *[_tally(fleet)] * (len(lines) > 1))
        page = _page(served, fleet).encode()
        for path in outputs.pages:
            files.write_bytes(path, page)
    say(*fleet.notes, *_places(outputs))


class _Terminal:
    """Shows changes and a summary. With `--json` those go to standard error, and each row is printed."""

    def __init__(self, as_json: bool) -> None:
        self._as_json, self._show = as_json, tell if as_json else say
        self._shown: set[str] = set()
        self._summary = ""

    def rows(self, table: "pl.DataFrame") -> None:
        from rul_jax.pipeline import results

        if self._as_json and len(table):
            rows = table.select(*results.PREDICT_COLUMNS, "simulated").iter_rows(named=True)
            say(*(json.dumps(row, default=str) for row in rows))

    def change(self, row: "FleetRow") -> None:
        self._show(f"{row.last_measured or ''} {_line(row)}".strip())

    def fleet(self, fleet: "Fleet") -> None:
        if notes := [note for note in fleet.notes if note not in self._shown]:
            self._shown.update(notes)
            self._show(*notes)
        if (summary := _tally(fleet)) != self._summary:
            self._summary = summary
            self._show(summary)


def monitor(given: Arguments) -> None:
    flags = given.flags
    if not 0 < flags.poll_s <= 86_400:
        raise InputError("--poll_s must be above 0 and at most a day.")
    from rul_jax.serving.monitoring import hook, loop

    command = () if flags.on_change is None else hook.command_of(flags.on_change)
    served, outputs = _prepare(given)
    terminal = _Terminal(flags.json)
    audience = loop.Audience(
        terminal.rows, terminal.change, terminal.fleet, lambda fleet: _page(served, fleet), command
    )
    tell(f"Watching {flags.input}", *_places(outputs))
    try:
        if flags.once:
            loop.once(served, flags.input, outputs, audience)
        else:
            loop.forever(served, flags.input, outputs, flags.poll_s, audience)
    except KeyboardInterrupt:
        tell("Stopped. The same command goes on from here.")
