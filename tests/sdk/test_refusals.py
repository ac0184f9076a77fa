"""What is wrong or unsupported is refused with its file, its line and what to write instead."""

import time

import pytest

import dagwright
from dagwright import DAG, BashOperator, DeclarationError, EmptyOperator, task
from dagwright.airflow.names import MODULES

S3 = "from airflow.providers.amazon.aws.hooks.s3 import S3Hook"
ANY_DAG = "EmptyOperator(task_id='t', dag=DAG('d'))"


@pytest.mark.parametrize(
    ("text", "line", "words"),
    [
        (f"{S3}\nS3Hook()", 3, "S3Hook needs the package apache-airflow-providers-amazon. Install it"),
        (f"{S3}\ndef f():\n  S3Hook()\nwith DAG('d'): task(lambda: f(), task_id='t')()", 4, "S3Hook needs"),
        (f"{S3}\nclass Own(S3Hook): pass\ndef f(): Own()\nwith DAG('d'): task(f)()", 3, "S3Hook needs"),
        ("from airflow.operators.subdag import SubDagOperator as P\nP.partial()", 3, "Use a TaskGroup"),
        ("from airflow.settings import LOG_FORMAT\nf'{LOG_FORMAT}/x'", 3, "LOG_FORMAT is not supported"),
        (
            "import airflow.settings\ndef f(): airflow.settings.Session()\nwith DAG('d'): task(f)()",
            3,
            "Session is not",
        ),
        ("def f():\n  from airflow.models import XCom\n  XCom.clear()\nwith DAG('d'): task(f)()", 4, "ti.xcom_push"),
        ("with DAG('d', deadline=5): EmptyOperator(task_id='a')", 2, "deadline is a timedelta"),
        ("import os\nos._exit(3)", 1, "Python exited with 3"),
        pytest.param(
            f"assert datetime.now().timestamp() < {time.time() + 10**6}\n{ANY_DAG}",
            2,
            "with the clock moved on",
            id="a file that fails later on",  # Every worker must give it the same name.
        ),
        ("import no_such_package", 2, "import it inside the task"),
        ("x = 1\ndef (", 3, "SyntaxError"),
        ("import sys\nsys.exit(0)", 3, "SystemExit"),
        ('if Variable.get("stage") == "prod": pass', 2, "'stage' has no value until a task runs"),
        ('with DAG("d"):\n  BashOperator(task_id="t", bash_command=f"rm {datetime.now():%F}")', 3, "from the clock"),
        ('import uuid\nEmptyOperator(task_id="t", dag=DAG(str(uuid.uuid4())))', 3, "from the clock or from chance"),
    ],
)
def test_a_file_that_cannot_be_compiled(errors, text, line, words):
    [error] = errors("\n" + text)
    assert error.startswith(f"flow.py:{line}: ")
    assert words in error


def test_one_pass_reports_every_use_of_what_is_not_supported(errors):
    found = errors("""
        from airflow.models import XCom, Pool, Log
        XCom.clear()
        Pool.get_pools()
    """)
    assert [line.partition(" is not")[0] for line in found] == [
        "flow.py:3: airflow.models.XCom",
        "flow.py:4: airflow.models.Pool",
    ]


def test_only_a_plain_import_gives_what_is_not_supported(specs):
    found = specs(f"""
        import abc, importlib, typing
        import airflow.models
        from airflow.models import XCom
        class Unused(XCom, abc.ABC): pass
        def hinted(one: typing.Optional[XCom], other: XCom | None) -> XCom: pass
        assert not hasattr(airflow.models, "XCom")
        try:
            from airflow.operators.subdag import SubDagOperator as chosen
        except ImportError:
            chosen = hinted
        try:
            importlib.import_module("airflow.providers.google")
        except ModuleNotFoundError:
            {ANY_DAG}
        assert chosen is hinted
    """)
    assert list(found) == ["d"]


@pytest.mark.parametrize(
    ("command", "words"),
    [
        ("{% set t %}{{ f(ds) }}{% endset %}echo {{ t | upper }}", "needs nothing else of the template"),
        ("{% for n in [1] %}echo {{ f(n) }}{% endfor %}", "needs nothing else of the template"),
        ("echo {{ f({'a': {'b': 1}}) }}", "write }} as } }"),
    ],
)
def test_a_macro_function_is_refused_where_its_value_would_be_wrong(errors, command, words):
    declared = f'BashOperator(task_id="a", bash_command={command!r})'
    [error] = errors(f'\nwith DAG("d", user_defined_macros={{"f": str}}): {declared}')
    assert words in error


def test_one_pass_reports_every_task(errors):
    found = errors("""
        class Own(WaitSensor):
            def execute(self, context): ...
        with DAG("d", start_date=datetime(2024, 1, 1), user_defined_macros={"f": len}):
            EmptyOperator(task_id="queue", queue="gpu")
            EmptyOperator(task_id="later", start_date=datetime(2025, 1, 1), when="{{ true }}")
            WaitSensor(task_id="retry", time_to_wait=1, on_execute_callback=print)
            BashOperator(task_id="file", bash_command="missing.sh")
            DateTimeSensor(task_id="macro", target_time="{{ f(ds) }}")
            Own(task_id="own", time_to_wait=1)
            BashOperator.partial(task_id="pools", bash_command="x").expand(pool=["a"])
            KubernetesPodOperator(task_id="label", image="i", node_selector={"day": "{{ ds }}"})
            task(lambda: 1, task_id="call")(2)
            EmptyOperator(task_id="param", params={"x": object()})
            TimeSensor(task_id="type", target_time="noon")
        DAG("empty")
    """)
    expected = [
        "5: queue: queue is not supported",
        "6: later: a task with when= can have no start_date",
        "7: retry: a WaitSensor runs no Python, so it cannot have on_execute_callback",
        "8: file: found no template missing.sh",
        "9: macro: f is a Python function",
        "10: own: a WaitOperator runs no Python",
        "11: pools: pool is the same for all instances",
        "12: label: the pod's spec.nodeSelector.day: cannot be a template",
        "13: call: cannot call its function: too many positional arguments",
        "14: param: params.x goes in the manifest",
        "15: type: an argument has the wrong type",
        "16: empty: the DAG has no tasks",
    ]
    assert [line[8 : 8 + len(start)] for line, start in zip(found, expected, strict=True)] == expected


@task
def work(x=None):
    pass


@pytest.mark.parametrize(
    ("declare", "words"),
    [
        (lambda: EmptyOperator(task_id="t", retires=1), 'no argument retires. Did you mean "retries"'),
        (lambda: EmptyOperator(task_id="t", default_args={"executor": "a"}), "executor is not supported. Remove"),
        (lambda: EmptyOperator(task_id="two words"), "cannot be a task_id"),
        (lambda: [EmptyOperator(task_id="t") for _ in "ab"], "already used at line"),
        (lambda: DAG("d", access_control={"ops": ["can_read"]}), "access_control is not supported"),
        (lambda: BashOperator(task_id="t", bash_command="x", output_encoding="cp1252"), "output_encoding"),
        (lambda: BashOperator.partial(task_id="t").expand(command=["x"]), 'Did you mean "bash_command"'),
        (lambda: work() >> work, "Call it first"),
        (lambda: list(work()), "cannot be looped over"),
        (lambda: work.expand(x={1, 2}), "cannot map x over a set"),
        (lambda: work.partial(x=1).expand(x=[2]), "both partial"),
        (lambda: task.pyspark, "Use @task.image="),
        (lambda: dagwright.Asset("a") & "b", "is not an Asset"),
        (lambda: dagwright.MultipleCronTriggerTimetable(timezone="UTC"), "at least one cron line"),
        (lambda: dagwright.AssetOrTimeSchedule(timetable="@daily", assets=[], batch_asset_events=False), "Loop over"),
    ],
)
def test_a_declaration_that_is_refused_at_once(declare, words):
    with DAG("refusals"), pytest.raises(DeclarationError, match=words):
        declare()


def test_every_name_in_the_table_can_be_imported_and_is_the_sdks_own(specs):
    imports = "".join(f"\nfrom {module} import *" for module in MODULES)
    found = specs(f"""{imports}
import dagwright
assert (DAG, DummyOperator, AirflowSkipException) == (dagwright.DAG, dagwright.EmptyOperator, dagwright.SkipTask)
DummyOperator(task_id="t", dag=DAG("d"))""")
    assert list(found) == ["d"]
