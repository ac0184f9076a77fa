"""The values that only the pod can write into a command. Each is judged by its place in the command that will run."""

from __future__ import annotations

import re
from collections.abc import Callable, Collection
from typing import NamedTuple

from dagwright.sdk.exceptions import FailTask
from dagwright.sdk.fields import is_word
from dagwright.sdk.shell.places import places_in
from dagwright.sdk.shell.programs import HOLE
from dagwright.sdk.shell.quoting import write_values


class Word(NamedTuple):
    template: str
    value: str
    is_safe: bool


def with_words(command: str, markers: Collection[str], word_for: Callable[[str], Word]) -> str:
    held: list[Word] = []

    def hold(found: re.Match[str]) -> str:
        if (word := word_for(found[0])).is_safe:
            return word.value
        held.append(word)
        return HOLE

    code = re.sub("|".join(map(re.escape, markers)), hold, command) if markers else command
    places = places_in(code) if held else []
    for word, place in zip(held, places):
        if place.is_program or not is_word(word.value):
            fault = "would choose the program" if place.is_program else "could be read as code"
            raise FailTask(
                f"the value of {word.template} {fault}. Pass it through `env`. "
                "If it is meant to be code and you trust it, add `| safe`"
            )
    return write_values(code, [word.value for word in held], places, None)
