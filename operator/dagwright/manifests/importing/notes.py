"""What an import tells the user about its choices, and about what it could not take over."""

from collections.abc import Collection, Iterator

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
