"""Finds out how each value in a shell script is quoted, and what the shell would do with it.

It reads the POSIX shell language and the common parts of bash. Should it misjudge the quoting of some construct, a
value reads wrongly there but still does not run, since `quoting` writes no more than a reference to a variable.
"""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from enum import Enum, auto
from functools import lru_cache

from dagwright.shell.programs import HOLE, roles_of

ARITHMETIC = "shell arithmetic"
_VARIABLE = "the name of a shell variable"

_BARE_RUN = re.compile(r"""[^\s;&|()<>'"`$\\\0]+|[^ \t\n;&|()<>'"`$\\\0]""")
_QUOTED_RUN = re.compile(r"""[^'"`$\\\0()\[\]}]+|.""", re.DOTALL)
_TO_QUOTE = re.compile(r"[^'\\]*(?:\\.[^'\\]*)*", re.DOTALL)
_TO_BACKTICK = re.compile(r"[^`\\]*(?:\\.[^`\\]*)*", re.DOTALL)
_BLANKS = re.compile(r"([ \t]|\\\n)+")
_SEPARATOR = re.compile(r";;&?|;&|&&|\|\||\|&|[;&|\n()]")
_REDIRECTION = re.compile(r"[0-9]*(<<<|<<-?|&>>?|<[&>]?|>[&>|]?)(?!\()[ \t]*")
_PARAMETER = re.compile(r"[#!]?(\w+|[@*#?$!-])?")
_OPERATOR = re.compile(r"(?P<default>:?[-=?+])|[#%/^,]")
_ASSIGNS = re.compile(r"[\w\0]+(\[.*\])?\+?=")
_COMPARISONS = frozenset(("-eq", "-ne", "-lt", "-le", "-gt", "-ge"))


class Quoting(Enum):
    BARE = auto()
    SINGLE = auto()
    DOUBLE = auto()
    """Also a here-document that is not quoted."""
    NONE = auto()
    """No reference to a variable works here."""


@dataclass
class Place:
    """Where one value stands in a script."""

    quoting: Quoting
    hazard: str | None = None
    """If the value would be run as code here, what kind of code, for the error message."""
    is_program: bool = False
    after: str = ""
    """A `$` or a backslash right before it, which would act on whatever is written here."""
    terminator: str | None = None
    """The word that ends its here-document, if its line could turn into that word."""
    needs_reference: bool = False
    """True if even a plain word could change the script's meaning here, so the value must go in a variable."""
    splits: bool = False
    """True if a blank here would only start another word, as it would not in an assignment or after `>`."""


@dataclass
class _Word:
    text: str = ""
    """The word's text, without its quotes."""
    places: list[Place] = field(default_factory=list)

    def keep_whole(self) -> None:
        for place in self.places:
            place.splits = False

    def mark(self, hazard: str) -> None:
        for place in self.places:
            place.hazard = place.hazard or hazard


@dataclass
class _HereDocument:
    terminator: str
    is_quoted: bool
    strips_tabs: bool
    body: _Word


@dataclass
class _Command:
    words: list[_Word] = field(default_factory=list)
    inputs: list[_Word] = field(default_factory=list)
    piped: list[_Word] = field(default_factory=list)
    """What an `echo` or `cat` before it in a pipeline writes."""


@lru_cache(maxsize=256)
def places_in(script: str) -> list[Place]:
    """The place of each HOLE in the script, in order."""
    scanner = _Scanner(script)
    scanner.commands()
    for word, language in scanner.interpreted:
        word.mark(language)
    return scanner.places


class _Scanner:
    def __init__(self, text: str) -> None:
        self.places: list[Place] = []
        # Marked last, since the body of a here-document comes after its command.
        self.interpreted: list[tuple[_Word, str]] = []
        self._text = text
        self._at = 0
        self._end = len(text)
        self._pending: list[_HereDocument] = []

    def _take(self, what: str | re.Pattern[str]) -> str:
        if isinstance(what, str):
            taken = what if self._text.startswith(what, self._at, self._end) else ""
        else:
            taken = found[0] if (found := what.match(self._text, self._at, self._end)) else ""
        self._at += len(taken)
        return taken

    def _peek(self) -> str:
        return self._text[self._at] if self._at < self._end else ""

    def _find(self, what: str) -> int:
        found = self._text.find(what, self._at, self._end)
        return self._end if found < 0 else found

    def _place(self, word: _Word, quoting: Quoting, after: str = "") -> None:
        place = Place(quoting, after=after)
        self.places.append(place)
        word.places.append(place)
        word.text += HOLE

    def _verbatim(self, word: _Word, end: int, quoting: Quoting) -> None:
        first, *rest = self._text[self._at : end].split(HOLE)
        word.text += first
        for text in rest:
            self._place(word, quoting)
            word.text += text
        self._at = end

    def commands(self, nested: bool = False) -> None:
        """Scans commands to the end of the text or, if `nested`, past the parenthesis that closes them."""
        command, depth, cases, in_pattern = _Command(), 0, 0, False
        while self._take(_BLANKS) or self._peek():
            texts = [word.text for word in command.words[:4]]
            in_test = "[[" in texts and command.words[-1].text != "]]"
            if self._peek() == "#":
                self._verbatim(_Word(), self._find("\n"), Quoting.BARE)
            elif not in_pattern and not in_test and self._take("(("):
                self._arithmetic(_Word(), "(", ")", depth=2)
            elif self._take("<(") or self._take(">("):
                self.commands(nested=True)
            elif not in_test and (operator := self._take(_REDIRECTION)):
                self._redirect(operator.strip(" \t0123456789"), command)
            elif separator := self._take(_SEPARATOR) or self._take("<") or self._take(">"):
                if separator == "\n":
                    self._here_documents()
                if in_pattern:
                    in_pattern = separator != ")"
                elif not in_test and (command.words or separator != "\n" or not command.piped):
                    command = self._finish(command, is_piped=separator in ("|", "|&"))
                    in_pattern = cases > 0 and separator in (";;", ";&", ";;&")
                    depth += (separator == "(") - (separator == ")")
                    if nested and depth < 0:
                        return
            elif self._peek():
                word = self._word()
                if word.text == "esac" and not command.words:
                    cases, in_pattern = max(cases - 1, 0), False
                elif word.text == "in" and len(command.words) > 1 and command.words[-2].text == "case":
                    command, cases, in_pattern = _Command(), cases + 1, True
                elif word.text == "{" and texts[:1] == ["function"]:
                    command = _Command()
                elif not in_pattern:
                    command.words.append(word)
                for place in word.places:
                    place.needs_reference |= in_pattern or in_test
                if in_pattern or in_test or (len(command.words) > 1 and command.words[-2].text == "case"):
                    word.keep_whole()
        self._finish(command, is_piped=False)

    def _redirect(self, operator: str, command: _Command) -> None:
        start = self._at
        word = self._word()
        word.keep_whole()
        if operator == "<<<":
            command.inputs.append(word)
        elif operator.startswith("<<"):
            for place in word.places:
                place.quoting, place.hazard = Quoting.NONE, "the end marker of a here-document"
            is_quoted = any(quote in self._text[start : self._at] for quote in "'\"\\")
            command.inputs.append(body := _Word())
            self._pending.append(_HereDocument(word.text, is_quoted, operator == "<<-", body))

    def _here_documents(self) -> None:
        pending, self._pending = self._pending, []
        for document in pending:
            tabs = "\t*" if document.strips_tabs else ""
            marker = re.compile(f"^{tabs}{re.escape(document.terminator)}$", re.MULTILINE)
            found = marker.search(self._text, self._at, self._end)
            start, end, outer_end = self._at, found.start() if found else self._end, self._end
            first = len(self.places)
            if document.is_quoted:
                self._verbatim(document.body, end, Quoting.NONE)
                document.body.mark("a quoted here-document")
            else:
                self._end = end
                self._quoted(document.body, "")
                self._end = outer_end
            places = iter(self.places[first:])
            for line in self._text[start:end].split("\n"):
                could_end = all(text in document.terminator for text in line.lstrip("\t").split(HOLE))
                for _ in range(line.count(HOLE)):
                    next(places).terminator = document.terminator if could_end else None
            self._verbatim(_Word(), found.end() if found else end, Quoting.NONE)

    def _word(self) -> _Word:
        word = _Word()
        while character := self._peek():
            if run := self._take(_BARE_RUN):
                word.text += run
            elif character == "(" and word.text.endswith("="):
                self._array()
            elif character in " \t\n;&|()<>":
                break
            elif self._take("'"):
                self._single_quoted(word)
            elif self._take('"'):
                self._quoted(word, '"')
            else:
                self._expansion(word, Quoting.BARE)
                if character == HOLE:
                    word.places[-1].splits = True
        if HOLE in word.text and (element := re.match(r"\w*\[(.*?)\]\+?=", word.text, re.DOTALL)):
            _Word(places=word.places[: element[1].count(HOLE)]).mark(ARITHMETIC)
        return word

    def _array(self) -> None:
        self._take("(")
        while self._peek() and not self._take(")"):
            if self._peek() == "#":
                self._verbatim(_Word(), self._find("\n"), Quoting.BARE)
            elif not self._take(re.compile(r"[ \t\n;&|(<>]+")):
                self._word()

    def _single_quoted(self, word: _Word) -> None:
        self._verbatim(word, self._find("'"), Quoting.SINGLE)
        self._take("'")

    def _quoted(self, word: _Word, closer: str) -> None:
        while (character := self._peek()) and not self._take(closer):
            if character in "`$\\\0":
                self._expansion(word, Quoting.DOUBLE)
            else:
                word.text += self._take(_QUOTED_RUN)

    def _expansion(self, word: _Word, quoting: Quoting, is_quoted: bool = False) -> None:
        """Scans a value, an escape, a backtick or a `$`. `is_quoted` is true inside a `${...}` in double quotes."""
        is_quoted |= quoting is Quoting.DOUBLE
        if taken := self._take(HOLE) or self._take("\\" + HOLE) or self._take("$" + HOLE):
            self._place(word, quoting, after=taken[:-1])
        elif escape := self._take(re.compile(r"\\.?", re.DOTALL)):
            word.text += escape[1:].strip("\n")
        elif self._take("`"):
            self._backticks()
            word.text += "$"
        elif self._take("$(("):
            self._arithmetic(word, "(", ")", depth=2)
        elif self._take("$["):
            self._arithmetic(word, "[", "]", depth=1)
        elif self._take("$("):
            self.commands(nested=True)
            word.text += "$"
        elif self._take("${"):
            word.text += "$"
            self._parameter(word, is_quoted)
        elif not is_quoted and self._take("$'"):
            body = _TO_QUOTE.match(self._text, self._at, self._end)
            self._verbatim(inner := _Word(), body.end() if body else self._end, Quoting.NONE)
            self._take("'")
            inner.mark("a $'...' string")
            word.text += inner.text
            word.places += inner.places
        else:
            word.text += self._take("$$") or self._take("$")

    def _backticks(self) -> None:
        body = _TO_BACKTICK.match(self._text, self._at, self._end)
        outer_end, self._end, first = self._end, body.end() if body else self._end, len(self.places)
        has_escapes = self._find("\\") < self._end
        self.commands()
        self._end = outer_end
        self._take("`")
        # Shells disagree on what such a backslash does to the quotes after it.
        for place in self.places[first:] if has_escapes else ():
            place.quoting, place.hazard = Quoting.NONE, "backticks that contain a backslash"

    def _arithmetic(self, word: _Word, opener: str, closer: str, depth: int) -> None:
        inner = _Word()
        while depth and (character := self._peek()):
            if character in "`$\\\0":
                self._expansion(inner, Quoting.DOUBLE)
            else:
                depth += (character == opener) - (character == closer)
                self._take(_QUOTED_RUN)
        for place in inner.places:
            place.quoting, place.hazard = Quoting.NONE, ARITHMETIC
        word.text += "$"

    def _parameter(self, word: _Word, is_quoted: bool) -> None:
        self._take(_PARAMETER)
        while self._take(HOLE):
            self._place(name := _Word(), Quoting.NONE)
            name.mark(_VARIABLE)
            self._take(_PARAMETER)
        if self._take("["):
            self._arithmetic(word, "[", "]", depth=1)
        operator = self._take(_OPERATOR)
        if not operator:
            self._arithmetic(word, "{", "}", depth=1)
            return
        # In a quoted default, a single quote is an ordinary character.
        has_single_quotes = not is_quoted or operator in "#%/^,"
        while (character := self._peek()) and not self._take("}"):
            if character in "`$\\\0":
                self._expansion(word, Quoting.BARE, is_quoted)
            elif self._take('"'):
                self._quoted(word, '"')
            elif has_single_quotes and self._take("'"):
                self._single_quoted(word)
            else:
                self._take(_QUOTED_RUN)

    def _finish(self, command: _Command, is_piped: bool) -> _Command:
        """Marks what the command does with its values, and gives the command that follows."""
        words = command.words
        if not (is_piped or command.inputs or command.piped or any(word.places for word in words)):
            return _Command()
        roles = roles_of([word.text for word in words])
        for at, word in enumerate(words):
            for place in word.places:
                place.is_program = at in roles.programs
            if at < roles.first and _ASSIGNS.match(word.text):
                word.keep_whole()
            if at in roles.code:
                word.mark(roles.code[at])
        if roles.input_language:
            self.interpreted += ((word, roles.input_language) for word in command.inputs + command.piped)
        name, *arguments = words[roles.first :] or [_Word()]
        _mark_builtin(name.text, arguments)
        written = {"echo": arguments, "printf": arguments, "cat": command.inputs + command.piped}.get(name.text, [])
        return _Command(piped=written if is_piped else [])


def _mark_builtin(name: str, arguments: list[_Word]) -> None:
    """Marks the arguments that a builtin takes as a number or a variable's name, where bash can run commands."""
    texts = ["", *(word.text for word in arguments), ""]
    declares = name in ("declare", "typeset", "local", "export", "readonly")
    evaluates = declares and any(re.match(r"-\w*[iaAn]", text) for text in texts)
    for word, before, after in zip(arguments, texts, texts[2:]):
        if name == "let" or (name == "[[" and _COMPARISONS & {before, after}):
            word.mark(ARITHMETIC)
        elif evaluates:
            word.mark("a declaration that bash evaluates")
        elif (
            name == "unset"
            or (name == "read" and before not in ("-p", "-d"))
            or (name in ("[[", "[", "test", "printf") and before == "-v")
        ):
            word.mark(_VARIABLE)
        elif declares:
            word.keep_whole()
            _Word(places=word.places[: word.text.partition("=")[0].count(HOLE)]).mark(_VARIABLE)
