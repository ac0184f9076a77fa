"""Following the logs of a run that grows."""

import asyncio

from dagwright.client.tailing import Selection, Tail
from dagwright.resources.status import Phase


def test_following_reads_each_attempt_once_and_misses_none_when_a_clock_goes_back(seeder, client, monkeypatch):
    run = seeder.run("etl", seeder.version({"name": "a", "script": "true", "expand": {"n": [1]}}), Phase.RUNNING)
    read, ask = [], client.attempts

    async def counting(*arguments):
        page = await ask(*arguments)
        read.extend(attempt.map_index for attempt in page.attempts)
        return page

    async def add(index, seconds):
        attempt = seeder.attempt(seeder.instance(run, "a", map_index=index), created_at=run.created_at + seconds)
        await seeder.log(attempt, str(index).encode())
        run.revision += 1
        seeder.save(run)
        seeder.commit()

    async def follow():
        texts = (text async for _, text in Tail(client, run.name, Selection()).follow() if text)
        async with asyncio.timeout(60):
            for index in range(3):
                await add(index, 10 + index)
                assert await anext(texts) == str(index)
            assert read == [0, 1, 2]
            await add(3, 0)
            assert await anext(texts) == "3"

    monkeypatch.setattr(client, "attempts", counting)
    asyncio.run(follow())
