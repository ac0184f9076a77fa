"""JSON Schemas for editors and for Helm, made from the structural schemas that the API server gets."""

from dagwright.resources.base import API_VERSION
from dagwright.resources.crds import KINDS, Schema, structural_schema
from tools.chart_values import Values

_DRAFT = "http://json-schema.org/draft-07/schema#"


def _strict(schema: Schema) -> Schema:
    """Plain JSON Schema, in which a misspelt field is an error, as it is to kubectl."""
    result = {key: value for key, value in schema.items() if key != "nullable" and not key.startswith("x-kubernetes-")}
    for key in ("items", "additionalProperties"):
        if key in result:
            result[key] = _strict(result[key])
    if "properties" in result:
        result["properties"] = {name: _strict(each) for name, each in result["properties"].items()}
        result["additionalProperties"] = False
    return result


def manifest_schema() -> Schema:
    """Checks Dagwright's kinds and accepts all others, since a file may hold Secrets and ConfigMaps too."""
    cases = []
    for kind in KINDS:
        schema = _strict(structural_schema(kind.model))
        schema["properties"] |= {"metadata": {"type": "object"}, "status": {"type": "object"}}
        identity = {"apiVersion": {"const": API_VERSION}, "kind": {"const": kind.name}}
        cases.append({"if": {"properties": identity, "required": list(identity)}, "then": schema})
    return {"$schema": _DRAFT, "title": "Dagwright manifests", "allOf": cases}


def values_schema() -> Schema:
    schema = _strict(structural_schema(Values))
    # Helm passes this to a chart that is another's dependency.
    schema["properties"]["global"] = {"type": "object"}
    return {"$schema": _DRAFT, **schema}
