"""Splits a value into words as a shell would if it stood in the script, while each word stays data."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from dagwright.shell.places import Place, Quoting, places_in
from dagwright.shell.programs import HOLE
from dagwright.shell.quoting import Glob, UnsafeValueError

_MOST_WORDS = 10_000
_QUOTED = r"""'(?P<single>[^']*)'|"(?P<double>[^"\\]*(?:\\.[^"\\]*)*)"|\\(?P<escaped>.)"""
_TOKEN = re.compile(rf"""(?P<blank>[ \t\n]+)|(?P<bare>[^ \t\n'"\\]+)|{_QUOTED}|(?P<unmatched>.)""", re.DOTALL)
_TOKEN_WITHOUT_QUOTES = re.compile(r"(?P<blank>[ \t\n]+)|(?P<bare>[^ \t\n]+)")
_ESCAPE_IN_QUOTES = re.compile(r'\\([\\"$`])')
# What may be an option or an interpreter's name, and so may give the next word a meaning.
_SIMPLE = re.compile(r"[\w./-]+", re.ASCII)
_ADVICE = "Put it in quotes to keep it one word. If it is meant to be code and you trust it, add `| safe`"


class Words(str):
    """A value that may become several words, or none. As text it is the value itself."""

    items: Sequence[str] | None = None
    """The words, if the value is a list of them."""

    def __str__(self) -> str:
        # Jinja calls str() on whatever it prints, which must not lose the class.
        return self

    def pieces(self) -> list[str | None]:
        """Its words, with None for the blanks around them."""
        pieces = pieces_of(self) if self.items is None else [each for item in self.items for each in (None, item)][1:]
        if len(pieces) > 2 * _MOST_WORDS:
            raise UnsafeValueError(f"a value has over {_MOST_WORDS:,} words. Put it in quotes, and split it there")
        return pieces


def has_matched_quotes(text: str) -> bool:
    return not any(token.lastgroup == "unmatched" for token in _TOKEN.finditer(text))


def pieces_of(text: str) -> list[str | None]:
    """Quotes and backslashes group words and are removed. If one lacks its partner, as in `it's`, they are all text."""
    tokens = _TOKEN if has_matched_quotes(text) else _TOKEN_WITHOUT_QUOTES
    return list(_joined((found.lastgroup, found[found.lastgroup or 0]) for found in tokens.finditer(text)))


def _joined(tokens: Iterable[tuple[str | None, str]]) -> Iterator[str | None]:
    word: list[str] = []
    is_bare = True
    for kind, text in (*tokens, ("end", "")):
        if kind not in ("blank", "end"):
            word.append(_ESCAPE_IN_QUOTES.sub(r"\1", text) if kind == "double" else text)
            is_bare &= kind == "bare"
            continue
        if word:
            whole = "".join(word)
            yield Glob(whole) if is_bare and re.search(r"[*?[]", whole) else whole
        if kind == "blank":
            yield None
        word, is_bare = [], True


class Command(NamedTuple):
    code: str
    """With a HOLE for each value."""
    values: Sequence[str]
    places: Sequence[Place]


def split_values(command: Command) -> Command:
    """Gives each word of an unquoted `Words` a place of its own. Raises if one would be a program or code there."""
    first, *texts = command.code.split(HOLE)
    if not any(isinstance(value, Words) for value in command.values) or len(texts) != len(command.places):
        return command
    code, values, origins = [first], [], []
    for value, place, following in zip(command.values, command.places, texts):
        for piece in _pieces_at(value, place):
            code.append(" " if piece is None else HOLE)
            if piece is not None:
                values.append(piece)
                origins.append(place)
        code.append(following)
    split = "".join(code)
    if split == command.code:
        return Command(split, values, command.places)
    places = places_in(split)
    for origin, place in zip(origins, places):
        if place.is_program and not origin.is_program:
            raise UnsafeValueError(f"once it is split into words, a value would choose the program. {_ADVICE}")
    _refuse_new_code(split, values, origins)
    return Command(split, values, places)


def _pieces_at(value: str, place: Place) -> Sequence[str | None]:
    if not isinstance(value, Words) or place.quoting is not Quoting.BARE or place.hazard or place.after:
        return [value]
    pieces = value.pieces()
    words = [piece for piece in pieces if piece is not None]
    if not place.splits:
        return ["".join(words) if len(words) == 1 else value]  # Joining makes a Glob plain text.
    if place.is_program and len(words) > 1:
        raise UnsafeValueError(f"a value that names the program cannot bring its arguments too. {_ADVICE}")
    return pieces


def _refuse_new_code(code: str, values: Sequence[str], origins: Sequence[Place]) -> None:
    """One word can make code of the next, as `-v` does for `test`, and `sh -c` for `xargs`."""
    first, *texts = code.split(HOLE)
    shown = [value if _SIMPLE.fullmatch(value) else HOLE for value in values]
    hidden = [origin for origin, text in zip(origins, shown) if text == HOLE]
    for origin, place in zip(hidden, places_in(first + "".join(map(str.__add__, shown, texts)))):
        if place.hazard and not origin.hazard:
            raise UnsafeValueError(f"once it is split into words, a value would be in {place.hazard}. {_ADVICE}")
