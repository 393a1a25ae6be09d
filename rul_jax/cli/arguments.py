"""Parsing a command line with absl and ml_collections' config flags."""

import difflib
import itertools
import re
from collections.abc import Sequence
from typing import NamedTuple

from absl import flags
from ml_collections import ConfigDict, config_flags

from rul_jax.cli import definitions
from rul_jax.config import apply_overrides, default_config, flatten
from rul_jax.errors import InputError, unknown_name

_OVERRIDE = re.compile(r"--?(?:no)?config\.([^=]*)")
_TRUTHS = ("true", "false", "1", "0")


class Arguments(NamedTuple):
    """A parsed command line. `rest` holds the words that are not the command's own flags."""

    command: str
    flags: flags.FlagValues
    rest: list[str]

    @property
    def program(self) -> str:
        return "rul-jax" if self.command == "train" else f"rul-jax {self.command}"

    @property
    def wants_help(self) -> bool:
        return self.flags.help or self.flags.helpshort or self.flags.helpfull

    def overrides(self) -> dict[str, str]:
        """Return each `--config.a.b` as text. Ask after loading a config, which may add settings."""
        defaults = default_config()
        fields = flatten(defaults.to_dict())
        for match in filter(None, map(_OVERRIDE.match, self.rest)):  # For its clearer refusals.
            apply_overrides(defaults, {match[1]: match.string.partition("=")[2] or "1"})
        # Values stay text, for `apply_overrides`: config flags read the tuple `1_1` as 11, and
        # join a repeated one where the last should win.
        as_text = ConfigDict(defaults.to_dict(), type_safe=False)
        as_text.update_from_flattened_dict(
            {name: "" for name, value in fields.items() if not isinstance(value, bool)}
        )
        values = flags.FlagValues()
        config_flags.DEFINE_config_dict("config", as_text, flag_values=values, sys_argv=self.rest)
        if extra := _parse_into(values, self.rest, self.program):
            raise _unrecognized(extra[0], self)
        return {
            name: str(value)
            for name, value in config_flags.get_override_values(values["config"]).items()
        }


def parse(argv: Sequence[str]) -> Arguments:
    words = _expand(argv)
    command = words.pop(0) if words and not words[0].startswith("-") else "train"
    if command not in definitions.COMMANDS:
        raise unknown_name("command", command, definitions.COMMANDS)
    values = definitions.common_flags()
    values.append_flag_values(definitions.own_flags(command))
    given = Arguments(command, values, [])
    given = given._replace(rest=_parse_into(values, _joined(words), given.program))
    if given.wants_help:
        return given
    for word in given.rest:
        if command == "inspect" or not _OVERRIDE.match(word):
            raise _unrecognized(word, given)
    required = definitions.COMMANDS[command].required
    if missing := [f"--{name}" for name in required if values[name].value is None]:
        raise InputError(
            f"These flags are required: {', '.join(missing)}. See {given.program} --help."
        )
    return given


def _expand(argv: Sequence[str]) -> list[str]:
    """Put the lines of each `--flagfile` in its place."""
    try:
        words = flags.FlagValues().read_flags_from_files(argv)
    except flags.Error as error:
        raise InputError(f"{str(error).removeprefix('ERROR:: ')}.") from None
    except UnicodeDecodeError:
        raise InputError("A --flagfile must be plain text, saved as UTF-8.") from None
    expanded = []
    for word in words:
        line = word if word in argv else word.removeprefix("\ufeff")  # As Notepad saves it.
        if word in argv or not line.startswith("#"):
            expanded.append(re.sub(r"^(--[\w.]+)\s+(?:=\s*)?", r"\1=", line))
    return expanded


def _joined(words: Sequence[str]) -> list[str]:
    """Join `--config.a.b VALUE` into one word, since its flag is defined only later."""
    fields = flatten(default_config().to_dict())
    joined: list[str] = []
    is_taken = False
    for word, following in itertools.pairwise([*words, "--"]):
        match = _OVERRIDE.fullmatch(word)
        if is_taken or not match:
            joined += [word] * (not is_taken)
            is_taken = False
            continue
        is_switch = isinstance(fields.get(match[1]), bool)
        is_taken = following.lower() in _TRUTHS if is_switch else not following.startswith("--")
        if not (is_taken or is_switch) and match[1] in fields:
            raise InputError(f"{word} needs a value, as in --config.{match[1]}=VALUE.")
        joined.append(f"{word}={following}" if is_taken else word)
    return joined


def _parse_into(values: flags.FlagValues, words: Sequence[str], program: str) -> list[str]:
    """Set the flags that are known, and return the other words."""
    try:
        return values([program, *words], known_only=True)[1:]
    except (flags.Error, ValueError) as error:
        raise InputError(f"{str(error).rstrip('.')}. See {program} --help.") from None


def _unrecognized(word: str, given: Arguments) -> InputError:
    name = word.lstrip("-").partition("=")[0]
    hint = f"See {given.program} --help."
    if given.command != "inspect" and name in flatten(default_config().to_dict()):
        hint = f"A setting is changed with --config.{name}=VALUE."
    elif word.startswith("-"):
        close = difflib.get_close_matches(name, list(given.flags), n=1)
        hint = f"Did you mean --{close[0]}?" if close else hint
    return InputError(f"The argument {word} is unrecognized. {hint}")
