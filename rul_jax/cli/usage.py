"""What --help and --helpfull print."""

import textwrap

from rul_jax.cli import definitions
from rul_jax.cli.arguments import Arguments
from rul_jax.config import SETTINGS, Setting, flatten, load_config

_EVERYWHERE = {
    "--config.a.b=VALUE": "change a setting; --helpfull lists them",
    "--flagfile=FILE": "read flags from a file, one to a line",
    "--verbosity=N": "-1 for warnings only, 0 for progress (the default), 1 for everything",
}


def describe(given: Arguments) -> str:
    command, own = definitions.COMMANDS[given.command], definitions.own_flags(given.command)
    spelled = {name: f"--[no]{name}" if own[name].boolean else f"--{name}=..." for name in own}
    needed = "".join(f" {spelled[name]}" for name in command.required)
    blocks = [
        f"usage: {given.program}{needed} [flags]",
        command.help,
        _table("flags", {spelled[name]: own[name].help or "" for name in own} | _EVERYWHERE),
        _table("commands", {name: entry.help for name, entry in definitions.COMMANDS.items()}),
    ]
    if given.flags.helpfull:
        if "config" in own and given.flags.config:
            load_config(given.flags.config)  # It may add settings.
        lines = [_setting(name, setting) for name, setting in flatten(SETTINGS).items()]
        blocks.append("settings, with their defaults:\n" + "\n".join(lines))
    return "\n\n".join(blocks)


def _table(title: str, rows: dict[str, str]) -> str:
    width = max(map(len, rows))
    return "\n".join([f"{title}:", *(f"  {name:{width}}  {text}" for name, text in rows.items())])


def _setting(name: str, setting: Setting) -> str:
    default = setting.default
    shown = ",".join(map(str, default)) if isinstance(default, tuple) else default
    sentences = [setting.help, _limits(setting), "A saved model accepts it." * setting.adjustable]
    text = " ".join(filter(None, sentences))
    return f"  --config.{name}={shown}\n" + textwrap.indent(textwrap.fill(text, 94), " " * 6)


def _limits(setting: Setting) -> str:
    if setting.choices:
        return f"One of: {', '.join(map(str, setting.choices))}."
    if isinstance(setting.default, str | bool):
        return ""
    if setting.least == Setting._field_defaults["least"]:
        return f"Above 0 and at most {setting.most:,}."
    return f"From {setting.least} to {setting.most:,}."
