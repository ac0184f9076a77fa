"""Reads YAML and JSON into plain data, with the meaning that kubectl gives it, and remembers where each value stood.

Time and memory are proportional to the text: nesting, and what aliases expand to, are refused past a limit before
anything is copied.
"""

import base64
import json
import math
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import yaml

from dagwright.manifests.scalars import Scalar, resolve, spell
from dagwright.resources.problems import FieldPath
from dagwright.resources.settings import MIB

_DEEPEST = 100
# The API server takes no larger request.
_MOST_ALIASED = 3 * MIB
_TAG = "tag:yaml.org,2002:"
_JSON_STRING = re.compile(r'"(?:[^"\\]|\\.)*+"')
_TEMPLATE_HINT = 'A value that starts with {{ needs quotes: "{{ ds }}"'
# The usual causes of a syntax error, by what stands on its line or the one before.
_NO_BREAK_SPACE = r"(^ *|[-:])\xa0"
_NO_BREAK_HINT = "There is a no-break space here, as copying from a web page leaves. Type a plain one"
_HINTS = (
    (r"^ *\t", "Indent with spaces, not tabs"),
    (_NO_BREAK_SPACE, _NO_BREAK_HINT),
    (r"^```", "Remove the ``` lines around the manifest"),
    (r"^ *(//|/\*)", "JSON has no comments, and those of YAML start with #"),
    (r"[-:,\[] *\{[{%]", _TEMPLATE_HINT),
    (r"\bcron: *[@*]", "Put the cron line in quotes"),
)


class DocumentError(Exception):
    def __init__(self, line: int, message: str) -> None:
        super().__init__(message)
        self.line = line


@dataclass(frozen=True, slots=True)
class Respelling:
    """A key or value that does not read as it was written, such as `no` or `3.10`."""

    path: FieldPath
    written: str
    read: str
    is_key: bool


@dataclass(slots=True)
class _Node:
    value: Any
    line: int
    size: int
    """Roughly its length as JSON."""
    height: int = 0
    children: dict[str | int, tuple[int, "_Node"]] = field(default_factory=dict)
    """Each child, with the line of its key."""


@dataclass(frozen=True)
class Document:
    _root: _Node
    respellings: list[Respelling]
    repeated_keys: list[tuple[int, FieldPath]]
    """The keys that are set twice, each with its line. As in kubectl, the last value wins."""

    @property
    def data(self) -> Any:
        return self._root.value

    def line_of(self, path: FieldPath) -> int:
        """The line of the field, or of the nearest one above it that exists."""
        line, node = self._root.line, self._root
        for step in path:
            if step not in node.children:
                break
            line, node = node.children[step]
        return line


def read_documents(content: bytes) -> Iterator[Document]:
    """Leaves out empty documents. Raises DocumentError on reaching one that cannot be read."""
    try:
        text = content.decode(json.detect_encoding(content))
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise DocumentError(line, "this is not UTF-8 text. Save the file as UTF-8") from None
    for part in _json_as_yaml(text) or [text]:
        try:
            events = yaml.parse(part, yaml.CSafeLoader)
            for event in events:
                if isinstance(event, yaml.DocumentStartEvent):
                    document = _Reader(events).document()
                    if document.data is not None:
                        yield document
        except yaml.MarkedYAMLError as error:
            raise _syntax_error(error, part) from None
        except yaml.reader.ReaderError as error:
            line = part.encode().count(b"\n", 0, error.position) + 1
            raise DocumentError(line, f"not valid YAML: {error.reason}") from None


def no_break_space(content: bytes) -> DocumentError | None:
    """An error for the first no-break space in the indentation, if any. It can change what valid YAML means."""
    text = content.decode(json.detect_encoding(content))
    found = re.search(_NO_BREAK_SPACE, text, re.MULTILINE)
    return DocumentError(text.count("\n", 0, found.end()) + 1, _NO_BREAK_HINT) if found else None


def _json_as_yaml(text: str) -> list[str]:
    """Splits a stream of JSON objects into YAML documents with the same line numbers. Empty if it is not JSON."""

    def respell(string: re.Match[str]) -> str:
        return '"' + str(json.loads(string[0])).encode("unicode_escape").decode().replace('"', r"\"") + '"'

    parts, end = [], 0
    while opening := re.compile(r"\s*\{").match(text, end):
        start = opening.end() - 1
        try:
            end = json.JSONDecoder().raw_decode(text, start)[1]
        except (ValueError, RecursionError):
            return []
        parts.append("\n" * text.count("\n", 0, start) + _JSON_STRING.sub(respell, text[start:end]))
    return [] if text[end:].strip() else parts


def _syntax_error(error: yaml.MarkedYAMLError, text: str) -> DocumentError:
    lines = text.splitlines() or [""]
    index = min(error.problem_mark.line if error.problem_mark else 0, len(lines) - 1)
    message = f"not valid YAML: {error.problem}"
    if error.context and error.context_mark:
        message += f" {error.context} that starts on line {error.context_mark.line + 1}"
    nearby = "\n".join(lines[max(index - 1, 0) : index + 1])
    if hint := next((hint for pattern, hint in _HINTS if re.search(pattern, nearby, re.MULTILINE)), None):
        message += f". {hint}"
    elif "mapping values are not allowed" in message:
        message += '. Check the indentation, and put a value that contains ": " in quotes'
    return DocumentError(index + 1, message)


class _Reader:
    """Builds one document from the parser's events."""

    def __init__(self, events: Iterator[Any]) -> None:
        self._events = events
        self._anchors: dict[str, _Node] = {}
        self._aliased = 0
        self._open_brackets = 0
        self._respellings: list[Respelling] = []
        self._repeated: list[tuple[int, FieldPath]] = []

    def document(self) -> Document:
        return Document(self._node(next(self._events), ()), self._respellings, self._repeated)

    def _node(self, event: Any, path: FieldPath, is_key: bool = False) -> _Node:
        line = event.start_mark.line + 1
        if isinstance(event, yaml.AliasEvent):
            return self._alias(event.anchor or "", line, path)
        if isinstance(event, yaml.ScalarEvent):
            if self._open_brackets and not event.style and "?" in event.value:
                raise DocumentError(line, "kubectl cannot read a bare ? inside { } or [ ]. Put the value in quotes")
            node = _Node(_scalar(event, line), line, len(event.value) + 3)
            if not isinstance(node.value, str | None) and (read := spell(node.value)) != event.value:
                self._respellings.append(Respelling((*path, read) if is_key else path, event.value, read, is_key))
        else:
            _check_depth(len(path), line)
            if is_key:
                raise DocumentError(line, f"a key must be plain text. {_TEMPLATE_HINT}")
            is_list = isinstance(event, yaml.SequenceStartEvent)
            self._open_brackets += bool(event.flow_style)
            children = self._items(path) if is_list else self._entries(path)
            self._open_brackets -= bool(event.flow_style)
            values = {key: child.value for key, (_, child) in children.items()}
            size = 3 + sum(len(str(key)) + child.size for key, (_, child) in children.items())
            height = 1 + max((child.height for _, child in children.values()), default=0)
            node = _Node(list(values.values()) if is_list else values, line, size, height, children)
        if event.anchor:
            self._anchors[event.anchor] = node
        return node

    def _alias(self, anchor: str, line: int, path: FieldPath) -> _Node:
        if anchor not in self._anchors:
            raise DocumentError(line, f"*{anchor} names no earlier anchor. If it is text, put it in quotes")
        node = self._anchors[anchor]
        _check_depth(len(path) + node.height, line)
        self._aliased += node.size
        if self._aliased > _MOST_ALIASED:
            raise DocumentError(line, f"aliases expand to more than the limit of {_MOST_ALIASED // MIB} MiB")
        return node

    def _items(self, path: FieldPath) -> dict[str | int, tuple[int, _Node]]:
        items: dict[str | int, tuple[int, _Node]] = {}
        while not isinstance(event := next(self._events), yaml.SequenceEndEvent):
            index = len(items)
            items[index] = (event.start_mark.line + 1, self._node(event, (*path, index)))
        return items

    def _entries(self, path: FieldPath) -> dict[str | int, tuple[int, _Node]]:
        entries: dict[str | int, tuple[int, _Node]] = {}
        written = set()
        while not isinstance(event := next(self._events), yaml.MappingEndEvent):
            key = self._node(event, path, is_key=True)
            if key.value is None or isinstance(key.value, dict | list):
                raise DocumentError(key.line, "a key must be plain text. Put it in quotes")
            if key.value == "<<" and not getattr(event, "style", None):
                # Unlike YAML's own rule, kubectl lets a merge replace the keys above it.
                entries |= _merged(self._node(next(self._events), path))
                continue
            name = spell(key.value)
            if name in written:
                self._repeated.append((key.line, (*path, name)))
            written.add(name)
            entries[name] = (key.line, self._node(next(self._events), (*path, name)))
        return entries


def _check_depth(depth: int, line: int) -> None:
    if depth > _DEEPEST:
        raise DocumentError(line, f"values are nested deeper than the limit of {_DEEPEST} levels")


def _merged(node: _Node) -> dict[str | int, tuple[int, _Node]]:
    sources = [child for _, child in node.children.values()] if isinstance(node.value, list) else [node]
    if not all(isinstance(source.value, dict) for source in sources):
        raise DocumentError(node.line, "<< merges only a mapping, or a list of mappings")
    return {key: entry for source in reversed(sources) for key, entry in source.children.items()}


def _scalar(event: yaml.ScalarEvent, line: int) -> Scalar:
    text: str = event.value
    if event.tag == f"{_TAG}binary":
        try:
            return base64.b64decode(text).decode(errors="replace")
        except ValueError:
            raise DocumentError(line, "a !!binary value must be base64") from None
    is_typed = event.tag in (f"{_TAG}int", f"{_TAG}float", f"{_TAG}bool", f"{_TAG}null")
    if not is_typed and (event.tag or event.style):
        return text
    value = resolve(text)
    if is_typed and isinstance(value, str):
        raise DocumentError(line, f"{text!r} does not fit its tag")
    if isinstance(value, float) and not math.isfinite(value):
        raise DocumentError(line, f"JSON cannot hold {text}. Put it in quotes")
    return value
