"""How long questions take with over a million stored tasks: people's, and those of the engine.

    python -m benchmarks.history [--postgres]

People's are timed from the question to the decoded answer, through the history API on loopback. "First" includes
reading the Dag's version, which is then kept.
"""

import asyncio
import subprocess
import sys
from collections.abc import Awaitable, Callable
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import Any

from benchmarks.stored import MAPPED, RUNS, WIDE, Times, command, long_log, over_http, timed
from dagwright.api.dags import ListDags
from dagwright.api.logs import SearchLog
from dagwright.api.pools import ListPoolHolders
from dagwright.api.runs import GetDurations, GetGrid, ListRuns
from dagwright.api.tasks import GetTimeline
from dagwright.api.versions import ListVersions
from dagwright.api.xcoms import GetXComUsage, ListXComs
from dagwright.client.base import Client
from dagwright.core.records import INTERVAL_RUNS, UNMAPPED, ValueKind
from dagwright.resources.status import Phase, State
from dagwright.store import pruning, queries, values
from dagwright.store.changes import ValueGroup
from dagwright.store.database import Database
from dagwright.store.history.sizes import sizes

Work = dict[str, Callable[[], Awaitable[object]]]


def questions(client: Client, attempt: str) -> Work:
    return {
        "100 Dags with their recent runs": lambda: client.call(ListDags(recent=True)),
        "newest runs": client.runs,
        "oldest runs of a Dag": lambda: client.runs("dag-0", before=200),
        "runs in a phase that none is in": lambda: client.runs(phase=Phase.CANCELLED),
        "the same, of one Dag": lambda: client.runs("dag-0", Phase.CANCELLED),
        "its successful runs": lambda: client.runs("dag-0", Phase.SUCCEEDED),
        "successful runs of all Dags by a part of a name": lambda: client.call(
            ListRuns(search="dag", phase=Phase.SUCCEEDED)
        ),
        "runs that need approval": lambda: client.call(ListRuns(needs_approval=True)),
        "runs since a date": lambda: client.call(ListRuns(start="1980-01-01")),
        "runs before a date": lambda: client.call(ListRuns(end="2000-01-01")),
        "durations of 25 runs of 5,000 tasks": lambda: client.call(GetDurations(dag="wide", first_row=4000)),
        "versions of a Dag with 170,000 runs": lambda: client.call(ListVersions(dag="dag-0")),
        "a word that an 8 MiB log lacks": lambda: client.call(SearchLog(run="wide", attempt=attempt, text="absent")),
        "grid of a Dag with 170,000 runs": lambda: client.call(GetGrid(dag="dag-0", before=RUNS // 2 + 1)),
        "run of 5,000 tasks": lambda: client.run("wide"),
        "grid of 25 runs of 5,000 tasks": lambda: client.call(GetGrid(dag="wide", first_row=4000)),
        "its timeline": lambda: client.call(GetTimeline(run="wide", offset=4000)),
        "one of its tasks": lambda: client.task("wide", f"t{WIDE - 1}"),
        "1,000 of its attempts": lambda: client.attempts("wide"),
        "run of 50,000 instances": lambda: client.run("mapped"),
        "its last instances": lambda: client.instances("mapped", "each", offset=MAPPED - 100),
        "its failed instances": lambda: client.instances("mapped", states=[State.FAILED]),
        "the end of its timeline": lambda: client.call(GetTimeline(run="mapped", offset=MAPPED - 100)),
        "its first failure": lambda: client.task("mapped", "each"),
        "its last attempts": lambda: client.attempts("mapped", offset=MAPPED - 1000),
        "1,000 of its XComs": lambda: client.call(ListXComs(run="mapped", limit=1000)),
        "start of an 8 MiB log": lambda: client.log("wide", attempt),
        "end of that log": lambda: client.log("wide", attempt, -(2**16)),
        "XComs of the namespace": lambda: client.call(ListXComs()),
        "XComs of a Dag": lambda: client.call(ListXComs(dag="dag-7")),
        "XComs with a key that none has": lambda: client.call(ListXComs(key="absent")),
        "XComs of a task that none has": lambda: client.call(ListXComs(task="absent")),
        "who stores the most": lambda: client.call(GetXComUsage()),
        "who holds pools": lambda: client.call(ListPoolHolders()),
    }


def engine_calls(database: Database, mapped: int) -> Work:
    run, now = queries.run_by_id(database, RUNS - 1), datetime.now(UTC)
    assert run
    assert run.logical_date
    dag, key = (run.namespace, run.dag), "return_value"
    calls: list[tuple[Any, ...]] = [
        (queries.highest_id,),
        (queries.live_runs,),
        (queries.live_attempts, mapped),
        (queries.instances_of, run.id),
        (queries.run_by_uid, "absent"),
        (queries.run_for_date, *dag, run.logical_date, INTERVAL_RUNS),
        (queries.previous_run, run),
        (queries.last_success, *dag, run.logical_date),
        (queries.states_of, mapped, "each"),
        (values.read_value, ValueGroup(mapped, ValueKind.XCOM, "each", MAPPED - 1), key),
        (values.read_keys, ValueGroup(mapped, ValueKind.XCOM, "each", MAPPED - 1)),
        (values.read_page, mapped, "each", key, UNMAPPED),
        (values.count_values, mapped, "each", key),
        (values.tasks_with_key, mapped, key),
        (values.latest_run_with, run, run.logical_date, "load", key),
        (pruning.dags_with_history,),
        (pruning.surplus_runs, *dag, 100, 0, now.timestamp(), []),
        (pruning.prune_history, *dag, 0, True, []),
        (pruning.prune_logs, *dag, now.timestamp(), now.timestamp() - 3600),
        (pruning.prune_leftovers, 0, []),
        (sizes,),
    ]
    return {f"engine: {call.__name__}": partial(asyncio.to_thread, call, database, *given) for call, *given in calls}


async def measure(database: Database) -> Times:
    words = [str(Path(sys.executable).with_name("dagwright")), "--help"]
    show_help = partial(asyncio.to_thread, lambda: subprocess.run(words, check=True, capture_output=True))
    async with over_http(database) as client:
        work = questions(client, await long_log(database)) | engine_calls(database, (await client.run_row("mapped")).id)
        return await timed(work | {"dagwright --help": show_help})


if __name__ == "__main__":
    command(__doc__, measure)()
