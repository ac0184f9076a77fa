"""Searching a stored log."""

import pytest

from dagwright.api.errors import MissingError
from dagwright.api.logs import SearchLog
from dagwright.store.history import log_search
from dagwright.store.logs import LARGEST_PIECE


async def stored(seeder, output):
    run = seeder.run("etl", seeder.version({"name": "a", "script": "true"}), name="r")
    attempt = seeder.attempt(seeder.instance(run, "a"))
    seeder.commit()
    await seeder.log(attempt, output)
    return {"run": "r", "attempt": attempt.name}


async def test_plain_text_is_found_once_a_line_also_across_two_pieces(client, seeder):
    head = b"first a.*B and a.*b\naxxb\n".ljust(LARGEST_PIECE - 7, b"\n")
    log = await stored(seeder, head + "x\né A.*b end\nlast".encode())

    found = await client.call(SearchLog(**log, text="a.*b"))
    assert [(each.offset, each.before, each.text, each.after) for each in found.matches] == [
        (6, "first ", "a.*B", " and a.*b"),
        (LARGEST_PIECE - 2, "é ", "A.*b", " end"),
    ]
    assert (found.next, found.is_whole) == (None, True)
    following = (await client.call(SearchLog(**log, text="a.*b", limit=1))).next
    (match,) = (await client.call(SearchLog(**log, text="a.*b", offset=following, lines=1))).matches
    assert (match.before, match.after) == ("x\né ", " end\nlast")
    with pytest.raises(MissingError):
        await client.within("other").call(SearchLog(**log, text="a"))


async def test_a_search_is_bounded_and_says_that_it_has_passed_a_gap(client, seeder, monkeypatch):
    output = b"wanted\n" + b"filler\n" * 3_000_000 + b"wanted"
    log = await stored(seeder, output)
    monkeypatch.setattr(log_search, "_MOST_BYTES", 2**20)

    pages = [await client.call(SearchLog(**log, text="wanted"))]
    while pages[-1].next is not None:
        pages.append(await client.call(SearchLog(**log, text="wanted", offset=pages[-1].next)))
    assert [match.offset for page in pages for match in page.matches] == [0, len(output) - 6]
    assert len(pages) > 2
    assert not all(page.is_whole for page in pages)
