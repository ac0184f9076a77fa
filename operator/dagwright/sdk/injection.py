"""Guards against injection where a pod, and not the operator, writes a template's value into a command or a statement.

That happens for `@task.bash`, and for expressions that call the DAG's own functions. Such a value must be plain
words, unless its expression ends in `| safe`. This module is slow to import and seldom needed, so import it late.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Collection
from typing import NamedTuple

from dagwright.sdk.exceptions import FailTask, Refused
from dagwright.shell.places import places_in
from dagwright.shell.programs import HOLE
from dagwright.shell.quoting import UnsafeValueError, write_values
from dagwright.shell.words import Command, Words, split_values

_STRING = re.compile(r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\"""", re.DOTALL)
_INNERMOST_BRACKETS = re.compile(r"\s*[([{][^][(){}]*[])}]")
# Once each string and each pair of brackets has been replaced by `$`: one operand, any filters, and then `safe`.
_ENDS_IN_SAFE = re.compile(r"-?\s*(?!not\b)(\w+|\$)\$*(\s*[.|]\s*\w+\$*)*\s*\|\s*safe\$?")


class TemplateValue(NamedTuple):
    template: str
    """The `{{ expression }}` that gave the value."""
    text: str

    @property
    def is_marked_safe(self) -> bool:
        """Whether `| safe` covers the whole expression. In `a or b | safe` it covers only `b`.

        This does not use Jinja's parser, since the image of a `@task.bash` need not have Jinja.
        """
        return _ends_in_safe(self.template[2:-2].removeprefix("-").removesuffix("-").strip())


def _ends_in_safe(expression: str) -> bool:
    outline, replaced = _STRING.sub("$", expression), 1
    while replaced:
        outline, replaced = _INNERMOST_BRACKETS.subn("$", outline)
    if outline == "$" and expression.startswith("("):
        return _ends_in_safe(expression[1:-1].strip())
    return _ENDS_IN_SAFE.fullmatch(outline) is not None


def fill_command(command: str, markers: Collection[str], value_for: Callable[[str], TemplateValue]) -> str:
    """Replaces each marker in a shell command with its value, quoted to suit the place where it stands."""
    untrusted: list[TemplateValue] = []

    def replace(found: re.Match[str]) -> str:
        if (value := value_for(found[0])).is_marked_safe:
            return value.text
        untrusted.append(value)
        return HOLE

    code = re.sub("|".join(map(re.escape, markers)), replace, command) if markers else command
    places = places_in(code) if untrusted else []
    for value, place in zip(untrusted, places):
        if place.is_program or not all(map(_is_word, value.text.split(" "))):
            raise _unsafe(value, "would choose the program" if place.is_program else "could be read as code", "env")
    try:
        return write_values(*split_values(Command(code, [Words(value.text) for value in untrusted], places)), None)
    except UnsafeValueError as error:
        raise Refused("UnsafeValue", str(error)) from None


def checked_for_sql(value: TemplateValue) -> str:
    """The value's text, if it may be written into a statement. Otherwise the task fails."""
    text = value.text
    # These would add a column, compare, name a variable or start a comment.
    has_syntax = any(part in text for part in (",", "=", "@", "--")) or text != text.strip("-")
    if (has_syntax or not _is_word(text)) and not value.is_marked_safe:
        raise _unsafe(value, "could be read as code", "parameters")
    return text


def _is_word(text: str) -> bool:
    """Whether a shell reads the text as one word, with or without quotes around it."""
    return all(letter.isalnum() or letter in "_.:+@/=,-" for letter in text)


def _unsafe(value: TemplateValue, danger: str, safe_field: str) -> FailTask:
    return FailTask(
        f"the value of {value.template} {danger}. Pass it through `{safe_field}`. "
        "If it is meant to be code and you trust it, add `| safe`"
    )
