"""Running the user's program for each change, without ever waiting for it."""

import contextlib
import json
import os
import shlex
import shutil
import subprocess
import tempfile
import time
from collections.abc import Sequence
from typing import NamedTuple

import psutil
from absl import logging

from rul_jax.errors import InputError
from rul_jax.serving.fleet_table import FleetRow
from rul_jax.serving.monitoring.ledger import Ledger

TIMEOUT_S = 30.0
FIRST_RETRY_S, _LONGEST_RETRY_S = 2.0, 900.0
_AT_ONCE = 4
_CALLED = "called/"
_STANDARD_ERROR = 2


def command_of(text: str) -> list[str]:
    """Return the program and its arguments. No shell reads them."""
    try:
        words = [text] if os.path.isfile(text) else shlex.split(text, posix=os.name == "posix")
    except ValueError as error:
        raise InputError(f"Cannot read --on_change={text}: {error}.") from None
    name = os.path.expanduser(words[0].strip('"')) if words else ""
    program = shutil.which(name) or shutil.which(os.path.abspath(name))
    if not program:
        raise InputError(f"--on_change must name a program that can be run, and {name!r} is none.")
    return [program, *(word.strip('"') for word in words[1:])]


class _Run(NamedTuple):
    call: int
    process: subprocess.Popen[bytes]
    deadline_s: float


class Hook:
    """A call waits in the ledger until the program has succeeded. Each unit's calls keep their order."""

    def __init__(self, ledger: Ledger, command: Sequence[str]) -> None:
        self._ledger, self._command = ledger, command
        self._running: dict[str, _Run] = {}
        self._retries: dict[str, tuple[float, float]] = {}  # When, and after what pause.
        self._has_hung = False

    def offer(self, row: FleetRow) -> None:
        """Queue a call if the row differs from the unit's last call. At first it counts as healthy."""
        key, verdict = _CALLED + row.unit, [row.state, row.fault]
        if self._command and verdict != self._ledger.note(key, ["healthy", None]):
            self._ledger.set_note(key, verdict)
            message = json.dumps(row.plain())
            self._ledger.execute("INSERT INTO calls VALUES (NULL, ?, ?)", [row.unit, message])

    def step(self) -> bool:
        """Collect what has ended and start what is due. Return whether a program is running."""
        for unit, run in list(self._running.items()):
            if run.process.poll() is not None or time.monotonic() > run.deadline_s:
                self._collect(unit)
        if self._command and len(self._running) < _AT_ONCE:
            first_calls = "SELECT min(id), unit, message FROM calls GROUP BY unit ORDER BY 1"
            for call, unit, message in self._ledger.execute(first_calls).fetchall():
                is_due = self._retries.get(unit, (0,))[0] <= time.monotonic()
                if is_due and unit not in self._running and len(self._running) < _AT_ONCE:
                    self._start(call, unit, message)
        return bool(self._running)

    def finish(self) -> None:
        """Try the waiting calls, until the program hangs. What fails waits for the next start."""
        while not self._has_hung and self.step():
            time.sleep(0.01)

    def close(self) -> None:
        """Give running programs a moment to end, so that they are not called twice."""
        deadline_s = time.monotonic() + 2
        for unit, run in list(self._running.items()):
            with contextlib.suppress(subprocess.TimeoutExpired):
                run.process.wait(max(deadline_s - time.monotonic(), 0))
            self._collect(unit)

    def _start(self, call: int, unit: str, message: str) -> None:
        try:
            with tempfile.TemporaryFile(buffering=0) as given:  # A pipe could fill, and block us.
                given.write(f"{message}\n".encode())
                given.seek(0)
                process = subprocess.Popen(self._command, stdin=given, stdout=_STANDARD_ERROR)
        except OSError as error:
            self._postpone(unit, f"could not start ({error.strerror})")
        else:
            self._running[unit] = _Run(call, process, time.monotonic() + TIMEOUT_S)

    def _collect(self, unit: str) -> None:
        call, process, _ = self._running.pop(unit)
        if process.poll() is None:
            with contextlib.suppress(psutil.Error):
                for child in psutil.Process(process.pid).children(recursive=True):
                    child.kill()
            process.kill()
            process.wait()
            self._has_hung = True
            self._postpone(unit, "did not end in time")
        elif process.returncode:
            self._postpone(unit, f"ended with status {process.returncode}")
        else:
            self._retries.pop(unit, None)
            with self._ledger:
                self._ledger.execute("DELETE FROM calls WHERE id = ?", [call])

    def _postpone(self, unit: str, fault: str) -> None:
        pause_s = self._retries.get(unit, (0, FIRST_RETRY_S / 2))[1]
        pause_s = min(2 * pause_s, _LONGEST_RETRY_S)
        self._retries[unit] = (time.monotonic() + pause_s, pause_s)
        logging.warning("--on_change for %s %s. It will be tried again.", unit, fault)
