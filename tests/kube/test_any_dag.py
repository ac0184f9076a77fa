"""Every Dag that the CRD's schema accepts either builds its pods or is refused with a message."""

import asyncio
from collections import Counter
from datetime import UTC, datetime
from pathlib import Path

import orjson
import pytest
import yaml
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from jsonschema import Draft4Validator

from dagwright.app.preview import preview_pod
from dagwright.core.failures import TaskError
from dagwright.core.pod_shape import type_errors
from dagwright.engine.checking import check_dag
from dagwright.kube.parsing import parse
from dagwright.resources.dag import Dag
from dagwright.resources.problems import InvalidError
from dagwright.resources.settings import Settings
from dagwright.templates.renderer import Renderer

CRD = yaml.safe_load((Path(__file__).parents[2] / "crds/dags.yaml").read_text())
SPEC = CRD["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["properties"]["spec"]
TASK, DEFAULTS = SPEC["properties"]["tasks"]["items"], SPEC["properties"]["defaults"]
POD_FIELDS = ["podTemplate", "env", "envFrom", "resources", "expand", "expandItems", "params", "image", "connections"]
KINDS = ["script", "command", "args", "python", "sql", "http", "wait", "trigger", "empty"]

WORDS = st.sampled_from(["a", "main", "name", "key", "cpu", "type", "secretRef", "secretKeyRef", "prefix", "spec"])
TEXTS = WORDS | st.sampled_from(["", "1Gi", "{{ ds }}", "{{ [1] }}", "{{ none }}", "{{", "\0"]) | st.text(max_size=5)
NUMBERS = st.integers(-(2**63), 2**63 - 1) | st.floats(allow_nan=False, allow_infinity=False)
JSON = st.recursive(
    st.none() | st.booleans() | NUMBERS | TEXTS,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(WORDS | TEXTS, inner, max_size=3),
    max_leaves=5,
)

# Random JSON is hardly ever near enough to a pod to reach the code that builds one. Damaged copies of this are.
CONTAINER = {
    "name": "main",
    "image": "a",
    "terminationMessagePath": "/a",
    "env": [{"name": "A", "value": "a"}],
    "envFrom": [{"secretRef": {"name": "a"}}],
    "ports": [{"containerPort": 1}],
    "resources": {"limits": {"cpu": 1}},
    "securityContext": {"capabilities": {"add": ["NET_BIND_SERVICE"]}, "windowsOptions": {}},
    "volumeMounts": [{"name": "a", "mountPath": "/a"}],
}
TEMPLATE = {
    "metadata": {"labels": {"a": "a"}, "annotations": {"a": "a"}, "finalizers": ["a/a"]},
    "spec": {
        "containers": [CONTAINER],
        "initContainers": [{"name": "a", "securityContext": {}}],
        "volumes": [{"name": "a", "emptyDir": {}}],
        "serviceAccountName": "a",
        "securityContext": {"runAsUser": 1},
        "ports": [],
    },
}


def paths_in(value):
    for step, item in value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ():
        yield (step,)
        yield from ((step, *rest) for rest in paths_in(item))


def replaced(value, path, new):
    if not path:
        return new
    copy = value.copy()
    copy[path[0]] = replaced(value[path[0]], path[1:], new)
    return copy


TEMPLATES = st.builds(replaced, st.just(TEMPLATE), st.sampled_from(list(paths_in(TEMPLATE))), JSON)


def accepted_by(schema):
    if "enum" in schema:
        return st.sampled_from(schema["enum"])
    match schema.get("type"):
        case "object" if "properties" in schema:
            return some_fields(schema, schema["properties"], schema.get("required", ()))
        case "object":
            values = accepted_by(schema["additionalProperties"]) if "additionalProperties" in schema else JSON
            return st.dictionaries(WORDS | TEXTS, values, min_size=schema.get("minProperties", 0), max_size=2)
        case "array":
            return st.lists(accepted_by(schema["items"]), min_size=schema.get("minItems", 0), max_size=2)
        case "string":
            return st.from_regex(schema["pattern"], fullmatch=True) if "pattern" in schema else TEXTS
        case "integer" | "number":
            return st.integers(int(schema.get("minimum", -(2**63))), int(schema.get("maximum", 2**63 - 1)))
        case "boolean":
            return st.booleans()
    return JSON


def some_fields(schema, optional, required=()):
    """Only a few at a time, since one refused field hides what the others would do."""
    values = {name: accepted_by(field) for name, field in schema["properties"].items()}
    if "podTemplate" in values:
        values["podTemplate"] |= TEMPLATES
    names = st.lists(st.sampled_from([name for name in optional if name in values]), max_size=2)
    return names.flatmap(lambda chosen: st.fixed_dictionaries({name: values[name] for name in (*required, *chosen)}))


def dag_spec(kind=None, task=None, **fields):
    return {"tasks": [{"name": "it", **(kind or {"script": "true"}), **(task or {})}], **fields}


def with_template(templates):
    return st.fixed_dictionaries({}, optional={"podTemplate": templates})


ANY_KIND = st.one_of([st.fixed_dictionaries({kind: accepted_by(TASK["properties"][kind])}) for kind in KINDS])
SPECS = st.one_of(
    st.builds(dag_spec, task=st.fixed_dictionaries({"podTemplate": TEMPLATES})),
    st.builds(dag_spec, task=with_template(TEMPLATES), defaults=with_template(TEMPLATES)),
    st.builds(dag_spec, task=some_fields(TASK, POD_FIELDS), defaults=some_fields(DEFAULTS, POD_FIELDS)),
    st.builds(dag_spec, ANY_KIND, some_fields(TASK, [name for name in TASK["properties"] if name not in KINDS])),
    some_fields(SPEC, SPEC["properties"]).map(lambda fields: dag_spec() | fields),
).filter(Draft4Validator(SPEC).is_valid)


async def build_pods(spec, renderer):
    dag = parse(Dag, {"metadata": {"name": "any", "namespace": "default"}, "spec": spec})
    plan = await check_dag(dag, Settings(), renderer)
    date = datetime(2026, 3, 1, tzinfo=UTC)
    names = [name for name, task in plan.tasks.items() if task.kind.runs_in_pod]
    return [await preview_pod(dag, plan, name, 0, {}, date, {}) for name in names]


def test_a_dag_builds_its_pods_or_is_refused_with_a_message():
    outcomes = Counter()

    @settings(max_examples=600, derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck))
    @given(SPECS)
    def check(spec):
        try:
            pods = runner.run(build_pods(spec, renderer))
        except (InvalidError, TaskError) as error:
            assert str(error) and getattr(error, "reason", None) != "InternalError"
            outcomes["refused"] += 1
        else:
            for pod in orjson.loads(orjson.dumps(pods)):
                assert [each["name"] for each in pod["spec"]["containers"]].count("main") == 1
                assert pod["spec"]["restartPolicy"] == "Never"
                outcomes["built"] += 1

    with asyncio.Runner() as runner:
        renderer = runner.run(Renderer(Settings().limits).__aenter__())
        try:
            check()
        finally:
            runner.run(renderer.__aexit__(None, None, None))
    assert min(outcomes["built"], outcomes["refused"]) > 100, outcomes


@pytest.mark.parametrize("fields", [{"task": {"envFrom": [{}] * 1000}}, {"chains": [[1] * 100] * 100}])
def test_a_long_list_of_wrong_entries_costs_one_error(fields):
    with pytest.raises(InvalidError) as refusal:
        parse(Dag, {"metadata": {"name": "any"}, "spec": dag_spec(**fields)})
    assert len(refusal.value.problems) == 1


@pytest.mark.parametrize("spec", [{"tolerations": [None]}, {"containers": [{"name": "main", "envFrom": [None]}]}])
def test_an_empty_entry_in_a_list_of_objects_is_refused(spec):
    [error] = type_errors({"spec": spec})
    assert error.endswith("[0]: must be an object, not null")
