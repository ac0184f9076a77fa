"""The priorities that Airflow's `weight_rule` gives: a task's own weight, and that of all before or after it."""

from collections import defaultdict
from functools import cache
from graphlib import CycleError, TopologicalSorter

from dagwright.sdk.dags import DAG
from dagwright.sdk.declaring import DeclarationError


@cache
def total_weights(dag: DAG, upstream: bool) -> dict[str, int]:
    """Each task's priority. Sets of tasks are bit masks, which keeps this quick for thousands of tasks."""
    relatives = {task.task_id: task.get_direct_relative_ids(upstream) for task in dag.tasks}
    try:
        order = list(TopologicalSorter(relatives).static_order())
    except CycleError as error:
        raise DeclarationError(f"these tasks wait for each other: {', '.join(error.args[1])}") from None
    counted: dict[str, int] = {}
    of_weight: dict[int, int] = defaultdict(int)
    for position, name in enumerate(order):
        counted[name] = 1 << position
        own = dag.task_dict[name].priority_weight
        of_weight[1 if own is None else own] |= counted[name]
        for relative in relatives[name]:
            counted[name] |= counted[relative]
    return {
        name: sum(weight * (tasks & having).bit_count() for weight, having in of_weight.items())
        for name, tasks in counted.items()
    }
