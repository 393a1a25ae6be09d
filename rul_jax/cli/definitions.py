"""The commands and their absl flags."""

import functools
from pathlib import Path
from typing import NamedTuple

from absl import flags, logging

from rul_jax.system import files, processes


class Command(NamedTuple):
    help: str
    required: tuple[str, ...] = ()


COMMANDS = {
    "train": Command(
        "evaluate on held-out units, then fit on all and save the model (the default)", ("config",)
    ),
    "predict": Command("give the state and hours left of one unit or a fleet", ("input",)),
    "monitor": Command("do the same for files as they arrive", ("input",)),
    "evaluate": Command("score a saved model on another data set", ("workdir", "config")),
    "inspect": Command("show a run's checkpoints, config and metrics", ("workdir",)),
    "check": Command("read and audit the data without training", ("config",)),
    "simulate": Command("write the simulated pump rig as files", ("output",)),
    "study": Command("sweep over config overrides and seeds", ("config",)),
}
# Messages always go to standard error, so the last two only spare a habit an error.
_LOGGING = (logging.VERBOSITY, logging.LOGTOSTDERR, logging.ALSOLOGTOSTDERR)


class _PathParser(flags.ArgumentParser):
    def parse(self, argument: str) -> Path:
        if not argument:  # As from an unset shell variable. It would mean the present folder.
            raise ValueError("the path is empty")
        if "://" in argument:
            raise ValueError("it is a URL, and only local paths are supported")
        return files.user_path(argument)

    def flag_type(self) -> str:
        return "path"


def common_flags() -> flags.FlagValues:
    """Return a new set of the flags that every command has. absl's global set can be parsed only once."""
    values = flags.FlagValues()
    flags.DEFINE_bool("help", False, "show the command's flags", values, short_name="h")
    flags.DEFINE_bool("helpshort", False, "the same", values)
    flags.DEFINE_bool("helpfull", False, "show every setting too", values)
    for holder in _LOGGING:
        values[holder.name] = flags.FLAGS[holder.name]
    return values


def own_flags(command: str) -> flags.FlagValues:
    """Return a new set of one command's flags."""
    values = flags.FlagValues()
    text = functools.partial(flags.DEFINE_string, default=None, flag_values=values)
    number = functools.partial(flags.DEFINE_integer, default=None, flag_values=values)
    switch = functools.partial(flags.DEFINE_bool, default=False, flag_values=values)
    path = functools.partial(flags.DEFINE, _PathParser(), default=None, flag_values=values)
    if command in ("train", "check", "study", "evaluate"):
        text("config", help="a config file, such as configs/pump.py")
    if command == "train":
        path("workdir", help="the run folder (default: named after the settings)")
    if command in ("train", "study"):
        together = "over several processes:"
        flags.DEFINE_enum(
            "scheduler", None, processes.SCHEDULERS, f"{together} gives the three below", values
        )
        text("coordinator", help=f"{together} the HOST:PORT where process 0 listens")
        number("processes", help=f"{together} how many there are")
        number("process_id", help=f"{together} this one's number, from 0")
    if command == "study":
        path("workdir", default="runs/studies", help="where its runs go (default: runs/studies)")
        text("base", help="another base config, such as configs/phm2012.py")
        text("seeds", help="other seeds, such as 0,1")
    if command in ("inspect", "evaluate"):
        path("workdir", help="the run folder")
    if command == "evaluate":
        path("output", help="a folder for the forecasts and metrics (default: in the run folder)")
    if command in ("predict", "monitor"):
        path("input", help="one unit's folder, or a folder of units")
        path("workdir", help="the run folder of a trained model (default: the built-in model)")
        path(
            "output", help="NAME.csv, for the forecasts; NAME.fleet.csv and NAME.html go beside it"
        )
    if command in ("predict", "monitor", "evaluate", "inspect"):
        flags.DEFINE_multi(
            _PathParser(), flags.ArgumentSerializer(), "plugin", [],
            "a file that registers the saved model's plug-in, such as its config; it is run", values,
        )  # fmt: skip
    if command == "monitor":
        flags.DEFINE_float("poll_s", 1.0, "seconds between looks (default: 1)", flag_values=values)
        text("on_change", help="a program to run when a unit's state or fault changes")
        switch("once", help="stop after the files that are there")
    if command in ("check", "inspect", "monitor"):
        switch("json", help="print JSON")
    if command == "simulate":
        path("output", help="a new or empty folder")
    return values
