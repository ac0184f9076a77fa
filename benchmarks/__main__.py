import json
import os
import platform
import signal
import tempfile
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

import click

from benchmarks import xcom_rates
from benchmarks.bare_pods import BarePods
from benchmarks.contestant import Arena, Contestant
from benchmarks.results import Results
from benchmarks.with_airflow import Airflow
from benchmarks.with_dagwright import Dagwright
from benchmarks.workloads import WORKLOADS, Stopwatch, Workload
from tests.support.cluster import connect
from tests.support.images import task_image

_ROWS = [*WORKLOADS, "task-api"]
_WARM_UP = Workload("warm-up", "", "python", 1, chained=True)


@click.command()
@click.argument("rows", nargs=-1, type=click.Choice(_ROWS))
@click.option("--rounds", type=click.IntRange(1), default=3, show_default=True, help="Turns for each contestant.")
@click.option("--size", type=click.IntRange(2), help="Tasks in each row, in place of its own number.")
@click.option("--no-airflow", is_flag=True, help="Leave out Airflow, which takes most of the time.")
@click.option("--count-writes", is_flag=True, help="Count Kubernetes writes. An emulated API server is slow to tell.")
@click.option("--save", type=click.Path(dir_okay=False, path_type=Path), help="Write every sample here, as JSON.")
def main(
    rows: tuple[str, ...], rounds: int, size: int | None, no_airflow: bool, count_writes: bool, save: Path | None
) -> None:
    """Measure the named rows, or all, and print a table. Use a quiet machine."""
    chosen = rows or _ROWS
    workloads = [replace(each, size=size or each.size) for name, each in WORKLOADS.items() if name in chosen]
    results = Results()
    # Unwinds as Ctrl-C does, so that the servers are stopped.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with ExitStack() as cleanup:
        folder = Path(cleanup.enter_context(tempfile.TemporaryDirectory(prefix="dagwright-bench-")))
        arena = Arena(connect(os.environ["TEST_KUBECONFIG"]), task_image(), folder, Stopwatch(), cleanup)
        dagwright = Dagwright(arena, count_writes)
        contestants: list[Contestant] = [dagwright]
        if workloads:
            contestants += [BarePods(arena)] if no_airflow else [BarePods(arena), Airflow(arena)]

        for contestant in contestants:
            contestant.prepare([_WARM_UP, *workloads])
            contestant.take_turn(_WARM_UP)
            results.add(
                "idle, after one task", contestant.name, {name: [mb] for name, mb in contestant.memory().items()}
            )
        for turn in range(rounds):
            for workload in workloads:
                # Each round has another go first, so that a drift in the machine's speed favours none.
                first = turn % len(contestants)
                for contestant in contestants[first:] + contestants[:first]:
                    figures = contestant.take_turn(workload)
                    click.echo(f"{workload.name}, {contestant.name}: {figures['wall time, s'][0]:.1f} s", err=True)
                    results.add(f"{workload.summary} ({workload.size})", contestant.name, figures)
            if "task-api" in chosen:
                results.add("task API, small XComs", dagwright.name, xcom_rates.measure(dagwright))

    emulated = "" if platform.machine() == "x86_64" else ", Kubernetes' own programs emulated"
    click.echo(f"{platform.machine()}, {os.cpu_count()} cores{emulated}. Medians of {rounds} rounds, with the range.\n")
    click.echo("\n".join(results.table([contestant.name for contestant in contestants])))
    if save:
        save.write_text(json.dumps(results.samples, indent=2) + "\n")


main(prog_name="benchmarks/run")
