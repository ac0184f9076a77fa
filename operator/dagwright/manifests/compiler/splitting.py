"""Marks the values that Airflow would split into words. It pastes them into a command, where Dagwright passes data."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from jinja2 import TemplateSyntaxError, nodes

from dagwright.sdk.declaring import DeclarationError
from dagwright.shell.places import Quoting, places_in
from dagwright.shell.programs import HOLE
from dagwright.shell.words import has_matched_quotes, pieces_of
from dagwright.templates.syntax import ENVIRONMENT

_START = re.compile(
    r"\{%[-+]?\s*raw\s*-?%\}(?P<raw>.*?)\{%[-+]?\s*endraw\s*-?%\}|\{%.*?%\}|(?<!\$)\{#.*?#\}|(?P<value>\{\{)", re.DOTALL
)
_ALWAYS_ONE_WORD = re.compile(
    r"(ds|ts)(_nodash\w*)?|run_id|dag\.dag_id|task\.task_id|ti\.(try_number|map_index)|macros\.ds_add\([^()]*\)"
)
_IS_SAFE = re.compile(r"\|\s*safe\s*-?\}\}")
_ONE_WORD_FILTERS = ("ds", "ds_nodash", "ts", "ts_nodash", "int", "length", "words", "spread")
_BINDS_TIGHTLY = nodes.Name | nodes.Getattr | nodes.Getitem | nodes.Call | nodes.Filter | nodes.Const


class _Part(NamedTuple):
    source: str
    output: str
    """What it writes, with a HOLE for a value."""
    if_split: str


def in_script(template: str) -> str:
    """Adds `| words` to each value that no quotes enclose."""
    parts = list(_parts(template))
    places = iter(places_in("".join(part.output for part in parts)))
    written = []
    for part in parts:
        place = next(places) if part.output == HOLE else None
        is_bare = place and place.quoting is Quoting.BARE and not place.hazard
        written.append(part.if_split if is_bare and not _IS_SAFE.search(part.source) else part.source)
    return "".join(written)


def as_arguments(template: str) -> list[str]:
    """Splits a command line as Docker's client does once it is rendered."""
    parts = list(_parts(template))
    first_block = next((at for at, part in enumerate(parts) if part.output not in (HOLE, part.source)), None)
    line, values = "", []
    for part in parts[:first_block]:
        if part.output == HOLE:
            values.append(part.if_split if has_matched_quotes(line) else part.source)
        line += part.output
    if first_block is None:
        return _words(line, values)
    # A block may write any number of words, so all from the word in which it starts is split when it is rendered.
    ends = (found.end() for found in re.finditer(r"\s", line) if has_matched_quotes(line[: found.end()]))
    cut = max(ends, default=0)
    sources = iter([part.source for part in parts if part.output == HOLE][line[:cut].count(HOLE) :])
    rest = re.sub(HOLE, lambda _: next(sources), line[cut:]) + "".join(part.source for part in parts[first_block:])
    return [*_words(line[:cut], values), f"{{% filter words %}}{rest}{{% endfilter %}}"]


def _words(line: str, values: list[str]) -> list[str]:
    if not has_matched_quotes(line):
        raise DeclarationError("the command has a quote that is never closed. Give it as a list of words")
    following = iter(values)
    return [str(re.sub(HOLE, lambda _: next(following), word)) for word in pieces_of(line) if word is not None]


def _parts(template: str) -> Iterator[_Part]:
    at = 0
    while found := _START.search(template, at):
        yield _text(template[at : found.start()])
        part = _value(template, found.start()) if found["value"] else _Part(found[0], found["raw"] or "", found[0])
        yield part
        at = found.start() + len(part.source)
    yield _text(template[at:])


def _text(text: str) -> _Part:
    if HOLE in text:
        raise DeclarationError("the command has a NUL character, which no process can be given")
    return _Part(text, text, text)


def _value(template: str, start: int) -> _Part:
    """The `{{ expression }}` that starts here. One with an error stays as it is, and validation reports it."""
    for end in re.compile(r"(?=\}\})").finditer(template, start + 2):
        source = template[start : end.start() + 2]
        try:
            [expression] = next(ENVIRONMENT.parse(source).find_all(nodes.Output)).nodes
        except (TemplateSyntaxError, ValueError):
            continue
        found = re.fullmatch(r"(\{\{[-+]?\s*)(.*?)(\s*-?\}\})", source, re.DOTALL)
        assert found
        if _ALWAYS_ONE_WORD.fullmatch(found[2]) or _needs_no_split(expression):
            return _Part(source, HOLE, source)
        operand = found[2] if isinstance(expression, _BINDS_TIGHTLY) else f"({found[2]})"
        return _Part(source, HOLE, f"{found[1]}{operand} | words{found[3]}")
    return _text("{{")


def _needs_no_split(expression: nodes.Node) -> bool:
    return isinstance(expression, nodes.Filter) and expression.name in _ONE_WORD_FILTERS
