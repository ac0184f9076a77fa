"""`dagwright xcoms`."""

import json
from typing import Any

import click

from dagwright.api.xcoms import GetXComUsage, ListXComs, XComRow, XComUsage
from dagwright.cli.completion import complete_dags, complete_runs, task_argument
from dagwright.cli.connecting import Target, target_options
from dagwright.cli.listing import dag_name
from dagwright.cli.options import output_option
from dagwright.cli.printing import as_json, moment, note, print_json, print_table
from dagwright.client.base import Client
from dagwright.core.records import instance_name

_SHOWN = 80


@click.command()
@click.argument("run", required=False, shell_complete=complete_runs)
@task_argument
@click.option("--dag", metavar="DAG", shell_complete=complete_dags, help="Only those of this Dag.")
@click.option("--key", metavar="KEY", help="Only those with this key.")
@click.option("--top", is_flag=True, help="Show which tasks store the most.")
@click.option("--limit", type=click.IntRange(1), metavar="N", help="How many. By default all of a run, or else 100.")
@output_option
@target_options(local=True)
def xcoms(
    target: Target,
    run: str | None,
    task: str | None,
    dag: str | None,
    key: str | None,
    top: bool,
    limit: int | None,
    output: str,
) -> None:
    """List the XComs of a run, or the newest of the namespace. `-o json` has whole values."""
    if top and (task or key):
        raise click.UsageError("--top compares tasks, and takes no TASK or --key")
    most = limit or (2**31 if run else 100)

    async def work(client: Client) -> None:
        name = await dag_name(client, dag)
        if top:
            return _print_usage(await client.call(GetXComUsage(dag=name, run=run, limit=limit or 20)), output)
        if run and task:
            await client.instances(run, task, limit=1)  # Tells a misspelt task from one with no XComs.
        found: list[XComRow] = []
        after: str | None = ""
        while after is not None and len(found) < most:
            wanted: dict[str, Any] = {"dag": name, "run": run, "task": task, "key": key, "after": after}
            page = await client.call(ListXComs(**wanted, limit=most - len(found), whole=output == "json"))
            found, after = found + page.xcoms, page.next
        if output == "json":
            print_json([_json(xcom) for xcom in found])
        elif found:
            print_xcoms(found, with_run=run is None)
        else:
            note("No XComs found")
        return note("There are more. Raise --limit to see them") if after else None

    target.run(work)


def print_xcoms(found: list[XComRow], with_run: bool) -> None:
    rows = (
        [xcom.run, instance_name(xcom.task, xcom.map_index), xcom.key, xcom.size, moment(xcom.at), _shown(xcom)]
        for xcom in found
    )
    first = 0 if with_run else 1
    print_table(["RUN", "TASK", "KEY", "BYTES", "TIME", "VALUE"][first:], (row[first:] for row in rows))


def _shown(xcom: XComRow) -> str:
    if xcom.text is None:
        return "(sensitive)"
    return xcom.text if len(xcom.text) <= _SHOWN else xcom.text[: _SHOWN - 1] + "…"


def _json(xcom: XComRow) -> dict[str, Any]:
    return {
        "dag": xcom.dag,
        "run": xcom.run,
        "task": xcom.task,
        "mapIndex": xcom.map_index if xcom.map_index >= 0 else None,
        "key": xcom.key,
        **({"sensitive": True} if xcom.text is None else {"value": json.loads(xcom.text)}),
        "size": xcom.size,
        "time": moment(xcom.at),
    }


def _print_usage(usage: XComUsage, output: str) -> None:
    if output == "json":
        print_json(as_json(usage.tasks))
    else:
        rows = ([user.dag, user.task, user.values, user.size, user.largest] for user in usage.tasks)
        print_table(["DAG", "TASK", "VALUES", "BYTES", "LARGEST"], rows)
    if usage.newest_runs:
        note(f"Only the newest {usage.newest_runs:,} runs are counted")
