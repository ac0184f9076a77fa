"""Merging the output of a pod's containers into the one log of its try.

`main`'s output is stored as it is, and every other container's lines start with its name in brackets. The others share
a quarter of the limit on a log, so however much they write, `main` keeps its start and its end. One that outgrows its
share keeps its own start and end.

The pods of a `resource` task have no `main`. The first container to write stays unmarked, and all share the limit.
"""

import re
from dataclasses import dataclass, field

from dagwright.core.policy import MAIN
from dagwright.resources.settings import KIB
from dagwright.store.logs import Log, LogKeeper, remark

# The end of a long sidecar's log comes after that of `main`, which must stay easy to find.
_LONGEST_END = 32 * KIB
_LINE_START = re.compile(rb"^(?!\Z)", re.MULTILINE)


@dataclass(slots=True)
class _Part:
    bookmark: str = ""
    """Of the output that is stored. What is held back is read again after a restart."""
    used: int = 0
    held: bytearray = field(default_factory=bytearray)
    """Its latest output, once it has outgrown its share."""
    dropped: int = 0


class MergedLog:
    """`log.bookmark` has a line for each container: `main`'s bookmark, then each other's name, size and bookmark."""

    def __init__(self, keeper: LogKeeper, log: Log, limit: int, others: int, has_main: bool = True) -> None:
        self._has_main = has_main
        self.log, self._keeper, self._share = log, keeper, limit // 4 // max(1, others)
        own, *lines = log.bookmark.split("\n")
        self._parts = {MAIN: _Part(own)}
        for name, used, bookmark in (line.split(" ", 2) for line in lines):
            self._parts[name] = _Part(bookmark, int(used))
        self._in_line: str | None = None
        """The container whose last line has no end yet."""

    def bookmark_of(self, name: str) -> str:
        return self._part(name).bookmark

    def append(self, name: str, output: bytes, bookmark: str) -> None:
        part = self._part(name)
        if name != (MAIN if self._has_main else self._unmarked(name)):
            output = _LINE_START.sub(f"[{name}] ".encode(), output.removesuffix(b"\n") + b"\n")
        if name != MAIN and self._has_main:
            room = self._share - part.used
            if part.held or part.dropped or len(output) > room - min(_LONGEST_END, self._share // 2):
                part.held += output
                part.dropped += (excess := max(0, len(part.held) - room))
                del part.held[:excess]
                return
        self._write(name, output, bookmark)

    def end(self, name: str, bookmark: str) -> None:
        """The container will write no more, so what was held back can be stored."""
        part = self._part(name)
        output, dropped = bytes(part.held), part.dropped
        part.held, part.dropped = bytearray(), 0
        if dropped:
            cut = output.find(b"\n", 0, -1) + 1
            note = f"{dropped + cut:,} bytes of the container {name} are left out here, to leave room for {MAIN}"
            output = remark(note)[1:] + output[cut:]
        if output:
            self._write(name, output, bookmark)

    def _unmarked(self, name: str) -> str:
        """The first container to write. It is put first in the bookmark, so that it stays so after a restart."""
        if first := next((key for key, part in self._parts.items() if part.used), None):
            return first
        self._parts = {name: self._parts[name]} | self._parts
        return name

    def _part(self, name: str) -> _Part:
        return self._parts.setdefault(name, _Part())

    def _write(self, name: str, output: bytes, bookmark: str) -> None:
        part = self._parts[name]
        part.bookmark, part.used = bookmark, part.used + len(output)
        others = (f"{key} {each.used} {each.bookmark}" for key, each in self._parts.items() if key != MAIN)
        self.log.bookmark = "\n".join((self._parts[MAIN].bookmark, *others))
        self._keeper.append(self.log, output if self._in_line in (None, name) else b"\n" + output)
        self._in_line = None if output.endswith(b"\n") else name
