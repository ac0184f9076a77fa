"""The CustomResourceDefinitions, made from the models.

The schemas are structural: no references and no unions. A spec field's default is named in its description and never
set in the schema, since the API server would then fill it in, and hide what a task leaves to the Dag's `defaults`.
"""

import json
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

from pydantic.fields import FieldInfo
from pydantic.json_schema import GenerateJsonSchema
from pydantic_core import core_schema

from dagwright.resources.asset_update import AssetUpdate
from dagwright.resources.backfill import Backfill
from dagwright.resources.base import GROUP, VERSION, Choice, Model, Rule, validations
from dagwright.resources.dag import Dag
from dagwright.resources.dagrun import DagRun
from dagwright.resources.descriptions import descriptions
from dagwright.resources.notifier import Notifier
from dagwright.resources.pool import Pool
from dagwright.resources.status import Reported
from dagwright.resources.task_template import TaskTemplate
from dagwright.resources.values import format_duration

Schema = dict[str, Any]


def _column(name: str, path: str, kind: str = "string", wide: bool = False) -> Schema:
    return {"name": name, "type": kind, "jsonPath": path} | ({"priority": 1} if wide else {})


_READY = _column("Ready", '.status.conditions[?(@.type=="Ready")].status')
_REASON = _column("Reason", '.status.conditions[?(@.type=="Ready")].reason')
_MESSAGE = _column("Message", '.status.conditions[?(@.type=="Ready")].message', wide=True)
_AGE = _column("Age", ".metadata.creationTimestamp", "date")
_DAG = _column("Dag", ".spec.dag")
_PHASE = _column("Phase", ".status.phase")


@dataclass(frozen=True)
class Kind:
    model: type[Dag | DagRun | Backfill | Pool | Notifier | AssetUpdate | TaskTemplate]
    short_name: str
    columns: tuple[Schema, ...]
    selectable: tuple[str, ...] = ()

    @property
    def name(self) -> str:
        return self.model.__name__

    @property
    def plural(self) -> str:
        return f"{self.name.lower()}s"


KINDS = (
    Kind(
        Dag,
        "dg",
        (
            _READY,
            _REASON,
            _column("Schedule", ".status.schedule"),
            # Not of type date: kubectl shows those as an age, which a time in the future does not have.
            _column("Next run", ".status.nextRun"),
            _column("Last result", ".status.lastResult"),
            _column("Tasks", ".status.tasks", "integer", wide=True),
            _column("Last run", ".status.lastRun", wide=True),
            _column("Undelivered", '.status.conditions[?(@.type=="Undelivered")].message', wide=True),
        ),
    ),
    Kind(
        DagRun,
        "dr",
        (
            _DAG,
            _PHASE,
            _column("Progress", ".status.progress"),
            _column("Logical date", ".status.logicalDate"),
            _REASON,
            _column("Type", ".status.runType", wide=True),
            _column("Finished", ".status.finishedAt", "date", wide=True),
        ),
        selectable=(".status.phase", ".spec.dag"),
    ),
    Kind(
        Backfill,
        "bf",
        (
            _DAG,
            _PHASE,
            *(_column(count.title(), f".status.{count}", "integer") for count in ("total", "succeeded", "failed")),
            _column("Start", ".spec.start", wide=True),
            _column("End", ".spec.end", wide=True),
        ),
    ),
    Kind(
        Pool,
        "dpool",
        (
            _column("Slots", ".spec.slots", "integer"),
            _column("Used", ".status.used", "integer"),
            _column("Queued", ".status.queued", "integer"),
        ),
    ),
    Kind(
        Notifier,
        "dnotifier",
        (
            _READY,
            _REASON,
            _column("Connection", ".spec.connection"),
            _column("Waiting", ".status.waiting", "integer"),
            _column("Last delivery", ".status.lastDelivery", "date"),
        ),
    ),
    Kind(
        AssetUpdate,
        "dupdate",
        (_column("Asset", ".spec.asset"), _READY, _REASON, _column("Dags", ".status.dags")),
        selectable=(".status.phase",),
    ),
    Kind(TaskTemplate, "dtemplate", (_READY, _REASON, _column("Description", ".spec.description"))),
)


def default_text(field: FieldInfo) -> str:
    """The default as a user would write it, or "" if the field has none or an empty one."""
    default = field.get_default(call_default_factory=True)
    if field.is_required() or isinstance(default, Model) or default in (None, "", [], {}):
        return ""
    if isinstance(default, timedelta):
        return format_duration(default)
    return str(default) if isinstance(default, str) else json.dumps(default)


class _Structural(GenerateJsonSchema):
    def nullable_schema(self, schema: core_schema.NullableSchema) -> Schema:
        # The API server drops a null here, which leaves the field unset.
        return self.generate_inner(schema["schema"])

    def default_schema(self, schema: core_schema.WithDefaultSchema) -> Schema:
        return self.generate_inner(schema["schema"])

    def model_schema(self, schema: core_schema.ModelSchema) -> Schema:
        result = super().model_schema(schema)
        model: type[Model] = schema["cls"]
        for name, field in model.model_fields.items():
            text = descriptions(model).get(name, "")
            if not issubclass(model, Reported) and (default := default_text(field)):
                text = f"{text} Default: `{default}`.".lstrip()
            if text and (field.alias or name) in result["properties"]:
                result["properties"][field.alias or name]["description"] = text
        if issubclass(model, Choice):
            return result | _one_of(model, result["properties"])
        return result | validations(*model.rules) if model.rules else result


def _is_typed(field: Schema) -> bool:
    """To CEL, a list of untyped items is untyped too."""
    return "$ref" in field or ("type" in field and ("items" not in field or _is_typed(field["items"])))


def _one_of(model: type[Choice], fields: dict[str, Schema]) -> Schema:
    is_typed = all(_is_typed(fields[name]) for name in model.choices)
    count = " + ".join(f"(has({'self' if is_typed else 'dyn(self)'}.{name}) ? 1 : 0)" for name in model.choices)
    if is_typed and not model.extra_choice:
        return validations(Rule(f"{count} == 1", model.choice_error()))
    # CEL can reach an untyped field only through `dyn`, and Kubernetes does not guarantee even that. So CEL checks only
    # "at most one", which passes if it sees none, and `anyOf` checks "at least one".
    some = {"anyOf": [{"required": [name]} for name in (*model.choices, model.extra_choice) if name]}
    return some | validations(Rule(f"{count} <= 1", model.choice_error()))


def _inline(schema: Schema, known: dict[str, Schema]) -> Schema:
    target = known[schema["$ref"].rpartition("/")[2]] if "$ref" in schema else {}
    # A class's docstring is for programmers. Users get the field's.
    result = {key: value for key, value in target.items() if key != "description"} | schema
    for key in ("$ref", "$defs", "title"):
        result.pop(key, None)
    if "const" in result:
        result["enum"] = [result.pop("const")]
    if "properties" in result:
        result.pop("additionalProperties", None)
        result["properties"] = {name: _inline(each, known) for name, each in result["properties"].items()}
    for key in ("items", "additionalProperties"):
        if key in result:
            result[key] = _inline(result[key], known)
    return result


def structural_schema(model: type[Model]) -> Schema:
    schema = model.model_json_schema(schema_generator=_Structural)
    return _inline(schema, schema.get("$defs", {}))


def _root_schema(kind: Kind) -> Schema:
    schema = structural_schema(kind.model)
    fields = schema["properties"]
    fields |= {"apiVersion": {"type": "string"}, "kind": {"type": "string"}, "metadata": {"type": "object"}}
    # A default status, so that a resource which no operator has seen says so, and does not look healthy.
    unseen = kind.model.model_fields["status"].default.model_dump(mode="json")
    fields["status"]["default"] = {name: value for name, value in unseen.items() if value}
    fields["status"]["properties"]["observedGeneration"] |= {"format": "int64", "default": unseen["observedGeneration"]}
    return schema | {"required": ["spec"]}


def definition(kind: Kind) -> Schema:
    version = {
        "name": VERSION,
        "served": True,
        "storage": True,
        "subresources": {"status": {}},
        "additionalPrinterColumns": [*kind.columns, _AGE, _MESSAGE],
        **({"selectableFields": [{"jsonPath": path} for path in kind.selectable]} if kind.selectable else {}),
        "schema": {"openAPIV3Schema": _root_schema(kind)},
    }
    names = {
        "kind": kind.name,
        "plural": kind.plural,
        "singular": kind.name.lower(),
        "shortNames": [kind.short_name],
        "categories": ["dagwright"],
    }
    return {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": f"{kind.plural}.{GROUP}"},
        "spec": {"group": GROUP, "scope": "Namespaced", "names": names, "versions": [version]},
    }


def definitions() -> list[Schema]:
    return [definition(kind) for kind in KINDS]
