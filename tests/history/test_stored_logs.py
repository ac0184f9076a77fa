"""Logs in the database: exact within their limits, and marked wherever they are not whole."""

import asyncio
import random
import re
from contextlib import contextmanager

import pytest
import sqlalchemy as sa

from dagwright.core.records import Outcome
from dagwright.resources.settings import Limits
from dagwright.store import logs as storing
from dagwright.store.logs import Log, LogKeeper
from dagwright.store.tables import logs

GAP = re.compile(r"\n\[dagwright: ([0-9,]+) bytes are left out here.*\]\n")


@pytest.fixture(autouse=True)
def quick_writes(monkeypatch):
    monkeypatch.setattr(storing, "_LIVE_DELAY", 0)


@pytest.fixture
def new_log(seeder):
    run = seeder.run("etl", seeder.version({"name": "a", "script": "true"}), name="run")
    instance = seeder.instance(run, "a")

    def make(outcome=None):
        attempt = seeder.attempt(instance, outcome)
        seeder.commit()
        return Log(run.id, attempt.name)

    return make


async def read(client, log, offset=0):
    chunks = [await client.log("run", log.attempt, offset)]
    while chunks[-1].more:
        chunks.append(await client.log("run", log.attempt, chunks[-1].offset))
    return "".join(chunk.text for chunk in chunks), chunks[-1]


async def written(keeper):
    await keeper._writer


def stored(database, column):
    with database.read() as connection:
        return connection.scalar(sa.select(column).select_from(logs))


async def test_a_follower_gets_every_character_once(client, database, new_log):
    keeper, log = LogKeeper(database, Limits()), new_log()
    output, text, offset = "naïve 🙂\n".encode() * 3, "", 0
    for start in range(0, len(output), 3):
        keeper.append(log, output[start : start + 3])
        await written(keeper)
        more, last = await read(client, log, offset)
        text, offset = text + more, last.offset
        assert not last.finished
    keeper.append(log, b"\xff\0")
    await keeper.end(log)
    more, last = await read(client, log, offset)
    assert (text + more, last.finished) == (output.decode() + "\ufffd\0", True)
    assert stored(database, sa.func.count()) == 1
    assert (await read(client, log, -2))[0] == "\ufffd\0"


@pytest.mark.parametrize("size", [0, 4000, 8000, 8001, 50_000])
async def test_past_its_limit_a_log_keeps_its_start_and_end(client, database, new_log, size):
    keeper, log, chance = LogKeeper(database, Limits(logBytes=8000)), new_log(), random.Random(size)
    output = "".join(f"{number}\n" for number in range(size))[:size]
    while log.end < size:
        keeper.append(log, output[log.end : log.end + chance.choice([1, 70, 900, 9000])].encode())
        assert len(log.head) + len(log.tail) <= 8000
        if chance.random() < 0.5:
            await written(keeper)
    await keeper.end(log)
    text, last = await read(client, log)
    assert last.finished
    if size <= 8000:
        assert text == output
    else:
        start, missing, end = GAP.split(text)
        assert start == output[:4000] and output.endswith(end) and 3500 <= len(end) <= 4000
        assert len(start) + int(missing.replace(",", "")) + len(end) == size


async def test_a_long_log_is_compressed_and_read_in_chunks(client, database, new_log):
    keeper, log = LogKeeper(database, Limits()), new_log()
    output = "".join(f"line {number} 🙂\n" for number in range(100_000))
    keeper.append(log, output.encode())
    await keeper.end(log)
    assert (await client.log("run", log.attempt)).more
    assert (await read(client, log))[0] == output
    assert stored(database, sa.func.sum(logs.c.stored)) < len(output) / 4


async def test_the_oldest_logs_make_room(client, database, new_log):
    limits, chance = Limits(allLogsBytes=20_000), random.Random(1)
    keeper, made = LogKeeper(database, limits), [new_log(Outcome.SUCCESS) for _ in range(12)]
    for number, log in enumerate(made):
        keeper = LogKeeper(database, limits) if number == 8 else keeper
        keeper.append(log, chance.randbytes(3000).hex().encode())
        await keeper.end(log)
        assert stored(database, sa.func.sum(logs.c.stored)) <= 20_000
    kept = ["is not stored" not in (await read(client, log))[0] for log in made]
    assert kept == sorted(kept) and 4 <= sum(kept) <= 5


async def test_logs_that_end_together_share_a_write_that_waits_for_the_database(client, database, new_log, monkeypatch):
    keeper, made, write, calls = LogKeeper(database, Limits()), [new_log() for _ in range(5)], database.write, []

    @contextmanager
    def full_at_first():
        calls.append(None)
        if len(calls) == 1:
            raise sa.exc.OperationalError("", None, Exception("database or disk is full"))
        with write() as connection:
            yield connection

    monkeypatch.setattr(database, "write", full_at_first)
    for log in made:
        keeper.append(log, log.attempt.encode())
    await asyncio.gather(*map(keeper.end, made))
    assert len(calls) == 2
    assert [(await read(client, log))[0] for log in made] == [log.attempt for log in made]


async def test_another_keeper_goes_on_where_one_stopped(client, database, new_log):
    first, log = LogKeeper(database, Limits()), new_log()
    log.bookmark = "here"
    first.append(log, b"before ")
    await first.close()
    second = LogKeeper(database, Limits())
    log = await second.resume(log.run_id, log.attempt)
    assert (log.bookmark, log.ended) == ("here", False)
    second.append(log, b"after")
    await second.end(log)
    assert (await read(client, log))[0] == "before after"
    assert (await second.resume(log.run_id, log.attempt)).ended


async def test_a_pod_leads_to_its_attempt_only_within_its_own_namespace(database, seeder):
    run = seeder.run("dag", None)
    attempt = seeder.attempt(seeder.instance(run, "task"))
    attempt.host = "prestarted-pod"
    seeder.commit()
    keeper = LogKeeper(database, Limits())
    asked = [("default", "prestarted-pod"), ("default", "another-pod"), ("other", "prestarted-pod")]
    assert [await keeper.attempt_in(namespace, run.id, pod) for namespace, pod in asked] == [attempt.name, None, None]
