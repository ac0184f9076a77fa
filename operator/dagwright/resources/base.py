"""What all resources share: the group, the spelling of fields, and metadata."""

from dataclasses import dataclass
from typing import ClassVar

from pydantic import BaseModel, ConfigDict
from pydantic.alias_generators import to_camel

GROUP = "dagwright.dev"
VERSION = "v1alpha1"
API_VERSION = f"{GROUP}/{VERSION}"

DAG_LABEL = f"{GROUP}/dag"
RUN_LABEL = f"{GROUP}/run"
TASK_LABEL = f"{GROUP}/task"
VARIABLES_LABEL = f"{GROUP}/variables"
# Marks a DagRun that Dagwright created, and names its row in the database.
RUN_ID_ANNOTATION = f"{GROUP}/run-id"
# Lets retention remove a DagRun that no GitOps tool would apply again, such as one from `dagwright trigger`.
DISPOSABLE_ANNOTATION = f"{GROUP}/disposable"


@dataclass(frozen=True)
class Rule:
    """A CEL rule that the API server checks at apply time. The model's own validators say the same in Python."""

    rule: str
    message: str


class Model(BaseModel):
    """Fields are camelCase in manifests. Their docstrings become the descriptions in `kubectl explain`."""

    model_config = ConfigDict(
        alias_generator=to_camel,
        serialize_by_alias=True,
        use_attribute_docstrings=True,
        extra="forbid",
        frozen=True,
        defer_build=True,
    )

    rules: ClassVar[tuple[Rule, ...]] = ()

    def require_one_of(self, *fields: str) -> None:
        given = [field for field in fields if getattr(self, field) is not None]
        if len(given) != 1:
            raise ValueError(f"set exactly one of {', '.join(fields)}")


def one_of(*fields: str) -> Rule:
    flags = ", ".join(f"has(self.{field})" for field in fields)
    return Rule(f"[{flags}].exists_one(given, given)", f"set exactly one of {', '.join(fields)}")


class Metadata(Model):
    model_config = ConfigDict(extra="ignore")

    name: str
    namespace: str = "default"
    uid: str = ""
    generation: int = 1
    labels: dict[str, str] = {}
    annotations: dict[str, str] = {}
