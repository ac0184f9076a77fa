"""Searching an attempt's log. The page does not refresh itself, since each search reads the whole log."""

import asyncio
import re
from dataclasses import dataclass

from aiohttp import web

from dagwright.api.logs import LogMatch, LogMatches, SearchLog
from dagwright.core.records import UNMAPPED
from dagwright.ui.visits import PAGE_SIZE, Visit

_LINES_AROUND = 12
# Colours and cursor movements, as in log.js.
_ESCAPES = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")


@dataclass(frozen=True)
class Excerpt:
    offset: int
    parts: list[str]
    """Plain and matching text in turn."""
    own: int
    """The place in `parts` of the match that it is about."""


async def search(visit: Visit) -> web.Response:
    """In the address, `offset` is where the list of matches begins, and `at` the match to show with its lines."""
    ref, task, attempt = map(visit.required, ("run", "task", "attempt"))
    looking = visit.client.task(ref, task, visit.number("index", UNMAPPED), attempt)
    text, found, around = visit.request.query.get("text", ""), LogMatches([], None, True), []
    if text:
        query = SearchLog(run=ref, attempt=attempt, text=text, offset=visit.offset, limit=PAGE_SIZE)
        detail, found = await asyncio.gather(looking, visit.client.call(query))
        if (at := visit.number("at")) is not None or found.matches:
            one = {"offset": found.matches[0].offset if at is None else at, "lines": _LINES_AROUND, "limit": 1}
            around = (await visit.client.call(query.model_copy(update=one))).matches
    else:
        detail = await looking
    return visit.render(
        "log_search.html",
        detail=detail,
        text=text,
        found=found,
        lines=[_excerpt(match) for match in found.matches],
        shown=_excerpt(around[0]) if around else None,
    )


def _excerpt(match: LogMatch) -> Excerpt:
    wanted = re.compile(f"({re.escape(match.text)})", re.IGNORECASE | re.ASCII)
    before, after = (wanted.split(_ESCAPES.sub("", side)) for side in (match.before, match.after))
    return Excerpt(match.offset, [*before, match.text, *after], len(before))
