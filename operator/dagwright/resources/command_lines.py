"""What each word of a container's command line is used as, so that a value in it stays data."""

import re
from collections.abc import Sequence

from dagwright.resources.modes import Mode
from dagwright.shell.programs import HOLE, roles_of

_EXPRESSION = re.compile(r"\{\{.*?(\}\}|\Z)", re.DOTALL)


def modes_of_words(command: Sequence[str], args: Sequence[str]) -> list[Mode]:
    """For the words of `command`, and then for those of `args`. There must be at least one."""
    line = [_EXPRESSION.sub(HOLE, word) for word in (*command, *args)]
    # Without a command, the arguments go to an unknown entrypoint, unless they start with a program themselves.
    offset = int(not command and (line[0].startswith("-") or HOLE in line[0]))
    roles = roles_of([HOLE] * offset + line)

    def mode_at(at: int) -> Mode:
        if at in roles.code:
            return Mode.SHELL if at == roles.shell else Mode.CODE
        return Mode.PROGRAM if at in roles.programs else Mode.ARGUMENT

    return [mode_at(at) for at in range(offset, offset + len(line))]
