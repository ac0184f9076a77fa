"""Which words of a command line name a program, and which are code for it. It knows the common interpreters."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import Literal

# The placeholder for a value, in the words of a command and in the text of a script.
HOLE = "\0"
SHELL = "shell code"

_ASSIGNMENT = r"[\w\0]+(\[.*\])?\+?=.*"
_KEYWORD = r"[!{]|if|then|elif|else|while|until|do|time"
_PREFIX = re.compile(f"{_ASSIGNMENT}|{_KEYWORD}", re.DOTALL)
# These run the rest of the line. Each is listed with those of its options that take a value.
_WRAPPERS = {
    **dict.fromkeys(("exec", "command", "builtin", "busybox", "nohup", "setsid", "stdbuf", "tini", "dumb-init"), ()),
    "env": ("-u", "-C"),
    "nice": ("-n",),
    "sudo": ("-u", "-g"),
    "timeout": ("-s", "-k"),
}
# A limit, so that a line full of interpreters' names does not take quadratic time.
_MOST_INTERPRETERS = 5
_CLEARS_ENVIRONMENT = re.compile(r"(.*/)?sudo|-|-i|--ignore-environment")


@dataclass(frozen=True)
class _Interpreter:
    names: str
    language: str
    code_option: str | None = None
    """A pattern for the options that are followed by code."""
    value_option: str | None = None
    """A pattern for the options that take some other value."""
    operands: Literal["file", "data", "code", "data, then code"] = "file"
    reads_input: bool = True
    """Whether it runs its standard input as code when its arguments give none."""


_SHELLS = _Interpreter(r"(ba|da|a|k|mk|z)?sh", SHELL, r"-[a-zA-Z]*c[a-zA-Z]*", r"[-+][a-zA-Z]*[oO]|--rcfile")
_INTERPRETERS = (
    _SHELLS,
    _Interpreter(r"(python|pypy)[0-9.]*", "Python code", r"-[bBdEiIOPqsSuv]*c", r"-[WX]"),
    _Interpreter(r"perl|ruby", "Perl or Ruby code", r"-[alnpw]*[eE]", r"-[Ir]"),
    _Interpreter(r"node|nodejs|bun", "JavaScript code", r"-p?e|-p|--eval|--print", r"-r|--require"),
    _Interpreter(r"php", "PHP code", r"-r", r"-d"),
    _Interpreter(r"R|Rscript|lua|julia", "code", r"-e"),
    _Interpreter(r"pwsh|fish", "code", r"-[cC](ommand)?"),
    _Interpreter(r"su|runuser|flock", SHELL, r"-l?c|--command", operands="data", reads_input=False),
    _Interpreter(r"psql", "SQL", r"-[AqtXa]*c|--command", operands="data"),
    _Interpreter(r"mysql|mariadb|hive|beeline|spark-sql", "SQL", r"-[BNs]*e|--execute", operands="data"),
    _Interpreter(r"clickhouse-client|snowsql|trino", "SQL", r"-q|--query|--execute", operands="data"),
    _Interpreter(r"mongo|mongosh", "JavaScript code", r"--eval", operands="data"),
    _Interpreter(r"sqlite3|duckdb", "SQL", r"-cmd|-c\b", r"-separator|-init", "data, then code"),
    _Interpreter(r"ssh", SHELL, None, r"-[a-zA-Z]*[bcDEeFIiJLlmOopRSWw]", "data, then code"),
    _Interpreter(r"[gmn]?awk", "an awk program", r"-e", r"-[vF]", "code", reads_input=False),
    _Interpreter(r"sed", "a sed program", r"-[nEr]*e|--expression", None, "code", reads_input=False),
)
_NAMES = re.compile("|".join(f"(?P<i{index}>{each.names})" for index, each in enumerate(_INTERPRETERS)))


@dataclass
class Roles:
    """What the words of one command are used as. Each word is given by its position."""

    first: int = 0
    """The word that names the program, past assignments and wrappers such as `env`."""
    programs: set[int] = field(default_factory=set)
    """That word, and the file or module that an interpreter is to run."""
    code: dict[int, str] = field(default_factory=dict)
    """The words that are code, each with its language."""
    shell: int | None = None
    """The word that is the code of a shell, if that shell inherits this command's environment."""
    input_language: str | None = None


def roles_of(words: Sequence[str]) -> Roles:
    first = _find_program(words)
    roles = Roles(first, {first})
    name = words[first] if first < len(words) else ""
    if name in ("eval", "trap", "alias"):
        roles.code = dict.fromkeys(range(first + 1, len(words)), SHELL)
    elif name in (".", "source"):
        roles.programs.add(first + 1)
    elif HOLE in name.rpartition("/")[2] and "-c" in words[first + 1 : first + 2]:
        roles.code[first + 2] = "code"
    elif name not in ("echo", "printf"):
        # An interpreter may also come later in the line, as after `xargs` or `docker run`.
        found = ((at, each) for at in range(first, len(words)) if (each := _interpreter(words[at])))
        for at, interpreter in islice(found, _MOST_INTERPRETERS):
            _read_arguments(interpreter, words, at, roles)
    if any(_CLEARS_ENVIRONMENT.fullmatch(word) for word in words[:first]):
        roles.shell = None
    return roles


def language_of(script: str) -> str:
    """The script's language, by its `#!` line. Without one it is shell code."""
    if not script.startswith("#!"):
        return SHELL
    line = script[2:].partition("\n")[0]
    words = line.split()
    name = next(iter(words[_find_program(words) :]), "")
    interpreter = None if HOLE in line else _interpreter(name)
    return interpreter.language if interpreter else "a script that no shell runs"


def _find_program(words: Sequence[str]) -> int:
    at, wrapper, needs_duration = 0, "", False
    while at < len(words):
        word, name = words[at], words[at].rpartition("/")[2]
        if wrapper and word.startswith("-"):
            at += word in _WRAPPERS[wrapper]
        elif needs_duration:
            needs_duration = False
        elif not _PREFIX.fullmatch(word):
            if name not in _WRAPPERS:
                break
            wrapper, needs_duration = name, name == "timeout"
        at += 1
    return at


def _interpreter(word: str) -> _Interpreter | None:
    found = _NAMES.fullmatch(word.rpartition("/")[2])
    return _INTERPRETERS[int(str(found.lastgroup)[1:])] if found else None


def _read_arguments(interpreter: _Interpreter, words: Sequence[str], start: int, roles: Roles) -> None:
    is_program = start == roles.first
    has_code = is_command_string = False
    operands = 0
    for at, kind in _arguments(interpreter, words, start):
        if kind == "command string":
            is_command_string = True
        elif kind == "code" or is_command_string:
            roles.code[at], has_code = interpreter.language, True
            roles.shell = at if is_command_string and is_program else roles.shell
            if interpreter.operands == "file":
                break
        elif interpreter.operands == "file":
            has_code = words[at] != "-" and "-s" not in words[start:at]
            roles.programs |= {at} if is_program and has_code else set()
            break
        elif is_program and interpreter.operands != "data":
            operands += 1
            if (operands == 1 and not has_code) if interpreter.operands == "code" else operands > 1:
                roles.code[at], has_code = interpreter.language, True
    if is_program and interpreter.reads_input and not has_code:
        roles.input_language = interpreter.language


def _arguments(interpreter: _Interpreter, words: Sequence[str], start: int) -> Iterator[tuple[int, str]]:
    """The words that are code or operands, and the `-c` that makes code of a shell's first operand."""
    positions = iter(range(start + 1, len(words)))
    for at in positions:
        word = words[at]
        option = re.match(interpreter.code_option, word) if interpreter.code_option else None
        if option and interpreter is _SHELLS:
            yield at, "command string"
        if interpreter.value_option and re.fullmatch(interpreter.value_option, word):
            next(positions, None)
        elif option and interpreter is not _SHELLS:
            yield (next(positions, len(words)) if option.end() == len(word) else at), "code"
        elif word == "-" or not word.startswith("-"):
            yield at, "operand"
