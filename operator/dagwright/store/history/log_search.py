"""Searching a stored log for plain text. It holds one piece at a time, and its work is linear in what it reads."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from dagwright.api.logs import LogMatch, LogMatches, SearchLog
from dagwright.store.history.logs import find_log, stored_output
from dagwright.store.history.reading import Reader

_MOST_BYTES = 32 * 2**20
_BYTES_OF_A_LINE = 200


class _Window(NamedTuple):
    start: int
    data: bytes
    end: int
    """A match that begins from here on is left to the next window, which has all that follows it."""
    has_gap_after: bool = False


def search(reader: Reader, query: SearchLog) -> LogMatches:
    which, _ = find_log(reader, query.run, query.attempt)
    wanted, room = query.text.encode().lower(), _BYTES_OF_A_LINE * (query.lines + 1)
    first = max(query.offset - room, 0)
    found, position, room_to_read = LogMatches([], None, True), query.offset, _MOST_BYTES
    for start, data, end, has_gap_after in _windows(stored_output(reader, which, first), first, room + len(wanted)):
        lowered = data.lower()
        while (at := lowered.find(wanted, max(position - start, 0))) >= 0 and start + at < end:
            if len(found.matches) == query.limit:
                found.next = start + at
                return found
            past = at + len(wanted)
            before, after = data[max(at - room, 0) : at], data[past : past + room]
            found.matches.append(_match(start + at, before, data[at:past], after, query.lines))
            position = start + past + len(after[:_BYTES_OF_A_LINE].partition(b"\n")[0])
        position, found.is_whole = max(position, end), found.is_whole and not has_gap_after
        if (room_to_read := room_to_read - len(data)) < 0:
            found.next = position
            break
    return found


def _windows(pieces: Iterable[tuple[int, bytes]], start: int, margin: int) -> Iterator[_Window]:
    """They overlap, so that a match has `margin` bytes on both sides in one of them. None spans a gap."""
    data = b""
    for at, piece in pieces:
        if at > start + len(data):
            yield _Window(start, data, start + len(data), has_gap_after=True)
            start, data = at, b""
        data += piece
        yield _Window(start, data, start + len(data) - margin)
        start, data = start + max(len(data) - 2 * margin, 0), data[-2 * margin :]
    yield _Window(start, data, start + len(data))


def _match(offset: int, before: bytes, text: bytes, after: bytes, lines: int) -> LogMatch:
    before, after = b"\n".join(before.split(b"\n")[-lines - 1 :]), b"\n".join(after.split(b"\n")[: lines + 1])
    return LogMatch(offset, *(part.decode(errors="replace") for part in (before, text, after)))
