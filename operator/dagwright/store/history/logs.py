"""Reading a stored log. Whatever is missing from it shows as a line in its place."""

import codecs
import time
import zlib
from typing import Annotated

import sqlalchemy as sa
from pydantic import Field

from dagwright.store.history.reading import Reader, Text
from dagwright.store.history.views import LogChunk, NotFoundError
from dagwright.store.logs import LARGEST_PIECE, remark
from dagwright.store.tables import attempts, logs

_CHUNK = 2 * LARGEST_PIECE
_MOST_PIECES = 40
# A log that has no end this long after its task's will get none.
_PATIENCE = 60


def log(reader: Reader, run: Text, attempt: Text, offset: Annotated[int, Field(gt=-(2**62), lt=2**62)] = 0) -> LogChunk:
    run_id = reader.find(run).id
    of_attempt = sa.select(attempts.c.exited_at).where(attempts.c.run_id == run_id, attempts.c.name == attempt)
    found = reader.connection.execute(of_attempt).first()
    if found is None:
        raise NotFoundError(f'Run {run} has no attempt "{attempt}"')
    mine, end_of_piece = (logs.c.run_id == run_id, logs.c.attempt == attempt), logs.c.start + logs.c.size
    if offset < 0:
        offset = max(0, offset + (reader.connection.scalar(sa.select(sa.func.max(end_of_piece)).where(*mine)) or 0))
    query = logs.select().where(*mine, logs.c.start >= offset - LARGEST_PIECE, (end_of_piece > offset) | logs.c.last)
    pieces = reader.connection.execute(query.order_by(logs.c.start).limit(_MOST_PIECES)).all()

    data, position, finished, more = b"", offset, False, len(pieces) == _MOST_PIECES
    for piece in pieces:
        if len(data) >= _CHUNK:
            more = True
            break
        if piece.start > position:
            data += remark(f"{piece.start - position:,} bytes are left out here, to keep within the limits on logs")
        data += zlib.decompress(piece.data)[max(0, position - piece.start) :]
        position, finished = max(position, piece.start + piece.size), piece.last
    if not (finished or more) and found.exited_at and time.time() - found.exited_at > _PATIENCE:
        what = "the rest of this log" if position else "this log"
        data += remark(f"{what} is not stored. Old logs are removed, by retention or to make room")
        finished = True
    # A character that is cut in two waits for the next chunk.
    text, taken = codecs.utf_8_decode(data, "replace", finished)
    return LogChunk(text, offset, position - (len(data) - taken), more and not finished, finished)
