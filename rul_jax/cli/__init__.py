"""The command line: arguments in, an exit status out."""

import argparse
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import NoReturn

from rul_jax.cli import commands, terminal
from rul_jax.errors import InputError, unknown_name
from rul_jax.system import files, interrupts, processes

_OVERRIDE = "--config."
_COMMANDS = {
    "train": "evaluate on held-out units, then fit on all and save the model (the default)",
    "predict": "apply a saved model to one unit's folder or a folder of units",
    "monitor": "do the same for files as they arrive",
    "inspect": "show a run's checkpoints, config and metrics",
    "check": "read and audit the data without training",
    "simulate": "write the simulated pump rig as files",
    "study": "sweep over config overrides and seeds",
}


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message}. See {self.prog} --help.")


def _path(text: str) -> Path:
    if not text:  # As from an unset shell variable. It would mean the present folder.
        raise argparse.ArgumentTypeError("the path is empty")
    if "://" in text:
        raise argparse.ArgumentTypeError(f"{text} is a URL, and only local paths are supported")
    return files.user_path(text)


def _parser(command: str) -> _Parser:
    others = "\n".join(f"  {name:9} {text}" for name, text in _COMMANDS.items())
    parser = _Parser(
        prog="rul-jax" if command == "train" else f"rul-jax {command}",
        description=_COMMANDS[command],
        epilog=f"Change a setting with --config.a.b=VALUE.\n\ncommands:\n{others}",
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )
    add = parser.add_argument
    if command in ("train", "check", "study"):
        add("--config", required=True, help="a config file, such as configs/pump.py")
    if command == "train":
        add("--workdir", type=_path, help="the run folder (default: named after the settings)")
        together = parser.add_argument_group("training over several processes").add_argument
        together("--scheduler", choices=processes.SCHEDULERS, help="gives the three below")
        together("--coordinator", metavar="HOST:PORT", help="where process 0 listens")
        together("--processes", type=int, help="how many there are")
        together("--process_id", type=int, help="this one's number, from 0")
    if command == "study":
        add("--workdir", type=_path, default="runs/studies", help="default: %(default)s")
        add("--base", help="another base config, such as configs/phm2012.py")
        add("--seeds", help="other seeds, such as 0,1")
    if command in ("predict", "monitor", "inspect"):
        add("--workdir", type=_path, required=True, help="the run folder")
    if command in ("predict", "monitor"):
        add("--input", type=_path, required=True, help="one unit's folder, or a folder of units")
        add("--output", type=_path, help="the CSV of forecasts (default: in the run folder)")
    if command == "monitor":
        add("--poll_s", type=float, default=1.0, help="seconds between looks (default: 1)")
        add("--once", action="store_true", help="stop after the files that are there")
    if command in ("check", "inspect", "monitor"):
        add("--json", action="store_true", help="print JSON")
    if command == "simulate":
        add("--output", type=_path, required=True, help="a new or empty folder")
    return parser


def _parse(argv: Sequence[str]) -> tuple[str, argparse.Namespace, dict[str, str]]:
    words = list(argv)
    command = words.pop(0) if words and not words[0].startswith("-") else "train"
    if command not in _COMMANDS:
        raise unknown_name("command", command, _COMMANDS)
    flags, overrides = [], {}
    while words:
        word = words.pop(0)
        if not word.startswith(_OVERRIDE) or command == "inspect":
            flags.append(word)
            continue
        name, equals, value = word.removeprefix(_OVERRIDE).partition("=")
        if not equals and (not words or words[0].startswith("--")):
            raise InputError(f"{word} needs a value, as in {word}=VALUE.")
        overrides[name] = value if equals else words.pop(0)
    return command, _parser(command).parse_args(flags), overrides


def main(argv: Sequence[str] | None = None) -> int:
    """Return 0 when done, 2 for a fault in the user's input, and 1 for any other."""
    terminal.set_up()
    try:
        interrupts.install()
        command, arguments, overrides = _parse(sys.argv[1:] if argv is None else argv)
        getattr(commands, command)(arguments, overrides)
    except (Exception, KeyboardInterrupt) as error:
        if not (explained := terminal.explain(error)):
            raise
        print(explained[1], file=sys.stderr)
        return explained[0]
    return 0
