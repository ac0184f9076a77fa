"""A history of over a million tasks to measure on, and the table of times."""

import asyncio
import statistics
import sys
import tempfile
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine, Mapping
from contextlib import ExitStack, asynccontextmanager, closing
from typing import Any, cast

import click
import sqlalchemy as sa
from aiohttp import web
from aiohttp.test_utils import TestClient, TestServer

from dagwright.api.operation import Answer, HistoryQuery, Operation
from dagwright.app.collecting import starting_up
from dagwright.client.answers import parse_answer
from dagwright.client.base import Connection
from dagwright.client.local import LocalClient
from dagwright.core.records import Outcome, RunType
from dagwright.resources.status import Phase, State
from dagwright.server.history_api import add_history_api
from dagwright.server.history_protocol import TOKEN_HEADER
from dagwright.store import queries, tables
from dagwright.store.database import Database
from tests.history.seeding import Seeder, open_database
from tests.support.databases import Postgres

RUNS, DAGS, WIDE, MAPPED = 340_000, 100, 5000, 50_000
BUDGET = 0.3
_ORIGINALS = 10_000
_HOUR = 3600 * 10**6

Times = dict[str, list[float]]


async def seed(database: Database) -> None:
    """Dags `dag-0` (half of all runs) to `dag-99`, 25 runs of `wide`, and one of `mapped`.

    The runs `wide` and `mapped` are the newest of their Dags, and newer than PostgreSQL's statistics.
    """
    seeder = Seeder(database, first_id=RUNS - _ORIGINALS + 1)
    steps = ("extract", "transform", "load")
    small = seeder.version(*({"name": name, "script": "true"} for name in steps), chains=[steps])
    for number in range(_ORIGINALS):
        dag = f"dag-{number // 2 % (DAGS - 1) + 1 if number % 2 else 0}"
        phase = Phase.SUCCEEDED if number % 97 else Phase.FAILED
        run = seeder.run(dag, small, phase, run_type=RunType.SCHEDULED, disposable=True, removed=number < 9000)
        for name in steps:
            instance = seeder.instance(run, name)
            seeder.attempt(instance)
            seeder.xcom(instance, {"rows": number, "path": f"warehouse/{name}/{number}"})
    seeder.commit()
    _copy_back_in_time(database)
    wide = seeder.version(
        *({"name": f"t{n}", "script": "echo {{ ds }}", "dependsOn": [f"t{n // 4}"] if n else []} for n in range(WIDE))
    )
    for left in range(24, -1, -1):
        if left == 0 and database.engine.dialect.name == "postgresql":
            _vacuum(database)
        run = seeder.run("wide", wide, name=f"wide-{left}" if left else "wide")
        for number in range(WIDE):
            instance = seeder.instance(run, f"t{number}")
            if not left:
                attempt = seeder.attempt(instance)
                seeder.xcom(instance, number)
        seeder.commit()
    run = seeder.run("mapped", seeder.version({"name": "each", "script": "true", "expand": {"n": [1]}}), name="mapped")
    for index in range(MAPPED):
        instance = seeder.instance(run, "each", State.SUCCESS if index % 50 else State.FAILED, index)
        seeder.attempt(instance, Outcome.SUCCESS if index % 50 else Outcome.FAILED)
        seeder.xcom(instance, index)
    seeder.commit()
    await seeder.log(attempt, b"".join(b"line %d of a log that is past its limit\n" % n for n in range(300_000)))


def _copy_back_in_time(database: Database) -> None:
    """Far quicker than making each run. The copies' XComs cannot be decrypted, and no question here shows them."""
    for back in range(RUNS - _ORIGINALS, 0, -_ORIGINALS):
        with database.write() as connection:
            for table in (tables.runs, tables.instances, tables.attempts, tables.values):
                run_id, copy = table.c[0], dict[str, Any](table.c.items())
                copy[run_id.name] = run_id - back
                if "name" in copy:
                    copy["name"] += f"-{back}"
                if table is tables.runs:
                    copy["logical_date"] = sa.type_coerce(table.c.logical_date, sa.BigInteger) - back * _HOUR
                    copy |= {"finished_at": table.c.finished_at - back, "removed": sa.true()}
                originals = sa.select(*copy.values()).where(run_id > RUNS - _ORIGINALS)
                connection.execute(table.insert().from_select(list(copy), originals))


def _vacuum(database: Database) -> None:
    """As autovacuum would have, over the time that this history took."""
    with closing(database.engine.raw_connection()) as connection:
        connection.cursor().execute("VACUUM ANALYZE")


class _OverHttp(LocalClient):
    def __init__(self, database: Database, http: TestClient[Any, Any]) -> None:
        super().__init__(database)
        self._http = http

    async def call(self, operation: Operation[Answer]) -> Answer:
        if not isinstance(operation, HistoryQuery):
            return await super().call(operation)
        async with self._http.get(operation.target(self.namespace), headers={TOKEN_HEADER: "any"}) as response:
            response.raise_for_status()
            return cast(Answer, parse_answer(operation, await response.read()))


@asynccontextmanager
async def over_http(database: Database) -> AsyncIterator[Connection]:
    """A client that asks the history API on loopback."""

    async def anyone(*_: str) -> bool:
        return True

    app = web.Application()
    add_history_api(app, database, anyone)
    async with TestClient(TestServer(app)) as http:
        yield _OverHttp(database, http)


async def long_log(database: Database) -> str:
    """The attempt of run `wide` that has it."""
    return (await LocalClient(database).attempts("wide", f"t{WIDE - 1}")).attempts[0].name


async def timed(work: Mapping[str, Callable[[], Awaitable[object]]]) -> Times:
    times: Times = {name: [] for name in work}
    for name, call in work.items():
        for _ in range(5):
            began = time.perf_counter()
            await call()
            times[name].append(time.perf_counter() - began)
    return times


def command(about: str | None, measure: Callable[[Database], Coroutine[Any, Any, Times]]) -> click.Command:
    """Exits 1 if a median is over the budget."""

    @click.command(help=about)
    @click.option("--postgres", is_flag=True, help="Start a PostgreSQL server for it. By default it uses SQLite.")
    @click.option("--database-url", help="An empty database, or one that an earlier call has filled.")
    def main(postgres: bool, database_url: str | None) -> None:
        with ExitStack() as stack:
            folder = stack.enter_context(tempfile.TemporaryDirectory())
            url = stack.enter_context(Postgres()).new_database() if postgres else database_url
            database = stack.enter_context(closing(open_database(url or f"sqlite:///{folder}/history.db")))
            with starting_up():  # As the operator and `dagwright ui` do.
                if not queries.highest_id(database):
                    asyncio.run(seed(database))
            times = asyncio.run(measure(database))
        click.echo(f"{'':44}{'first':>9}{'median':>9}{'of budget':>11}")
        for name, taken in times.items():
            median = statistics.median(taken)
            click.echo(f"{name:44}{taken[0] * 1000:6.0f} ms{median * 1000:6.0f} ms{median / BUDGET:11.2f}")
        sys.exit(any(statistics.median(taken) > BUDGET for taken in times.values()))

    return main
