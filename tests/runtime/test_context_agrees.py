"""Templates, `GET /context` and Python tasks offer the same names, with the same values."""

import json

import pytest

from dagwright.airflow.compiling.old_names import REPLACEMENTS
from dagwright.runtime.context import Context
from dagwright.runtime.other_instances import OtherInstance
from dagwright.sdk.context_names import NAMES, OBJECTS
from dagwright.server.task_context import context_values
from dagwright.templates import names as in_templates
from tests.runtime.runs import dag, python, run
from tests.templates.helpers import facts

PATHS = {name: name for name in NAMES} | {
    f"{name}.{attribute}": key for name, attributes in OBJECTS.items() for attribute, key in attributes.items()
}
# One task reads all three, since values such as `idempotency_key` differ between tasks.
READS_ALL = f"""
    import functools, json, os, urllib.request

    def as_json(value):
        return sorted(value) if isinstance(value, set) else value.isoformat()

    def main(rendered, **context):
        with open(os.environ["DAG_TOKEN_FILE"]) as token:
            headers = dict(Authorization="Bearer " + token.read().strip())
        request = urllib.request.Request(os.environ["DAG_API"] + "/context", headers=headers)
        served = json.load(urllib.request.build_opener(urllib.request.ProxyHandler(dict())).open(request))
        found = dict(template=rendered, http=dict(), python=dict(), names=list(context))
        for path in {list(PATHS)}:
            name, *attributes = path.split(".")
            found["http"][path] = functools.reduce(dict.__getitem__, attributes, served[name])
            found["python"][path] = functools.reduce(getattr, attributes, context[name])
        return json.dumps(found, default=as_json)
"""


@pytest.fixture(scope="module")
def found(tmp_path_factory):
    rendered = {path: f"{{{{ {path} }}}}" for path in PATHS}
    reader = python("reads", READS_ALL, {"rendered": rendered}, dependsOn=["first"], expand={"n": [7]}, retries=2)
    manifest = dag({"name": "first", "empty": True}, reader, params={"p": {}}, timeZone="Asia/Tokyo")
    result = run(tmp_path_factory.mktemp("agrees"), manifest, args=("--logical-date", "2026-03-01", "-p", "p=1"))
    return json.loads(result.value("reads"))


def test_all_three_give_the_same_values(found):
    assert found["template"] == found["http"] == found["python"]
    assert found["template"].keys() == PATHS.keys()


def test_the_values_are_those_of_the_try(found):
    values = found["template"]
    assert (values["ds"], values["dag_run.logical_date"]) == ("2026-03-01", "2026-03-01T00:00:00+09:00")
    assert (values["upstream_states"], values["task.upstream_task_ids"]) == ({"first": "success"}, ["first"])
    assert (values["item"], values["ti.max_tries"], values["dag_run.conf"]) == ({"n": 7}, 2, {"p": 1})
    assert len(values["idempotency_key"]) == 32


def test_python_has_every_name_of_templates_and_adds_only_what_a_template_cannot_have(found):
    names = set(found["names"]) - {"n"}
    assert in_templates.NAMES.keys() <= names
    assert names - in_templates.NAMES.keys() - REPLACEMENTS.keys() == {
        "conn",
        "expanded_ti_count",
        "task_state_store",
        "asset_state_store",
        "outlet_events",
    }


def test_with_a_server_a_python_task_has_links_also_to_other_tasks():
    known = facts(server_url="https://dags.example", run_name="sales-1", run_row_id=7, map_index=2)
    context = Context(None, {"context": context_values(known), "limit": 1000, "downstream": []})
    pages = "https://dags.example/ns/default"
    assert context["run"].url == context["dag_run"].url == f"{pages}/run?run=sales-1~7"
    assert context["ti"].log_url == f"{pages}/task?run=sales-1~7&task=load&index=2"
    assert OtherInstance(None, context, "sum", -1, "failed").log_url == f"{pages}/task?run=sales-1~7&task=sum"
