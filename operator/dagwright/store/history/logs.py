"""Reading a stored log. Whatever is missing from it shows as a line in its place."""

import codecs
import time
import zlib
from collections.abc import Iterator
from typing import Any

import sqlalchemy as sa

from dagwright.api.errors import MissingError
from dagwright.api.logs import LogChunk, ReadLog
from dagwright.store.history.reading import Reader, Row
from dagwright.store.logs import LARGEST_PIECE, remark
from dagwright.store.sealing import SEALED
from dagwright.store.tables import attempts, logs

_CHUNK = 2 * LARGEST_PIECE
_MOST_PIECES = 40
# A log that has no end this long after its task's will get none.
_END_EXPECTED_WITHIN = 60

_RUN_ID, _ATTEMPT = sa.bindparam("run_id", type_=sa.BigInteger), sa.bindparam("attempt", type_=sa.Text)
# The `+ 0` has the attempt found by its name, and not among all those of its run.
_EXIT = sa.select(attempts.c.exited_at).where(attempts.c.name == _ATTEMPT, attempts.c.run_id + 0 == _RUN_ID)
_OF_LOG, _END = (logs.c.run_id == _RUN_ID) & (logs.c.attempt == _ATTEMPT), logs.c.start + logs.c.size
_LENGTH = sa.select(sa.func.max(_END)).where(_OF_LOG)
_PIECES = (
    logs.select()
    .where(
        _OF_LOG,
        logs.c.start >= sa.bindparam("first"),
        (sa.bindparam("offset", type_=sa.BigInteger) < _END) | logs.c.last,
    )
    .order_by(logs.c.start)
    .limit(_MOST_PIECES)
)


def log(reader: Reader, query: ReadLog) -> LogChunk:
    run, attempt, offset = query.run, query.attempt, query.offset
    which, exited_at = find_log(reader, run, attempt)
    if offset < 0:
        offset = max(0, offset + (reader.connection.scalar(_LENGTH, which) or 0))
    pieces = _pieces(reader, which, offset)

    data, position, finished, more = b"", offset, False, len(pieces) == _MOST_PIECES
    for piece in pieces:
        if len(data) >= _CHUNK:
            more = True
            break
        if piece.start > position:
            data += remark(f"{piece.start - position:,} bytes are left out here, to keep within the limits on logs")
        data += _output(reader, piece, position)
        position, finished = max(position, piece.start + piece.size), piece.last
    if not (finished or more) and exited_at and time.time() - exited_at > _END_EXPECTED_WITHIN:
        what = "the rest of this log" if position else "this log"
        data += remark(f"{what} is not stored. Its node has not given it, or retention or lack of room has removed it")
        finished = True
    # A character that is cut in two waits for the next chunk.
    text, taken = codecs.utf_8_decode(data, "replace", finished)
    return LogChunk(text, offset, position - (len(data) - taken), more and not finished, finished)


def find_log(reader: Reader, run: str, attempt: str) -> tuple[dict[str, Any], float | None]:
    """The parameters that select the attempt's log, and when the attempt exited."""
    which = {"run_id": reader.find(run).id, "attempt": attempt}
    if (found := reader.connection.execute(_EXIT, which).first()) is None:
        raise MissingError(f'Run {run} has no attempt "{attempt}"')
    return which, found.exited_at


def stored_output(reader: Reader, which: dict[str, Any], offset: int) -> Iterator[tuple[int, bytes]]:
    """All that is stored from `offset` on, piece by piece, each with its place in the task's output."""
    while True:
        pieces = _pieces(reader, which, offset)
        for piece in pieces:
            yield max(offset, piece.start), _output(reader, piece, offset)
            offset = max(offset, piece.start + piece.size)
        if len(pieces) < _MOST_PIECES:
            return


def _pieces(reader: Reader, which: dict[str, Any], offset: int) -> list[Row]:
    return list(reader.connection.execute(_PIECES, which | {"offset": offset, "first": offset - LARGEST_PIECE}))


def _output(reader: Reader, piece: Row, offset: int) -> bytes:
    compressed = SEALED[logs].open(reader.database.cipher, piece._mapping, "data")
    return zlib.decompress(compressed)[max(0, offset - piece.start) :]
