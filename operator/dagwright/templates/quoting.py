"""Writes values into code so that they stay data, or refuses them.

Only a plain date, number or identifier is ever written into the code itself. In a shell any other value goes into an
environment variable, and the code gets the reference that fits the quoting around it.
"""

import re
from collections.abc import Sequence

from dagwright.core.failures import TaskError
from dagwright.templates.modes import Mode
from dagwright.templates.programs import HOLE, SHELL, language_of
from dagwright.templates.shell import ARITHMETIC, Place, Quoting, places_in
from dagwright.templates.syntax import Code

_NUMBER = r"-?\d+(\.\d+)?([eE][-+]?\d+)?"
_TIME = r"\d\d:\d\d(:\d\d(\.\d+)?)?(Z|[-+]\d\d:?\d\d)?"
# A run's id may be a word and a time. `--` is left out, since it starts a comment in SQL.
_PLAIN = re.compile(
    rf"{_NUMBER}|(\w+__)?\d{{4}}-\d\d-\d\d([T ]{_TIME})?|{_TIME}|\d{{8}}T[\d.]+\+\d{{4}}|\d+/\d+/\d+"
    r"|\w++([.-]\w++)*+|",
    re.ASCII,
)
# In arithmetic a name would be looked up and evaluated in turn.
_DIGITS = re.compile(r"-?\d+([.-]\d+)*", re.ASCII)
_JOINS_BEFORE = re.compile(r"(\$\w+|~)\Z", re.ASCII)
_REFERENCES = {Quoting.BARE: '"${%s}"', Quoting.DOUBLE: "${%s}", Quoting.SINGLE: "'\"${%s}\"'"}


def skeleton(parts: Sequence[str]) -> str:
    """The author's code, with a HOLE for each value."""
    return "".join(part if isinstance(part, Code) else HOLE for part in parts)


def shell_places(code: str, mode: Mode) -> list[Place] | None:
    """Where the values of a skeleton stand, or None if no shell reads it."""
    return places_in(code) if mode.is_shell and (mode is not Mode.SCRIPT or language_of(code) == SHELL) else None


def assemble(parts: Sequence[str], mode: Mode, variables: dict[str, str]) -> str:
    """Joins code and values. Adds to `variables`, value to name, what the code needs in its environment."""
    values = [part for part in parts if not isinstance(part, Code)]
    if not values:
        return "".join(parts)
    code = skeleton(parts)
    places = shell_places(code, mode)
    if places is None:
        hazard = language_of(code) if mode is Mode.SCRIPT else "SQL text" if mode is Mode.SQL else "code"
        places = [Place(Quoting.NONE, hazard)] * len(values)
    elif mode is Mode.BASH:
        places = [Place(Quoting.NONE, place.hazard or "code", terminator=place.terminator) for place in places]
    written, *texts = code.split(HOLE)
    pieces = [written]
    for value, place, following in zip(values, places, texts, strict=True):
        before = next((piece for piece in reversed(pieces[-8:]) if piece), "")
        if place.hazard:
            _require_plain(value, place, before, mode)
        if place.after == "$" and place.quoting is not Quoting.NONE:
            pieces[-1] = pieces[-1][:-1] + r"\$"
        elif place.after == "\\":
            # Without quotes it escaped the value, which now needs none. In quotes it stood for itself.
            pieces[-1] = pieces[-1] + "\\" if place.quoting is Quoting.DOUBLE else pieces[-1][:-1]
        if place.quoting is Quoting.NONE or _can_stand_alone(value, place, before, following):
            pieces.append(value)
        else:
            pieces.append(_REFERENCES[place.quoting] % variables.setdefault(value, f"DAG_VALUE_{len(variables) + 1}"))
        pieces.append(following)
    return "".join(pieces)


def _can_stand_alone(value: str, place: Place, before: str, following: str) -> bool:
    """Plain words are written out, which keeps a script readable and lets `{1..N}` work."""
    if not value or " " in value or not _PLAIN.fullmatch(value):
        return False
    if place.needs_reference or place.is_program or place.terminator is not None:
        return False
    # It would become a file descriptor, a variable's or a function's name, or the rest of one.
    starts_syntax = place.quoting is Quoting.BARE and following.startswith(("<", ">", "=", "+=", "(", "["))
    return not starts_syntax and not _JOINS_BEFORE.search(before[-300:])


def _require_plain(value: str, place: Place, before: str, mode: Mode) -> None:
    if place.hazard == ARITHMETIC:
        if _DIGITS.fullmatch(value):
            return
        fits, way_out = "a number", "Convert it with `| int`"
    else:
        starts_comment = value.startswith("-") and before.endswith("-")
        ends_document = place.quoting is Quoting.NONE and place.terminator is not None and value in place.terminator
        if _PLAIN.fullmatch(value) and not starts_comment and not ends_document:
            return
        fits = "a plain date, number or identifier"
        if mode is Mode.SQL:
            way_out = "Put it in `parameters`, and write :name in the statement"
        elif place.hazard == "a quoted here-document":
            way_out = "Leave the quotes off the end marker, or pass the value through `env`"
        else:
            way_out = "Pass it through `env` or as an argument, and read it from there"
    # The value is not shown: it may be an XCom, and the message goes into the DagRun's status.
    raise TaskError(
        "UnsafeValue",
        f"a value in {place.hazard} could run as code, and only {fits} is allowed there. {way_out}. "
        "If it is meant to be code and you trust it, add `| safe`",
    )
