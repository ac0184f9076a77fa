import json
from pathlib import Path

import pytest

from dagwright.manifests.loading import ManifestError, load, read
from dagwright.resources.problems import Problem

HEAD = "apiVersion: dagwright.dev/v1alpha1\nkind: Dag\nmetadata: {name: pay-outs}\n"
DAG = HEAD + "spec:\n  dagId: pay_outs\n  tasks:\n    - name: a\n      script: 'true'\n"


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def file(text, name="dag.yaml"):
    path = Path(name)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path


def test_configuration_counts_and_other_kinds_do_not():
    items = [
        {"kind": "Secret", "data": {"a": "w6k=\n", "b": "eA=="}, "stringData": {"b": "new"}, "type": "Opaque"},
        {"kind": "ConfigMap", "data": {"a": "1"}},
        {"kind": "ConfigMap", "data": {"b": "2"}, "metadata": {"name": "v", "labels": {"dagwright.dev/variables": ""}}},
        {"kind": "Service", "spec": 1},
        {"kind": "Pool", "apiVersion": "storage.example.com/v1"},
        {"kind": "Pool", "apiVersion": "dagwright.dev/v1alpha1", "spec": {"slots": 2}, "status": {"any": 1}},
    ]
    items = [{"apiVersion": "v1", "metadata": {"name": "x"}} | item for item in items]
    manifests = load([file(json.dumps({"apiVersion": "v1", "kind": "List", "items": items}), "all.json")])
    assert manifests.secrets == {"x": {"a": "é", "b": "new"}}
    assert manifests.config_maps == {"x": {"a": "1"}, "v": {"b": "2"}}
    assert manifests.variables == {"b": "2"}
    assert [pool.spec.slots for pool in manifests.pools] == [2]


def test_a_folder_is_read_to_its_depth():
    file(DAG, "dags/sales/a.yml")
    file(DAG.replace("pay-outs", "second").replace("pay_outs", "other"), "dags/z.yaml")
    for name, text in {"values.yaml": "replicas: 1", ".git/x.yaml": "{", "notes.txt": "{", "x.py": "exit(1)"}.items():
        file(text, f"dags/{name}")
    manifests = load([Path("dags"), Path("dags/z.yaml")])
    assert [dag.metadata.name for dag in manifests.dags] == ["pay-outs", "second"]
    assert manifests.dag("pay_outs") is manifests.dag("pay-outs") is manifests.dags[0]
    with pytest.raises(ManifestError, match="Choose one with --dag"):
        manifests.dag(None)
    with pytest.raises(ManifestError, match='Did you mean "second"'):
        manifests.dag("secnd")


def test_a_problem_is_explained_with_file_and_line():
    manifests = load([file("# payouts\n---\n" + DAG)])
    problem = Problem(("spec", "tasks", 0, "script"), "bad")
    assert manifests.explain(manifests.dag(None), [problem]) == ["dag.yaml:10: tasks[0].script: bad"]


def test_a_field_that_is_left_empty_is_not_set():
    spec = load([file(DAG + "      dependsOn:\n      env:\n  params: {p: {default: }}\n")]).dag(None).spec
    assert (spec.tasks[0].depends_on, spec.tasks[0].env, spec.params["p"].required) == ([], {}, False)


@pytest.mark.parametrize(
    ("text", "error"),
    [
        (DAG + "      depends_on: []", '9: tasks[0].depends_on: unknown field. Did you mean "dependsOn"?'),
        (DAG + "  schedule: {cron: '@daily', timezone: UTC}", 'Did you mean "timeZone"?'),
        (DAG + "  schedule: '@daily'", "9: schedule: must be a mapping with fields such as cron, every"),
        (DAG + "      dependsOn: b", "9: tasks[0].dependsOn: must be a list, such as [b]"),
        (DAG + "      retries: '2'", "must be a whole number, not the text '2'"),
        (DAG + "      triggerRule: all_sucess", 'Did you mean "all_success"?'),
        (DAG + "      script: again", "9: tasks[0].script: is set twice"),
        (DAG + "      env: {A: 18446744073709551617}", "rounds integers past 64 bits"),
        (DAG.replace("'true'", "true"), "8: tasks[0].script: must be text. Put it in quotes"),
        (DAG.replace("name: a", "name: a b"), "7: tasks[0].name: may have only the characters A-Za-z0-9_.-"),
        (DAG.replace("pay-outs", "pay_outs"), "3: metadata.name: 'pay_outs' is no Kubernetes name"),
        (DAG.replace("pay-outs}", "a, lables: {}}"), '3: metadata.lables: unknown field. Did you mean "labels"?'),
        (DAG.replace("kind: Dag", "kind: DAG"), '2: kind: no kind "DAG". Did you mean "Dag"?'),
        (DAG.replace("v1alpha1", "v1"), "1: apiVersion: must be 'dagwright.dev/v1alpha1'"),
        (DAG.replace(".dev", ".io"), "1: apiVersion: must be"),
        (DAG.replace("kind: Dag\n", ""), "1: kind: is required"),
        (HEAD, "1: spec: is required"),
        ("- a", "1: a manifest must be a mapping"),
        (DAG + "---\n" + DAG, '12: metadata.name: dag.yaml:3 has a Dag "pay-outs" too'),
        ("apiVersion: v1\nkind: Secret\nmetadata: {name: a}\ndata: {a: hunter 2}", "4: data.a: is not base64"),
    ],
)
def test_an_error_names_the_line_the_field_and_the_cause(text, error):
    (found,) = read([file(text)]).errors
    assert found.startswith("dag.yaml:")
    assert error in found


def test_every_error_of_every_file_is_reported():
    broken = file(DAG + "      retrys: 1\n      timeout: 5\n---\n[")
    with pytest.raises(ManifestError) as raised:
        load([broken, Path("gone.yaml")])
    places = [line.split(": ")[0] for line in str(raised.value).splitlines()]
    assert places == ["dag.yaml:9", "dag.yaml:10", "dag.yaml:12", "gone.yaml"]


def test_a_value_that_lost_its_spelling_is_pointed_out():
    text = DAG + "      env: {PY: 3.10, LAND: NO, N: '1', OK: 1}\n      retries: 0x2\n      branch: yes\n"
    manifests = load([file(text)])
    assert manifests.dag(None).spec.tasks[0].env == {"PY": 3.1, "LAND": False, "false": "1", "OK": 1}
    assert [warning.partition(". If")[0] for warning in manifests.warnings] == [
        "dag.yaml:9: tasks[0].env.PY: 3.10 is read as 3.1",
        "dag.yaml:9: tasks[0].env.LAND: NO is read as false",
        "dag.yaml:9: tasks[0].env.false: N is read as false",
    ]
