"""Writes values into code so that they stay data, or refuses them.

A plain date, number or identifier is written into the code itself. In a shell any other value goes into an environment
variable, and the code gets a reference to it that fits the quoting there. Where no variable can be set, as for a
command that a Python task runs, a checked word is written in quotes.
"""

from __future__ import annotations

import re
from collections.abc import Sequence

from dagwright.shell.places import ARITHMETIC, Place, Quoting
from dagwright.shell.programs import HOLE

SQL_TEXT = "SQL text"

_NUMBER = r"-?\d+(\.\d+)?([eE][-+]?\d+)?"
_TIME = r"\d\d:\d\d(:\d\d(\.\d+)?)?(Z|[-+]\d\d:?\d\d)?"
# A run's id may be a word and a time. `--` is left out, since it starts a comment in SQL.
_PLAIN = re.compile(
    rf"{_NUMBER}|(\w+__)?\d{{4}}-\d\d-\d\d([T ]{_TIME})?|{_TIME}|\d{{8}}T[\d.]+\+\d{{4}}|\d+/\d+/\d+"
    r"|\w+(?:[.-]\w+)*|",
    re.ASCII,
)
_NUMBERS = re.compile(rf"{_NUMBER}(, ?{_NUMBER})+", re.ASCII)
# In arithmetic a name would be looked up and evaluated in turn.
_DIGITS = re.compile(r"-?\d+([.-]\d+)*", re.ASCII)
_JOINS_BEFORE = re.compile(r"(\$\w+|~)\Z", re.ASCII)
_REFERENCES = {Quoting.BARE: '"${%s}"', Quoting.DOUBLE: "${%s}", Quoting.SINGLE: "'\"${%s}\"'"}


class UnsafeValueError(Exception):
    """A value cannot be written into the code safely. The message says how to pass it instead."""


class Glob(str):
    """An unquoted word of a value that the shell is to match against the names of files."""


def is_plain(value: str) -> bool:
    """Whether it is a date, a number or an identifier."""
    return bool(_PLAIN.fullmatch(value))


def write_values(code: str, values: Sequence[str], places: Sequence[Place], variables: dict[str, str] | None) -> str:
    """Replaces each HOLE with its value or a reference to it. Adds new references to `variables`, as value to name.

    If `variables` is None, no variable can be set. The caller must then have checked that each value is one word.
    """
    written, *texts = code.split(HOLE)
    if not len(values) == len(places) == len(texts):
        raise UnsafeValueError("the code contains a NUL character")
    pieces = [written]
    for value, place, following in zip(values, places, texts):
        before = next((piece for piece in reversed(pieces[-8:]) if piece), "")
        if place.hazard:
            require_plain(value, place, before)
        if place.after == "$" and place.quoting is not Quoting.NONE:
            pieces[-1] = pieces[-1][:-1] + r"\$"
        elif place.after == "\\":
            # Without quotes it escaped the value, which now needs none. In quotes it stood for itself.
            pieces[-1] = pieces[-1] + "\\" if place.quoting is Quoting.DOUBLE else pieces[-1][:-1]
        if place.quoting is Quoting.NONE or _can_stand_alone(value, place, before, following):
            pieces.append(value)
        elif variables is None:
            pieces.append(_quoted_word(value, place, before))
        else:
            reference = "${%s}" if isinstance(value, Glob) else _REFERENCES[place.quoting]
            pieces.append(reference % variables.setdefault(value, f"DAG_VALUE_{len(variables) + 1}"))
        pieces.append(following)
    return "".join(pieces)


def _quoted_word(value: str, place: Place, before: str) -> str:
    """Quotes a value that has no special characters. `${0:+}` is empty, and separates it from what precedes it."""
    if place.quoting is Quoting.BARE:
        return f'"{value}"' if value or place.needs_reference or place.is_program else ""
    could_join = place.terminator is not None or _JOINS_BEFORE.search(before[-300:])
    return "${0:+}" + value if could_join and place.quoting is Quoting.DOUBLE else value


def _can_stand_alone(value: str, place: Place, before: str, following: str) -> bool:
    """Whether the value can be written unquoted, which keeps a script readable and lets `{1..N}` work."""
    if not value or " " in value or not is_plain(value):
        return False
    if place.needs_reference or place.is_program or place.terminator is not None:
        return False
    # It would become a file descriptor, a variable's or a function's name, or the rest of one.
    starts_syntax = place.quoting is Quoting.BARE and following.startswith(("<", ">", "=", "+=", "(", "["))
    return not starts_syntax and not _JOINS_BEFORE.search(before[-300:])


def require_plain(value: str, place: Place, before: str = "") -> None:
    """Raises unless the value is harmless as code: a number in arithmetic, or else also a date or an identifier."""
    if place.hazard == ARITHMETIC:
        if _DIGITS.fullmatch(value):
            return
        fits, advice = "a number", "Convert it with `| int`"
    else:
        starts_comment = value.startswith("-") and before.endswith("-")
        ends_document = place.quoting is Quoting.NONE and place.terminator is not None and value in place.terminator
        is_harmless = is_plain(value) or (place.hazard == SQL_TEXT and _NUMBERS.fullmatch(value))
        if is_harmless and not starts_comment and not ends_document:
            return
        fits = "a plain date, number or identifier"
        if place.hazard == SQL_TEXT:
            advice = "Put it in `parameters`, and write :name in the statement"
        elif place.hazard == "a quoted here-document":
            advice = "Leave the quotes off the end marker, or pass the value through `env`"
        else:
            advice = "Pass it through `env` or as an argument, and read it from there"
    # The value is not shown: it may be an XCom, and the message goes into the DagRun's status.
    raise UnsafeValueError(
        f"a value in {place.hazard} could run as code, and only {fits} is allowed there. {advice}. "
        "If it is meant to be code and you trust it, add `| safe`"
    )
