"""The API's description in OpenAPI 3.1, made from the operations' models."""

import inspect
from importlib.metadata import version
from typing import Any

from pydantic import TypeAdapter
from pydantic.alias_generators import to_camel
from pydantic.json_schema import GenerateJsonSchema, JsonSchemaMode, JsonSchemaValue

from dagwright.api.actions import Created
from dagwright.api.catalog import OPERATIONS
from dagwright.api.errors import ERRORS, Refusal
from dagwright.api.operation import NAMESPACE, Operation
from dagwright.api.views import adapter
from dagwright.resources.descriptions import descriptions

Schema = dict[str, Any]

_REFERENCE = "#/components/schemas/{model}"
_IN_NAMESPACE = {"type": "string", "pattern": f"^{NAMESPACE}$"}


class _Described(GenerateJsonSchema):
    """Takes the description of each field from the docstring below it."""

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False

    def model_schema(self, schema: Any) -> JsonSchemaValue:
        return _describe(schema["cls"], super().model_schema(schema))

    def dataclass_schema(self, schema: Any) -> JsonSchemaValue:
        return _describe(schema["cls"], super().dataclass_schema(schema))


def openapi(root: str = "") -> Schema:
    """`root` is the path under which the server answers."""
    answers = {Refusal, *(kind.answer_type() for kind in OPERATIONS)}
    wanted: list[tuple[Any, JsonSchemaMode, TypeAdapter[Any]]] = [
        *((kind, "validation", adapter(kind)) for kind in OPERATIONS),
        *((answer, "serialization", adapter(answer)) for answer in answers),
    ]
    found, shared = TypeAdapter.json_schemas(wanted, ref_template=_REFERENCE, schema_generator=_Described)
    schemas, paths = shared["$defs"], dict[str, Schema]()
    errors = {str(error.status): {"$ref": f"#/components/responses/{name}"} for name, error in ERRORS.items()}
    for kind in OPERATIONS:
        arguments = schemas.pop(found[kind, "validation"]["$ref"].rpartition("/")[2])
        answer = _json(found[kind.answer_type(), "serialization"])
        if kind.answer_type() is bytes:
            answer = {"content": {"application/octet-stream": {}}}
        responses = {"200": {"description": "The answer.", **answer}}
        if kind.answer_type() is Created:
            responses = {"200": {"description": "It existed.", **answer}, "201": {"description": "Created.", **answer}}
        described = _operation(kind, arguments) | {"responses": responses | errors}
        paths.setdefault(kind.route(), {})[kind.method.lower()] = described
    refusal = _json(found[Refusal, "serialization"])
    return {
        "openapi": "3.1.0",
        "info": {"title": "Dagwright", "version": version("dagwright")},
        "servers": [{"url": root or "/"}],
        "security": [{"bearer": []}],
        "paths": paths,
        "components": {
            "schemas": schemas,
            "responses": {name: {"description": error.__doc__, **refusal} for name, error in ERRORS.items()},
            "securitySchemes": {
                "bearer": {"type": "http", "scheme": "bearer", "description": "A Kubernetes token, or an ID token."}
            },
        },
    }


def _operation(kind: type[Operation[Any]], arguments: Schema) -> Schema:
    fields, required = arguments["properties"], arguments.get("required", [])
    in_path = {"namespace": _IN_NAMESPACE} if "{namespace}" in kind.route() else {}
    in_path |= {name: fields.pop(name) for name in kind.path_fields()}
    parameters = [_parameter(name, "path", True, schema) for name, schema in in_path.items()]
    summary, _, more = inspect.cleandoc(kind.__doc__ or "").partition("\n\n")
    described: Schema = {
        "operationId": kind.__name__[0].lower() + kind.__name__[1:],
        "tags": [kind.__module__.rpartition(".")[2]],
        "summary": summary,
        **({"description": more} if more else {}),
        "parameters": parameters,
    }
    if kind.method == "GET":
        parameters += [_parameter(name, "query", name in required, schema) for name, schema in fields.items()]
        return described
    required = [name for name in required if name in fields]
    body = {"type": "object", "properties": fields, "required": required, "additionalProperties": False}
    return described | {"requestBody": {"required": bool(required), **_json(body)}}


def _parameter(name: str, place: str, required: bool, schema: Schema) -> Schema:
    """An address cannot hold a null, and leaves the argument out in its place."""
    if len(choices := [each for each in schema.get("anyOf", ()) if each != {"type": "null"}]) == 1:
        schema = choices[0] | {key: value for key, value in schema.items() if key not in ("anyOf", "default")}
    about = {"description": schema["description"]} if "description" in schema else {}
    return {"name": name, "in": place, "required": required, **about, "schema": schema}


def _json(schema: Schema) -> Schema:
    return {"content": {"application/json": {"schema": schema}}}


def _describe(source: type, schema: Schema) -> Schema:
    for name, text in descriptions(source).items():
        if field := schema.get("properties", {}).get(to_camel(name)):
            field["description"] = text
    return schema
