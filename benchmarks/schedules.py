"""CPU time of the largest schedules and failure reports: `python -m benchmarks.schedules [FAILED_INSTANCES]`."""

import sys
import time
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from itertools import islice

from dagwright.core.failure_details import run_details
from dagwright.core.planning import plan_dag
from dagwright.core.progress import Progress
from dagwright.core.records import Instance, RunRecord, RunType
from dagwright.core.timetable import Timetable
from dagwright.resources.dag import DagSpec, Schedule
from dagwright.resources.status import State
from dagwright.resources.values import MOST_CRON_LINES

CLOCK_CHANGE = datetime(2026, 3, 29, 0, 30, tzinfo=UTC)


def show(what: str, work: Callable[[], object]) -> None:
    began = time.process_time()
    work()
    print(f"{what}: {(time.process_time() - began) * 1000:.1f} ms")


def measure_lines(what: str, lines: list[str]) -> None:
    table = Timetable(Schedule.model_validate({"cron": lines}), "Europe/Berlin", CLOCK_CHANGE)
    summer = CLOCK_CHANGE + timedelta(days=7)
    show(f"{what}, at a clock change", lambda: table.skip_to_latest(CLOCK_CHANGE - timedelta(days=7), CLOCK_CHANGE))
    show(f"{what}, 1,000 intervals", lambda: list(islice(table.between(summer, summer.replace(year=2036)), 1000)))


def measure_failures(count: int) -> None:
    plan = plan_dag(DagSpec.model_validate({"tasks": [{"name": "each", "empty": True, "expand": {"n": [1]}}]}))
    progress = Progress(plan, (Instance(1, "each", index, State.FAILED, "ExitCode") for index in range(count)))
    record = RunRecord(1, "default", "run", "dag", RunType.MANUAL, 0)
    show(f"the details of {count:,} failed instances", lambda: run_details(record, progress))


def main() -> None:
    measure_lines("one line", ["0 2 * * *"])
    measure_lines("the most lines", [f"{minute} 2 * * *" for minute in range(MOST_CRON_LINES)])
    measure_lines("the most times of day", [f"* 2 * * * {3 * n}-{3 * n + 2}" for n in range(MOST_CRON_LINES)])
    measure_failures(int(sys.argv[1]) if sys.argv[1:] else 50_000)


if __name__ == "__main__":
    main()
