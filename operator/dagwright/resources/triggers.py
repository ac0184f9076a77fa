"""An entry of a Dag's `triggers`: a webhook that starts a run."""

from collections import Counter
from typing import Annotated

from pydantic import AfterValidator, Field

from dagwright.resources.base import Model
from dagwright.resources.values import JsonObject

# The Secret, in the Dag's namespace, with which senders prove themselves.
WEBHOOK_SECRET = "dagwright-webhooks"
MOST_TRIGGERS = 20


class Trigger(Model):
    name: Annotated[str, Field(pattern=r"^[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?$", max_length=63)]
    """The last part of its address, `/hooks/NAMESPACE/DAG/NAME`."""
    when: str | None = None
    """A condition on `body`, `headers` and `query`. A request for which it is false starts no run."""
    params: JsonObject = {}
    """The run's params, with templates over the same names. A single expression keeps its type."""
    secret_key: Annotated[str, Field(pattern=r"^[A-Za-z0-9_.-]+$", max_length=253)] | None = None
    """The key of the sender's token in the Secret `dagwright-webhooks`. By default `DAG.NAME`."""

    def key_in_secret(self, dag: str) -> str:
        return self.secret_key or f"{dag}.{self.name}"


def _check_names(triggers: list[Trigger]) -> list[Trigger]:
    for name, count in Counter(trigger.name for trigger in triggers).items():
        if count > 1:
            raise ValueError(f'the name "{name}" is used twice. Give each trigger its own')
    return triggers


Triggers = Annotated[
    list[Trigger],
    Field(
        max_length=MOST_TRIGGERS,
        json_schema_extra={"x-kubernetes-list-type": "map", "x-kubernetes-list-map-keys": ["name"]},
    ),
    AfterValidator(_check_names),
]
