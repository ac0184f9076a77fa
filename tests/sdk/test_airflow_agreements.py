"""Where `make conformance` once found Dagwright to differ from Airflow."""

import re

import pytest

from tests.sdk.test_airflow_files import run, secret_file, states

IMPORTS = "from dagwright import *; from airflow import DAG; from airflow.hooks.base import BaseHook"


@pytest.mark.parametrize(("version", "pair"), [(2, "list"), (3, "tuple")])
def test_a_task_reads_what_airflow_would_give_it(tmp_path, write, version, pair):
    text = """
        with DAG("d"):
            @task
            def make():
                return {1: (2, 3)}

            @task
            def read(made, line, run_id=None, ti=None, dag=None):
                if line:
                    BaseHook.get_connection("absent")
                return {
                    "made": [[key, type(value).__name__] for key, value in made.items()],
                    "line": ti.xcom_pull("silent", run_id=run_id),
                    "defaults": [dag.max_active_runs, ti.task.retry_delay.seconds],
                    "extra": BaseHook.get_connection("api").extra_dejson,
                    "id": run_id,
                }

            read(make(), BashOperator(task_id="silent", bash_command="true").output)
    """
    secret = secret_file(tmp_path, "api", "http://api.example?size=5")
    read = run(tmp_path, write(text, imports=IMPORTS), secret, "--airflow", version).value("read")
    assert re.fullmatch(r"manual__\d{4}-\d\d-\d\dT[\d:.]+\+00:00", read.pop("id"))
    assert read == {"made": [["1", pair]], "line": "", "defaults": [16, 300], "extra": {"size": "5"}}


def test_choices_and_missing_keys_end_as_in_airflow(tmp_path, write):
    text = """
        with DAG("d"):
            ShortCircuitOperator(task_id="gate", python_callable=lambda: "False") >> EmptyOperator(task_id="gated")
            BranchPythonOperator(task_id="choose", python_callable=lambda: "gated") >> EmptyOperator(task_id="other")
            nothing = task(lambda: None, task_id="nothing")()
            task(lambda rows: rows, task_id="read")(nothing["rows"])
    """
    result = run(tmp_path, write(text, imports=IMPORTS), "--airflow", 2)
    assert states(result, "gated", "choose", "other", "read") == ["success", "success", "skipped", "failed"]


def test_queries_of_airflows_database_are_refused(errors):
    text = """
        from airflow.models import DagRun, Variable
        with DAG("d"):
            @task
            def read(session, ti):
                DagRun.find(dag_id="d")
                session.query(DagRun.state)
                ti.get_previous_ti()
                return Variable.get("url").find("x"), session.query("SELECT 1")
            read(None)
    """
    assert [error.split(":")[1] for error in errors(text)] == ["6", "7", "8"]


def test_an_attribute_that_only_airflow_has_is_said_to_be_unsupported(errors):
    [error] = errors("\ntask_group(lambda: None).loop(max_iterations=3)")
    assert error.endswith("has no attribute 'loop'. If Airflow's has it, it is not supported")
