"""How long each page of the web UI takes with over a million stored tasks.

    python -m benchmarks.pages [--postgres]

Each time is from the request to the last byte of the page. The UI asks the history API over loopback, as it would ask
an operator, and both share this process. "First" includes reading the Dag's version and laying out its graph.
"""

from functools import partial

from aiohttp import ClientSession

from benchmarks.stored import RUNS, WIDE, Times, command, long_log, over_http, timed
from dagwright.store.database import Database
from dagwright.ui.server import serving


def pages(attempt: str) -> dict[str, str]:
    return {
        "100 Dags": "",
        "runs": "runs",
        "failed runs": "runs?phase=Failed",
        "grid of a Dag with 170,000 runs": f"dag?dag=dag-0&before={RUNS // 2 + 1}",
        "graph of 5,000 tasks": "run?run=wide",
        "the same without a run": "dag/graph?dag=wide",
        "its source": "dag/source?dag=wide&offset=4000",
        "its durations": "dag/durations?dag=wide",
        "another part of it": f"run?run=wide&focus=t{WIDE - 1}",
        "grid of 25 such runs": "dag?dag=wide&offset=4000",
        "its timeline": "run/timeline?run=wide&offset=4000",
        "its tasks": "run/tasks?run=wide&offset=4000",
        "its XComs": "run/xcoms?run=wide",
        "its details": "run/details?run=wide",
        "its trigger form": "trigger?dag=wide",
        "one of its tasks": f"task?run=wide&task=t{WIDE - 1}",
        "graph of 50,000 instances": "run?run=mapped",
        "their grid": "dag?dag=mapped",
        "their timeline": "run/timeline?run=mapped",
        "their XComs": "run/xcoms?run=mapped",
        "one of them": "task?run=mapped&task=each&index=50",
        "end of an 8 MiB log": f"log?run=wide&attempt={attempt}",
        "all XComs": "xcoms",
        "one XCom": "xcom?run=wide&task=t7&key=return_value",
        "pools": "pools",
    }


async def measure(database: Database) -> Times:
    async with (
        over_http(database) as client,
        serving(client) as address,
        ClientSession(raise_for_status=True) as browser,
    ):

        async def load(path: str) -> None:
            async with browser.get(address + path) as response:
                await response.read()

        return await timed({name: partial(load, path) for name, path in pages(await long_log(database)).items()})


if __name__ == "__main__":
    command(__doc__, measure)()
