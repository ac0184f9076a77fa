"""The files that are made from the models."""

import jsonschema
import pytest
import yaml

from dagwright.resources.crds import definitions
from tests.support.machine import ROOT
from tools import generate, schemas

HEAD = "apiVersion: dagwright.dev/v1alpha1\nkind: Dag\nmetadata: {name: a}\n"


def test_none_is_out_of_date():
    stale = [name for name, text in generate.files().items() if (ROOT / name).read_text(encoding="utf-8") != text]
    assert not stale, "run `make generate`"


def spec_fields():
    pending = [
        (crd["spec"]["names"]["kind"], crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["properties"]["spec"])
        for crd in definitions()
    ]
    while pending:
        path, schema = pending.pop()
        inner = schema.get("items") or schema.get("additionalProperties") or schema
        for name, field in inner.get("properties", {}).items():
            yield f"{path}.{name}", field
            pending.append((f"{path}.{name}", field))


def test_spec_fields_describe_their_default_and_never_set_it():
    fields = dict(spec_fields())
    assert fields["Dag.tasks.retryDelay"]["description"].endswith("Default: `10s`.")
    assert [path for path, field in fields.items() if "default" in field or not field.get("description")] == []


def editor_errors(text):
    validator = jsonschema.Draft7Validator(schemas.manifest_schema())
    return [error.json_path for error in validator.iter_errors(yaml.safe_load(text))]


@pytest.mark.parametrize(
    ("text", "errors"),
    [
        (HEAD + "spec: {tasks: [{name: a, script: x, env: {A: 1}, retryDelay: 5m}]}", []),
        ("apiVersion: v1\nkind: Secret\nstringData: {uri: x}", []),
        (HEAD + "spec: {tasks: [{name: a, script: x, retrys: 1}]}", ["$.spec.tasks[0]"]),
        (HEAD + "spec: {tasks: [{name: a, script: x, retryDelay: soon}]}", ["$.spec.tasks[0].retryDelay"]),
    ],
)
def test_the_editors_schema_points_at_mistakes(text, errors):
    assert editor_errors(text) == errors
