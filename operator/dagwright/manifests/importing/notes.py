"""What an import tells the user about its choices, and about what it could not take over."""

from collections.abc import Collection, Iterator, Mapping

from dagwright.manifests.importing.exports import Config, is_true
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


def on_paused(paused: Mapping[str, bool] | None, config: Config) -> Iterator[str]:
    advice = "To carry over which are paused, give --dags the output of `airflow dags list -o json`"
    if paused and all(paused.values()):
        yield "Warning: every DAG is paused in Airflow, so all start suspended. List them before you pause them to move"
    elif paused is not None:
        yield f"{sum(paused.values())} of {len(paused)} DAGs are paused in Airflow, and start suspended"
    elif is_true(config.get("core", {}).get("dags_are_paused_at_creation", "")):
        yield f"Warning: with dags_are_paused_at_creation, active DAGs start suspended too. {advice}"
    else:
        yield f"Warning: DAGs that are paused in Airflow will run here. {advice}"


def on_left_out(keys: Collection[str]) -> Iterator[str]:
    if keys:
        yield (
            f"Warning: these variables are left out: {', '.join(map(repr, keys))}. Kubernetes allows only letters, "
            "digits, '-', '_' and '.' in a key. If the files read one, rename it there and add it, or let a task set it"
        )


def on_secrets_backends(config: Config) -> Iterator[str]:
    for section, key in (("secrets", "backend"), ("workers", "secrets_backend")):
        if backend := config.get(section, {}).get(key):
            yield (
                f"Warning: the connections and variables of the secrets backend {backend} are in no export, and "
                "tasks will not ask it. Make a Secret of each connection, and add each variable"
            )
