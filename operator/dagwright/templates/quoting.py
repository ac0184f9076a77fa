"""Joins a rendered template's code and values, by the rules of the language that reads it."""

from collections.abc import Sequence
from itertools import groupby

from dagwright.resources.modes import Mode
from dagwright.shell.places import Place, Quoting, places_in
from dagwright.shell.programs import HOLE, SHELL, language_of
from dagwright.shell.quoting import SQL_TEXT, require_plain, write_values
from dagwright.shell.words import Command, Words, split_values
from dagwright.templates.syntax import Code
from dagwright.templates.urls import join_url


def skeleton(parts: Sequence[str]) -> str:
    """The author's code, with a HOLE for each value."""
    return "".join(part if isinstance(part, Code) else HOLE for part in parts)


def shell_places(code: str, mode: Mode) -> list[Place] | None:
    """The place of each value in a `skeleton`, or None if no shell reads it."""
    return places_in(code) if mode.is_shell and (mode is not Mode.SCRIPT or language_of(code) == SHELL) else None


def assemble(parts: Sequence[str], mode: Mode, variables: dict[str, str]) -> str:
    """Joins code and values. Adds to `variables`, value to name, what the code needs in its environment."""
    values = [part for part in parts if not isinstance(part, Code)]
    if not values:
        return "".join(parts)
    if mode in (Mode.URL, Mode.URL_PATH):
        return join_url(parts, has_host=mode is Mode.URL)
    if mode is Mode.EXPANDED:
        return _without_expansion(parts)
    code = skeleton(parts)
    places = shell_places(code, mode)
    if places is None:
        hazard = language_of(code) if mode is Mode.SCRIPT else SQL_TEXT if mode is Mode.SQL else "code"
        places = [Place(Quoting.NONE, hazard)] * len(values)
        return write_values(code, values, places, variables)
    command = split_values(Command(code, values, places))
    for value in command.values if mode is Mode.BASH else ():
        require_plain(value, Place(Quoting.NONE, "code"))
    return write_values(*command, None if mode is Mode.BASH else variables)


def arguments(parts: Sequence[str], mode: Mode) -> str | list[str]:
    """One word of a command line, or a list of them if a value is to be split."""
    words: list[list[str]] = [[]]
    for part in parts:
        for piece in part.pieces() if isinstance(part, Words) else [part]:
            if piece is None:
                words.append([])
            elif piece or not isinstance(piece, Code):
                words[-1].append(piece)
    join = _without_expansion if mode is Mode.EXPANDED_WORDS else "".join
    if any(isinstance(part, Words) for part in parts):
        return [str.__str__(join(word)) for word in words if word]
    return str.__str__(join(words[0]))


def _without_expansion(parts: Sequence[str]) -> str:
    """Kubernetes reads `$$` as `$`, so no value can name a variable. The author's own `$(NAME)` still does."""
    pieces: list[str] = []
    for is_code, group in groupby(parts, lambda part: isinstance(part, Code)):
        text = "".join(group)
        if not is_code:
            before = pieces[-1] if pieces else ""
            has_open_dollar = (len(before) - len(before.rstrip("$"))) % 2
            text = "$" * has_open_dollar + text.replace("$", "$$")
        pieces.append(text)
    return "".join(pieces)
