"""`dagwright graph`: a Dag's tasks and dependencies."""

import json
from collections.abc import Iterator
from graphlib import TopologicalSorter
from pathlib import Path
from typing import Any

import click

from dagwright.cli.files import checked, dag_option, file_argument, load_files, pick_dag
from dagwright.cli.printing import print_table
from dagwright.cli.settings import settings_options
from dagwright.core.plan import Plan
from dagwright.resources.task import Task, TriggerRule


@click.command("graph")
@file_argument
@dag_option
@settings_options
@click.option("-o", "--output", type=click.Choice(["table", "json", "mermaid"]), default="table", show_default=True)
def graph(file: Path, dag_name: str | None, settings: dict[str, Any], output: str) -> None:
    """Show the tasks and dependencies of the Dag in FILE."""
    manifests = load_files([file], settings)
    plan = checked(manifests, pick_dag(manifests, dag_name))
    if output == "json":
        click.echo(json.dumps({"tasks": list(plan.tasks), "edges": _edges(plan)}))
    elif output == "mermaid":
        click.echo("\n".join(_mermaid(plan)))
    else:
        print_table(["TASK", "KIND", "AFTER"], _rows(plan))


def _edges(plan: Plan) -> list[tuple[str, str]]:
    return [(name, after) for name in plan.tasks for after in plan.downstream[name]]


def _traits(task: Task, plan: Plan) -> list[str]:
    traits = {
        "mapped": task.name in plan.expansions,
        "branch": task.branch,
        "short circuit": task.short_circuit,
        "sensor": task.sensor,
        "conditional": task.when is not None,
        "teardown": task.teardown_for,
        "finally": task.final,
        str(task.trigger_rule): task.trigger_rule is not TriggerRule.ALL_SUCCESS,
    }
    return [trait for trait, applies in traits.items() if applies]


def _rows(plan: Plan) -> Iterator[tuple[str, str, str]]:
    """One task a line, each below all that it depends on."""
    names = sorted(TopologicalSorter(plan.upstream).static_order(), key=lambda name: plan.tasks[name].final)
    for task in (plan.tasks[name] for name in names):
        yield task.name, ", ".join([task.kind, *_traits(task, plan)]), ", ".join(plan.upstream[task.name])


def _mermaid(plan: Plan) -> Iterator[str]:
    # A task's own name may be one of Mermaid's words, such as `end`.
    ids = {name: f"t{index}" for index, name in enumerate(plan.tasks)}

    def node(task: Task) -> str:
        label = "<br>".join([task.name, *(f"({trait})" for trait in _traits(task, plan))])
        return f'{ids[task.name]}["{label}"]'

    yield "flowchart LR"
    yield from (f"  {node(task)}" for task in plan.tasks.values() if task.group is None)
    for index, (group, members) in enumerate(plan.groups.items()):
        yield f'  subgraph g{index}["{group}"]'
        yield from (f"    {node(plan.tasks[name])}" for name in members)
        yield "  end"
    yield from (f"  {ids[before]} --> {ids[after]}" for before, after in _edges(plan))
