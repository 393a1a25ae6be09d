"""The command line: arguments in, an exit status out."""

import sys
from collections.abc import Sequence

from rul_jax.cli import arguments, commands, terminal, usage
from rul_jax.system import interrupts


def main(argv: Sequence[str] | None = None) -> int:
    """Return 0 when done, 2 for a fault in the user's input, and 1 for any other."""
    terminal.set_up()
    try:
        interrupts.install()
        given = arguments.parse(sys.argv[1:] if argv is None else argv)
        if given.wants_help:
            terminal.say(usage.describe(given))
        else:
            commands.run(given)
    except (Exception, KeyboardInterrupt) as error:
        if not (explained := terminal.explain(error)):
            raise
        terminal.tell(explained[1])
        return explained[0]
    return 0
