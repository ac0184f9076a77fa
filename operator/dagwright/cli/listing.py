"""`dagwright list`."""

from collections.abc import Callable
from typing import Any

import click

from dagwright.api.dags import DagRow
from dagwright.api.errors import MissingError
from dagwright.api.pools import ListPools, PoolRow
from dagwright.api.runs import RunRow
from dagwright.cli.completion import complete_dags
from dagwright.cli.connecting import Target, target_options
from dagwright.cli.options import output_option
from dagwright.cli.printing import as_json, counted, moment, note, print_json, print_table, span
from dagwright.client.base import Client
from dagwright.resources.status import Phase


@click.command("list")
@click.argument("kind", type=click.Choice(["dags", "runs", "pools"]), required=False)
@click.option("--dag", metavar="DAG", shell_complete=complete_dags, help="Only this Dag's runs.")
@click.option("--phase", type=click.Choice([*map(str, Phase)], case_sensitive=False), help="Only runs in this phase.")
@click.option("--limit", type=click.IntRange(1), metavar="N", default=20, show_default=True, help="How many runs.")
@output_option
@target_options(local=True)
def list_(target: Target, kind: str | None, dag: str | None, phase: str | None, limit: int, output: str) -> None:
    """List Dags, pools, or the newest runs. By default, Dags and runs."""
    kinds = [kind] if kind else ["runs"] if dag or phase else ["dags", "runs"]

    async def work(client: Client) -> None:
        found: dict[str, Any] = {}
        for each in kinds:
            if each == "runs":
                rows: list[Any] = await _runs(client, dag, Phase(phase) if phase else None, limit)
            else:
                rows = await (client.all_dags() if each == "dags" else client.call(ListPools()))
            if output == "json":
                found[each] = [_json(row) for row in rows]
            elif rows:
                click.echo("\n" if found else "", nl=False)
                found[each] = _PRINTERS[each](rows)
            else:
                note(f"No {each} found in namespace {client.namespace}")
        if output == "json":
            print_json(found[kind] if kind else found)

    target.run(work)


async def dag_name(client: Client, dag: str | None) -> str | None:
    """The name under which the history knows a Dag, which may have been deleted since."""
    try:
        return dag and (await client.dag(dag, spec=False)).name
    except MissingError:
        if (await client.runs(dag, limit=1)).runs:
            return dag
        raise


async def _runs(client: Client, dag: str | None, phase: Phase | None, limit: int) -> list[RunRow]:
    dag, runs, before = await dag_name(client, dag), list[RunRow](), None
    while len(runs) < limit:
        page = await client.runs(dag, phase, before, limit - len(runs))
        runs += page.runs
        if (before := page.next) is None:
            break
    return runs


def _json(row: object) -> dict[str, Any]:
    return {name: value for name, value in as_json(row, "next_run", "since").items() if name != "recent"}


def _print_dags(dags: list[DagRow]) -> None:
    print_table(
        ["DAG", "TASKS", "SCHEDULE", "NEXT RUN", "LAST", "PROBLEM"],
        (
            [
                *(d.name, d.tasks, d.schedule, "suspended" if d.suspended else moment(d.next_run), d.last_result),
                d.problem or d.undelivered,
            ]
            for d in dags
        ),
    )


def _print_runs(runs: list[RunRow]) -> None:
    print_table(
        ["RUN", "DAG", "PHASE", "TYPE", "LOGICAL DATE", "AGE", "TOOK", "TASKS"],
        (
            [
                *(run.ref, run.dag, run.phase, run.run_type, moment(run.logical_date)),
                *(span(run.created_at), span(run.started_at, run.finished_at), counted(run.counts)),
            ]
            for run in runs
        ),
    )


def _print_pools(pools: list[PoolRow]) -> None:
    rows = ([pool.name, pool.slots, pool.used, pool.queued, pool.description] for pool in pools)
    print_table(["POOL", "SLOTS", "USED", "QUEUED", "DESCRIPTION"], rows)


_PRINTERS: dict[str, Callable[[Any], None]] = {"dags": _print_dags, "runs": _print_runs, "pools": _print_pools}
