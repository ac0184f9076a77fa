"""The addresses of the server's pages, for notifications, templates and Python tasks.

The names of namespaces, Dags, runs and tasks have only characters that a URL may hold, so nothing is quoted.
"""

from __future__ import annotations


def exact_run(name: str, row_id: int | None) -> str:
    """How a link names a run, so that it still leads there once another run has the name."""
    return name if row_id is None else f"{name}~{row_id}"


def dag_url(server_url: str, namespace: str, dag: str) -> str:
    return f"{server_url}/ns/{namespace}/dag?dag={dag}"


def run_url(server_url: str, namespace: str, run: str) -> str:
    return f"{server_url}/ns/{namespace}/run?run={run}"


def task_url(server_url: str, namespace: str, run: str, task: str, map_index: int | None = None) -> str:
    """The page with the log. A `map_index` of None or -1 stands for the whole task."""
    index = "" if map_index is None or map_index < 0 else f"&index={map_index}"
    return f"{server_url}/ns/{namespace}/task?run={run}&task={task}{index}"


def log_url(server_url: str, namespace: str, run_name: str, row_id: int | None, task: str, map_index: int) -> str:
    """`ti.log_url`. Where there is no server, it is the command that shows the log."""
    if not server_url:
        return f"dagwright logs -n {namespace} {run_name} {task}"
    return task_url(server_url, namespace, exact_run(run_name, row_id), task, map_index)
