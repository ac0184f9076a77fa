"""How long each page of the web UI takes with 100,000 stored runs and a 5,000-task run.

    python -m benchmarks.pages

Each time is from the request to the last byte of the page. The UI asks the history API over loopback, as it would ask
an operator, and both share this process. "First" includes reading the Dag's version and laying out its graph.
"""

import asyncio
import statistics
import sys
import tempfile
import time

import click
from aiohttp import ClientSession, web
from aiohttp.test_utils import TestClient, TestServer

from benchmarks.history import BUDGET, RUNS, WIDE, OverHttp, seed
from dagwright.app.collecting import starting_up
from dagwright.server.history_api import add_history_api
from dagwright.ui.server import serving
from tests.history.seeding import open_database


def pages(attempt: str) -> dict[str, str]:
    return {
        "100 Dags": "",
        "runs": "runs",
        "failed runs": "runs?phase=Failed",
        "grid of a Dag with 50,000 runs": f"dag?dag=dag-0&before={RUNS // 2 + 1}",
        "graph of 5,000 tasks": "run?run=wide",
        "another part of it": f"run?run=wide&focus=t{WIDE - 1}",
        "grid of 25 such runs": "dag?dag=wide&offset=4000",
        "its timeline": "run/timeline?run=wide&offset=4000",
        "its tasks": "run/tasks?run=wide&offset=4000",
        "its XComs": "run/xcoms?run=wide",
        "its details": "run/details?run=wide",
        "its trigger form": "trigger?dag=wide",
        "one of its tasks": f"task?run=wide&task=t{WIDE - 1}",
        "graph of 5,000 instances": "run?run=mapped",
        "one of them": "task?run=mapped&task=each&index=50",
        "end of an 8 MiB log": f"log?run=wide&attempt={attempt}",
        "all XComs": "xcoms",
        "one XCom": "xcom?run=wide&task=t7&key=return_value",
        "pools": "pools",
    }


async def measure(folder: str) -> dict[str, list[float]]:
    database = open_database(f"sqlite:///{folder}/history.db")
    with starting_up():  # As the operator and `dagwright ui` do.
        attempt = await seed(database)

    async def anyone(*_: str) -> bool:
        return True

    app = web.Application()
    add_history_api(app, database, anyone)
    times: dict[str, list[float]] = {}
    async with (
        TestClient(TestServer(app)) as history,
        serving(OverHttp(database, history)) as address,
        ClientSession(raise_for_status=True) as browser,
    ):
        for name, path in pages(attempt).items():
            for _ in range(5):
                began = time.perf_counter()
                async with browser.get(address + path) as response:
                    await response.read()
                times.setdefault(name, []).append(time.perf_counter() - began)
    database.close()
    return times


@click.command(help=__doc__)
def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        times = asyncio.run(measure(folder))
    click.echo(f"{'':36}{'first':>9}{'median':>9}{'of budget':>11}")
    for name, taken in times.items():
        median = statistics.median(taken)
        click.echo(f"{name:36}{taken[0] * 1000:6.0f} ms{median * 1000:6.0f} ms{median / BUDGET:11.2f}")
    sys.exit(any(statistics.median(taken) > BUDGET for taken in times.values()))


if __name__ == "__main__":
    main()
