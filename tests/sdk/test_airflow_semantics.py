"""What Airflow 2.11 and 3.4 do while a file runs: callbacks, timeouts, sensors, `xcom_pull` and rendering."""

import re
from collections import defaultdict

import pytest

from dagwright.airflow.compiling.pulls import with_version
from tests.sdk.test_airflow_files import run, secret_file, states, values

AIRFLOW_2 = "from datetime import *; from airflow import DAG; from dagwright import *"
AIRFLOW_3 = "from datetime import *; from airflow.sdk import DAG; from dagwright import *"

# In Airflow 2, and in Airflow 3.
PULLED = {
    "one": (5, 5),
    "absent": (7, None),
    "gap": ([5], [None, 5]),
    "flattened": ([10, 20, 5], [10, 20, 5]),
    "mapped": ([10, 20], [10, 20]),
    "mapped_once": ([30], 30),
    "index": (20, 20),
    "indexes": ([20, 10], [20, 7, 10]),
    "no_task": (4, None),
    "by_position": (4, 4),
}


@pytest.mark.parametrize("version", [2, 3])
def test_pulls_and_rendering_follow_the_files_version(tmp_path, version):
    result = run(tmp_path, "pulling.py", "--airflow", version)
    expected = {name: by_version[version - 2] for name, by_version in PULLED.items()}
    assert result.value("in_templates") == expected
    assert result.value("in_python") == expected | {"any_key": "only" if version == 2 else "refused", "argument": [30]}
    assert values(result, "group.sibling") == [[1, 2], [1, 2]]
    assert result.value("parsed") == ["25", "[1, 2]", "'007'", "1.5", "None", "(1,)", "a time"]
    assert result.value("attributes") == ["Sales data ann 2", "2024/01 120 UTC", "True default_pool True attributes"]
    assert values(result, "copy") == ["A/copy", "B/copy"]


@pytest.mark.parametrize(
    ("tag", "written"),
    [
        ("{{ ti.xcom_pull() }}", "{{ ti.xcom_pull(airflow=2) }}"),
        ("{{ f(ti.xcom_pull(g(')'),)) }}", "{{ f(ti.xcom_pull(g(')'),airflow=2)) }}"),
        ("{{ '.xcom_pull(a)' }}", "{{ '.xcom_pull(a)' }}"),
    ],
)
def test_only_a_pull_gets_the_version(tag, written):
    assert with_version(tag, 2) == written


def test_each_event_has_one_callback(tmp_path):
    result = run(tmp_path, "calling_back.py")
    events = defaultdict(list)
    for name, index, number, event in re.findall(r"EVENT (\w+) (-?\d) (\d) (\w+)", result.log):
        events[name if index == "-1" else f"{name}[{index}]"].append(f"{event} {number}")
    assert events == {
        "exits[0]": ["success 1"],
        "exits[1]": ["failure 1"],
        "killed": ["retry 1", "success 2"],
        "swallows": ["failure 1"],
        "catches": ["success 1"],
        "gives_up": ["failure 1"],
        "ordered": ["pre 1", "execute 1", "post 1", "success 1"],
        "each[0]": ["failure 1"],
        "each[1]": ["success 1"],
        "each[2]": ["skipped 1"],
        "job": ["submit 1", "success 1"],
        "pods[0]": ["retry 1", "failure 2"],
        "pods[1]": ["success 1"],
    }
    assert states(result, "exits") == ["success", "failed"]
    assert result.ending("swallows") == ("failed", "Timeout")
    assert (result["gives_up"]["state"], result["gives_up"]["tries"]) == ("failed", 1)
    assert [result.value(name) for name in ("catches", "reads", "job")] == ["partial", "saw 17", 3]
    assert result.log.count("FAILED [0]") == 1


def test_connections_old_names_and_a_tasks_own_dates(tmp_path, write):
    file = write(
        """
        with DAG("d", schedule="0 6 1,15 * *", start_date=datetime(2024, 1, 1)):
            env = {"WHO": "{{ conn.crm.login }}"}
            BashOperator(task_id="conn", bash_command="echo $WHO {{ conn.crm.port }}", env=env)
            BashOperator(task_id="old", bash_command="echo {{ prev_ds }} {{ next_ds }}")
            task(lambda prev_execution_date, next_ds: [prev_execution_date.day, next_ds], task_id="python")()
            EmptyOperator(task_id="early", end_date=datetime(2025, 1, 1))
            EmptyOperator(task_id="late", start_date=datetime(2025, 1, 1))
        """,
        imports=AIRFLOW_2,
    )
    result = run(tmp_path, file, secret_file(tmp_path, "crm", "https://ann:hunter2@crm:8443"))
    assert [result.value(name) for name in ("conn", "old", "python")] == [
        "ann 8443",
        "2025-03-01 2025-03-01",
        [1, "2025-03-01"],
    ]
    assert states(result, "early", "late") == ["skipped", "success"]


def test_a_default_that_breaks_its_schema_makes_the_param_required(specs):
    text = """
        params = {"a": Param(None, type="string"), "b": Param("", minLength=1)}
        params["c"] = Param(None, type=["null", "string"])
        with DAG("d", params=params):
            EmptyOperator(task_id="t", params={"d": Param(type="integer"), "e": Param(1, minimum=1)})
    """
    spec = specs(text, imports=AIRFLOW_3)["d"]
    assert {name: set(param) - {"schema"} for name, param in spec["params"].items()} == {
        **{name: set() for name in "abd"},
        **{name: {"optional"} for name in "ce"},
    }
    assert spec["tasks"][0]["params"] == {"e": 1}


@pytest.mark.parametrize(
    ("imports", "polling", "limit"),
    [
        ("from dagwright import *", {"default", "reschedule", "bash"}, {}),
        (AIRFLOW_2, {"reschedule", "bash"}, {"maxActiveTasks": 16}),
        (AIRFLOW_3, {"reschedule", "bash"}, {"maxActiveTasksPerRun": 16}),
    ],
)
def test_the_defaults_of_sensors_and_of_capacity(specs, imports, polling, limit):
    text = """
        with DAG("d"):
            modes = {"default": {}, "poke": {"mode": "poke"}, "reschedule": {"mode": "reschedule"}}
            first = [PythonSensor(task_id=name, python_callable=bool, **mode) for name, mode in modes.items()]
            first >> BashSensor(task_id="bash", bash_command="true", mode="poke")
    """
    spec = specs(text, imports=imports)["d"]
    assert {task["name"] for task in spec["tasks"] if "sensor" in task} == polling
    assert {name: value for name, value in spec.items() if name.startswith("maxActive")} == limit
    assert [task.get("priority") for task in spec["tasks"]] == ([2, 2, 2, 1] if limit else [None] * 4)


@pytest.mark.parametrize(
    ("declared", "image"),
    [
        ('KubernetesPodOperator(task_id="a")', "project"),
        ('KubernetesPodOperator(task_id="a"), task(print, image="own")()', "own"),
        ('task(print, image="own")(), task(print)()', "shared"),
    ],
)
def test_the_callbacks_task_has_an_image_that_imports_the_file(tasks, declared, image):
    text = f'\nwith DAG("d", default_args={{"image": "shared"}}, on_failure_callback=print): {declared}'
    assert tasks(text, image="project")["dag_callbacks"]["image"] == image


def test_a_pod_gets_a_field_of_a_connection_from_its_secret(tasks):
    text = """
        with DAG("d"):
            KubernetesPodOperator(task_id="a", image="i", env_vars={"PW": "{{ conn.my_db.password }}"})
    """
    reference = tasks(text)["a"]["env"]["PW"]["secretKeyRef"]
    assert (reference["name"][:5], reference["key"]) == ("my-db", "password")


def test_work_runs_only_after_its_setup_has_succeeded(tasks):
    text = """
        with DAG("d"):
            create, first = EmptyOperator(task_id="create"), EmptyOperator(task_id="first")
            work = EmptyOperator(task_id="work", trigger_rule="none_failed")
            after = EmptyOperator(task_id="after", trigger_rule="all_done")
            create >> first >> work >> EmptyOperator(task_id="delete").as_teardown(setups=create) >> after
    """
    found = tasks(text, imports=AIRFLOW_3)
    assert found["work"]["when"] == '{{ dag_run.get_task_instance("create").state == "success" }}'
    assert "when" not in found["after"]


def test_what_cannot_be_as_in_airflow_is_refused(errors):
    found = errors("""
        import airflow
        def push(context): context["ti"].xcom_push("k", 1)
        with DAG("d"):
            pod = KubernetesPodOperator(task_id="push", image="i", on_success_callback=push).as_setup()
            KubernetesPodOperator(task_id="conn", image="i", arguments=["{{ conn.db.password }}"])
            KubernetesPodOperator(task_id="field", image="i", arguments=["{{ task.absent }}"])
            pod >> EmptyOperator(task_id="work") >> EmptyOperator(task_id="anyway", trigger_rule="all_done")
    """)
    causes = "too late for xcom_push", "conn is a Secret", "task.absent is not known", "after its setup push has failed"
    assert [cause in line for cause, line in zip(causes, found, strict=True)] == [True] * 4
