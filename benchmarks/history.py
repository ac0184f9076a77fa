"""How long each question takes with 100,000 stored runs, and how long `dagwright --help` does.

    python -m benchmarks.history [--database-url URL]

Each time is from the question to the decoded answer, through the history API on loopback. "First" includes reading
the Dag's version, which is then kept.
"""

import asyncio
import json
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Any

import click
from aiohttp import web
from aiohttp.test_utils import TestClient, TestServer

from dagwright.client.base import Client, View
from dagwright.client.local import LocalClient
from dagwright.core.records import Outcome, RunType
from dagwright.resources.status import Phase, State
from dagwright.server.history_api import add_history_api
from dagwright.server.history_protocol import ROOT, TOKEN_HEADER, adapter
from dagwright.store.database import Database
from tests.history.seeding import Seeder, open_database

RUNS, DAGS, WIDE = 100_000, 100, 5000
BUDGET, HELP_BUDGET = 0.3, 0.15


async def seed(database: Database) -> str:
    """Dags `dag-0` (half of all runs) to `dag-99`, 25 runs of `wide`, and one of `mapped`. Gives a long log's attempt.

    The runs `wide` and `mapped` are the newest of their Dags.
    """
    seeder = Seeder(database)
    steps = ("extract", "transform", "load")
    small = seeder.version(*({"name": name, "script": "true"} for name in steps), chains=[steps])
    for number in range(RUNS):
        dag = f"dag-{number // 2 % (DAGS - 1) + 1 if number % 2 else 0}"
        run = seeder.run(dag, small, Phase.SUCCEEDED if number % 97 else Phase.FAILED, run_type=RunType.SCHEDULED)
        for name in steps:
            instance = seeder.instance(run, name)
            seeder.attempt(instance)
            seeder.xcom(instance, {"rows": number, "path": f"warehouse/{name}/{number}"})
        if number % 2000 == 0:
            seeder.commit()
    wide = seeder.version(
        *({"name": f"t{n}", "script": "echo {{ ds }}", "dependsOn": [f"t{n // 4}"] if n else []} for n in range(WIDE))
    )
    for left in range(24, -1, -1):
        run = seeder.run("wide", wide, name=f"wide-{left}" if left else "wide")
        for number in range(WIDE):
            instance = seeder.instance(run, f"t{number}")
            if not left:
                attempt = seeder.attempt(instance)
                seeder.xcom(instance, number)
        seeder.commit()
    run = seeder.run("mapped", seeder.version({"name": "each", "script": "true", "expand": {"n": [1]}}), name="mapped")
    for index in range(WIDE):
        instance = seeder.instance(run, "each", State.SUCCESS if index % 50 else State.FAILED, index)
        seeder.attempt(instance, Outcome.SUCCESS if index % 50 else Outcome.FAILED)
        seeder.xcom(instance, index)
    seeder.commit()
    await seeder.log(attempt, b"".join(b"line %d of a log that is past its limit\n" % n for n in range(300_000)))
    return attempt.name


class OverHttp(LocalClient):
    def __init__(self, database: Database, http: TestClient[Any, Any]) -> None:
        super().__init__(database)
        self._http = http

    async def ask(self, answer: type[View], question: str, **arguments: Any) -> View:
        params, headers = {"arguments": json.dumps(arguments)}, {TOKEN_HEADER: "any"}
        async with self._http.get(f"{ROOT}/default/{question}", params=params, headers=headers) as response:
            response.raise_for_status()
            found: View = adapter(answer).validate_json(await response.read())
            return found


def questions(client: Client, attempt: str) -> dict[str, Callable[[], Awaitable[object]]]:
    return {
        "100 Dags with their recent runs": client.dags,
        "newest runs": client.runs,
        "oldest runs of a Dag": lambda: client.runs("dag-0", before=200),
        "runs in a phase that none is in": lambda: client.runs(phase=Phase.CANCELLED),
        "grid of a Dag with 50,000 runs": lambda: client.grid("dag-0", before=RUNS // 2 + 1),
        "run of 5,000 tasks": lambda: client.run("wide"),
        "grid of 25 runs of 5,000 tasks": lambda: client.grid("wide", first_row=4000),
        "its timeline": lambda: client.timeline("wide", offset=4000),
        "one of its tasks": lambda: client.task("wide", "t4999"),
        "1,000 of its attempts": lambda: client.attempts("wide"),
        "run of 5,000 instances": lambda: client.run("mapped"),
        "its last instances": lambda: client.instances("mapped", "each", offset=WIDE - 100),
        "start of an 8 MiB log": lambda: client.log("wide", attempt),
        "end of that log": lambda: client.log("wide", attempt, -(2**16)),
        "XComs of the namespace": client.xcoms,
        "XComs of a Dag": lambda: client.xcoms(dag="dag-7"),
        "XComs with a key that none has": lambda: client.xcoms(key="absent"),
        "who stores the most": client.xcom_usage,
        "who holds pools": lambda: client.ask(list[Any], "pool_holders"),
    }


async def measure(url: str) -> dict[str, list[float]]:
    database = open_database(url)
    attempt = await seed(database)
    with database.write() as connection:
        if connection.dialect.name == "postgresql":
            connection.exec_driver_sql("ANALYZE")  # As autovacuum would have, over the time that this history took.

    async def anyone(*_: str) -> bool:
        return True

    app = web.Application()
    add_history_api(app, database, anyone)
    times: dict[str, list[float]] = {}
    async with TestClient(TestServer(app)) as http:
        for name, question in questions(OverHttp(database, http), attempt).items():
            for _ in range(5):
                began = time.perf_counter()
                await question()
                times.setdefault(name, []).append(time.perf_counter() - began)
    database.close()
    return times


def help_times() -> list[float]:
    times = []
    for _ in range(5):
        began = time.perf_counter()
        subprocess.run([Path(sys.executable).with_name("dagwright"), "--help"], check=True, capture_output=True)
        times.append(time.perf_counter() - began)
    return times


@click.command(help=__doc__)
@click.option("--database-url", help="An empty database. By default, SQLite in a temporary folder.")
def main(database_url: str | None) -> None:
    with tempfile.TemporaryDirectory() as folder:
        times = asyncio.run(measure(database_url or f"sqlite:///{folder}/history.db"))
    rows = [(name, taken, BUDGET) for name, taken in times.items()] + [("dagwright --help", help_times(), HELP_BUDGET)]
    click.echo(f"{'':36}{'first':>9}{'median':>9}{'of budget':>11}")
    for name, taken, budget in rows:
        median = statistics.median(taken)
        click.echo(f"{name:36}{taken[0] * 1000:6.0f} ms{median * 1000:6.0f} ms{median / budget:11.2f}")
    sys.exit(any(statistics.median(taken) > budget for _, taken, budget in rows))


if __name__ == "__main__":
    main()
