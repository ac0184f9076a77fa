"""What is wrong or unsupported is refused with its file, its line and what to write instead."""

import pytest

import dagwright
from dagwright import DAG, BashOperator, DeclarationError, EmptyOperator, task
from dagwright.runtime.airflow_names import MODULES


@pytest.mark.parametrize(
    ("text", "line", "words"),
    [
        ("from airflow.providers.amazon.aws.hooks.s3 import S3Hook", 2, "S3Hook is not supported. Use BaseHook"),
        ("from airflow.operators.python import PythonVirtualenvOperator", 2, "or @task with image="),
        ("def f():\n  from airflow.operators.subdag import SubDagOperator", 3, "Use a TaskGroup"),
        ("def f(**context):\n  context['outlet_events']", 3, "An update of an asset carries no data"),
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


def test_one_pass_reports_every_task(errors):
    found = errors("""
        class Own(TriggerDagRunOperator):
            def execute(self, context): ...
        with DAG("d", start_date=datetime(2024, 1, 1), user_defined_macros={"f": len}):
            EmptyOperator(task_id="mail", email="a@example.com")
            EmptyOperator(task_id="later", start_date=datetime(2025, 1, 1))
            BashOperator(task_id="retry", bash_command="x", on_retry_callback=print)
            BashOperator(task_id="file", bash_command="missing.sh")
            BashOperator(task_id="macro", bash_command="echo {{ f(ds) }}")
            Own(task_id="own", trigger_dag_id="other")
            BashOperator.partial(task_id="pools", bash_command="x").expand(pool=["a"])
            KubernetesPodOperator(task_id="label", image="i", labels={"day": "{{ ds }}"})
            task(lambda: 1, task_id="call")(2)
            EmptyOperator(task_id="param", params={"x": object()})
            TimeSensor(task_id="type", target_time="noon")
        DAG("empty")
    """)
    expected = [
        "5: mail: Dagwright sends no email",
        "6: later: a task has no start_date or end_date of its own",
        "7: retry: only a Python task can have on_retry_callback",
        "8: file: found no template missing.sh",
        "9: macro: f is a Python function",
        "10: own: a TriggerDagRunOperator runs no Python",
        "11: pools: pool is the same for all instances",
        "12: label: the pod's metadata.labels.day cannot be a template",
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
        (lambda: EmptyOperator(task_id="t", default_args={"sla": 1}), "sla is not supported. Set deadline="),
        (lambda: EmptyOperator(task_id="two words"), "cannot be a task_id"),
        (lambda: [EmptyOperator(task_id="t") for _ in "ab"], "already used at line"),
        (lambda: DAG("d", fail_fast=True), "fail_fast is not supported"),
        (lambda: BashOperator(task_id="t", bash_command="x", output_processor=int), "output_processor"),
        (lambda: BashOperator.partial(task_id="t").expand(command=["x"]), 'Did you mean "bash_command"'),
        (lambda: work() >> work, "Call it first"),
        (lambda: list(work()), "cannot be looped over"),
        (lambda: work.expand(x={1, 2}), "cannot map x over a set"),
        (lambda: work.partial(x=1).expand(x=[2]), "both partial"),
        (lambda: task.virtualenv, "Use @task.image="),
        (lambda: dagwright.Asset("a") & (dagwright.Asset("b") | dagwright.Asset("c")), "cannot mix"),
    ],
)
def test_a_declaration_that_is_refused_at_once(declare, words):
    with DAG("refusals"), pytest.raises(DeclarationError, match=words):
        declare()


def test_every_name_in_the_table_can_be_imported_and_is_the_sdks_own(specs):
    imports = "".join(f"\nfrom {module} import {', '.join(names)}" for module, names in MODULES.items())
    found = specs(f"""{imports}
import dagwright
assert (DAG, DummyOperator, AirflowSkipException) == (dagwright.DAG, dagwright.EmptyOperator, dagwright.SkipTask)
DummyOperator(task_id="t", dag=DAG("d"))""")
    assert list(found) == ["d"]
