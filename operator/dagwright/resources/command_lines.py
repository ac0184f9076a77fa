"""What each word of a container's command line is used as, so that a value in it stays data."""

import re
from collections.abc import Sequence

from dagwright.resources.modes import Mode
from dagwright.shell.programs import HOLE, Roles, roles_of

_EXPRESSION = re.compile(r"\{\{.*?(\}\}|\Z)", re.DOTALL)


def modes_of_words(command: Sequence[str], args: Sequence[str]) -> list[Mode]:
    """For the words of `command`, and then for those of `args`. There must be at least one."""
    roles, _ = roles_in(command, args, ())

    def mode_at(at: int) -> Mode:
        if at in roles.code:
            return Mode.SHELL if at == roles.shell else Mode.CODE
        return Mode.PROGRAM if at in roles.programs else Mode.ARGUMENT

    return [mode_at(at) for at in range(len(command) + len(args))]


def roles_in(command: Sequence[str], args: Sequence[str], rendered: Sequence[str]) -> tuple[Roles, Roles]:
    """The roles of the words as they are written, and of those that they were rendered to."""
    line = [_EXPRESSION.sub(HOLE, word) for word in (*command, *args)]
    # Without a command, the arguments go to an unknown entrypoint, unless they start with a program themselves.
    entrypoint = [HOLE] if not command and (line[0].startswith("-") or HOLE in line[0]) else []

    def roles_after_entrypoint(words: Sequence[str]) -> Roles:
        roles, by = roles_of([*entrypoint, *words]), len(entrypoint)
        code = {at - by: language for at, language in roles.code.items()}
        return Roles(0, {at - by for at in roles.programs}, code, None if roles.shell is None else roles.shell - by)

    return roles_after_entrypoint(line), roles_after_entrypoint(rendered)
