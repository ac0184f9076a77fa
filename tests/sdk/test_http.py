"""The Python operators of `http` tasks."""

import pytest


def test_they_compile_to_http_tasks(tasks):
    found = tasks("""
        with DAG("d", default_args={"conn_id": "warehouse", "http_conn_id": "api"}):
            submit = HttpOperator(task_id="submit", method="post", path="/jobs", json={"day": "{{ ds }}", "n": 0},
                expect=[201, 409], request_timeout=90, pool="api")
            HttpSensor(task_id="done", path=f"/jobs/{submit.output}", query={"of": submit.output},
                until="{{ response.json.done }}", poke_interval=5, timeout=600)
            HttpOperator.partial(task_id="each", method="DELETE", until="{{ response.json }}").expand(
                path=["/a/1", "/a/2"])
    """)
    request = {"method": "POST", "path": "/jobs", "json": {"day": "{{ ds }}", "n": 0}, "expect": [201, 409]}
    assert found["submit"] == {"http": {"connection": "api", **request, "timeout": "1m30s"}, "pool": "api"}
    assert found["done"] == {
        "dependsOn": ["submit"],
        "sensor": {"interval": "5s", "timeout": "10m"},
        "http": {
            "connection": "api",
            "path": '/jobs/{{ ti.xcom_pull("submit") }}',
            "query": {"of": '{{ ti.xcom_pull("submit") }}'},
            "until": "{{ response.json.done }}",
        },
    }
    assert found["each"]["http"]["path"] == "{{ item.path | safe }}"
    assert found["each"]["http"]["until"] == "{{ response.json }}"


def test_a_param_that_is_the_whole_path_stays_one_piece(tasks):
    found = tasks("""
        @dag
        def flow(where="a"):
            HttpOperator(task_id="a", url="https://a.test", path=where)
        flow()
    """)
    assert found["a"]["http"]["path"] == "{{ params.where }}"


@pytest.mark.parametrize(
    ("call", "words"),
    [
        ("HttpOperator(task_id='a')", "needs either http_conn_id"),
        ("HttpOperator(task_id='a', url='http://a', body={})", "Give data as json="),
        ("HttpOperator(task_id='a', url='http://a', pre_execute=print)", "runs no Python"),
        ("HttpSensor(task_id='a', url='http://a', until=bool)", "until is a template"),
        ("HttpSensor(task_id='a', url='http://a', silent_fail=True)", "silent_fail"),
    ],
)
def test_what_they_refuse(errors, call, words):
    [error] = errors(f"\nwith DAG('d'): {call}")
    assert words in error
