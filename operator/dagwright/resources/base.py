"""What all resources share: the group, the spelling of fields, and metadata."""

from dataclasses import dataclass
from typing import Any, ClassVar, Self

from pydantic import BaseModel, ConfigDict, model_validator
from pydantic.alias_generators import to_camel

GROUP = "dagwright.dev"
VERSION = "v1alpha1"
API_VERSION = f"{GROUP}/{VERSION}"

DAG_LABEL = f"{GROUP}/dag"
RUN_LABEL = f"{GROUP}/run"
TASK_LABEL = f"{GROUP}/task"
VARIABLES_LABEL = f"{GROUP}/variables"
# As the value of that label: each key counts only until a task sets or deletes the variable.
INITIAL = "initial"
# Marks a DagRun that Dagwright created, and names its row in the database.
RUN_ID_ANNOTATION = f"{GROUP}/run-id"
# Lets retention remove a DagRun that no GitOps tool would apply again, such as one from `dagwright trigger`.
DISPOSABLE_ANNOTATION = f"{GROUP}/disposable"
# On a DagRun: it is deleted, and not run, if the history has a run of its name.
ONCE_ANNOTATION = f"{GROUP}/once"
# On a DagRun, a Backfill or an AssetUpdate: the user who created it.
REQUESTED_BY_ANNOTATION = f"{GROUP}/requested-by"
# On a DagRun, as "GENERATION USER": the user whose write of `spec.cancel` or `spec.suspend` made that generation.
CHANGED_BY_ANNOTATION = f"{GROUP}/changed-by"
LONGEST_USER_NAME = 512


@dataclass(frozen=True)
class Rule:
    """A CEL rule that the API server checks at apply time. The model's own validators say the same in Python."""

    rule: str
    message: str


def validations(*rules: Rule) -> dict[str, Any]:
    """The rules as keys of a schema."""
    return {"x-kubernetes-validations": [{"rule": each.rule, "message": each.message} for each in rules]}


def immutable(field: str) -> Rule:
    same = f"has(self.{field}) == has(oldSelf.{field}) && (!has(self.{field}) || self.{field} == oldSelf.{field})"
    return Rule(same, f"{field} cannot be changed. Create another resource")


class Model(BaseModel):
    """Fields are camelCase in manifests. Their docstrings become the descriptions in `kubectl explain`."""

    model_config = ConfigDict(
        alias_generator=to_camel,
        serialize_by_alias=True,
        extra="forbid",
        frozen=True,
        defer_build=True,
    )

    rules: ClassVar[tuple[Rule, ...]] = ()


class Choice(Model):
    """Exactly one of its `choices` is set, or its `extra_choice` with at most one. The CRD gets the same rule."""

    choices: ClassVar[tuple[str, ...]]
    extra_choice: ClassVar[str | None] = None

    @classmethod
    def choice_error(cls) -> str:
        extra = f", or {cls.extra_choice} with at most one of those" if cls.extra_choice else ""
        return f"set exactly one of {', '.join(cls.choices)}{extra}"

    @model_validator(mode="after")
    def _has_one(self) -> Self:
        count = sum(getattr(self, field) is not None for field in self.choices)
        if count > 1 or not (count or (self.extra_choice and getattr(self, self.extra_choice))):
            raise ValueError(self.choice_error())
        return self


class Metadata(Model):
    model_config = ConfigDict(extra="ignore")

    name: str
    namespace: str = "default"
    uid: str = ""
    generation: int = 1
    creation_timestamp: str | None = None
    labels: dict[str, str] = {}
    annotations: dict[str, str] = {}

    @property
    def requested_by(self) -> str:
        return self.annotations.get(REQUESTED_BY_ANNOTATION, "")[:LONGEST_USER_NAME]

    @property
    def changed_by(self) -> str:
        """Who wrote this generation, or "". An annotation that a later write has left in place does not count."""
        generation, _, user = self.annotations.get(CHANGED_BY_ANNOTATION, "").partition(" ")
        if generation == str(self.generation):
            return user[:LONGEST_USER_NAME]
        return self.requested_by if self.generation == 1 else ""
