"""What an import tells the user about its choices, and about what it could not take over."""

from collections.abc import Collection, Iterator, Mapping

from dagwright.manifests.importing.reads import NamesRead
from dagwright.resources.base import INITIAL, VARIABLES_LABEL
from dagwright.sdk.variables import initial_name


def on_changed_variables(plain: Collection[str], secret: Collection[str], read: NamesRead) -> Iterator[str]:
    if changed := sorted(read.changed_variables.keys() & {*plain, *secret}):
        yield f"Tasks set these variables, so the exported values are their initial ones: {', '.join(changed)}"
    for key in changed:
        if key in plain and (place := read.top_level_variables.get(key)):
            yield (
                f"Warning: {place}: top-level code gets the exported value of {key!r}, and never what a task has set. "
                "Read it inside a task, or in a template"
            )
    if read.computed_changes and (plain or secret):
        yield (
            f"Warning: these lines set a variable whose key is computed: {', '.join(read.computed_changes)}. That "
            f"fails for an imported one, until you move it to a ConfigMap labelled {VARIABLES_LABEL}: {INITIAL}, or "
            f"for a secret rename its entry of [env] to {initial_name('name')}"
        )


def on_paused(paused: Mapping[str, bool] | None, options: Mapping[str, Mapping[str, str]]) -> Iterator[str]:
    advice = "To carry over which are paused, give --dags the output of `airflow dags list -o json`"
    if paused and all(paused.values()):
        yield "Warning: every DAG is paused in Airflow, so all start suspended. List them before you pause them to move"
    elif paused is not None:
        yield f"{sum(paused.values())} of {len(paused)} DAGs are paused in Airflow, and start suspended"
    elif options.get("core", {}).get("dags_are_paused_at_creation", "").lower() in ("true", "t", "1"):
        yield f"Warning: with dags_are_paused_at_creation, active DAGs start suspended too. {advice}"
    else:
        yield f"Warning: DAGs that are paused in Airflow will run here. {advice}"
