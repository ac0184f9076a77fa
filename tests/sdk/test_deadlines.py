"""Airflow's `sla`, `sla_miss_callback` and `DeadlineAlert`."""

from tests.runtime import runs
from tests.sdk.test_across_dags import run

SLAS = """
    def missed(dag, task_list, blocking_task_list, slas, blocking_tis):
        print("TOLD", dag.dag_id, task_list, slas[0].task_id, slas[0].execution_date.year)

    with DAG("d", schedule=SCHEDULE, start_date=datetime(2026, 1, 1), sla_miss_callback=CALLBACK, fail_stop=True):
        EmptyOperator(task_id="a", sla=timedelta(hours=1), email="ops@example.com", email_on_failure=False)
        EmptyOperator(task_id="b", sla=timedelta(hours=2))
        EmptyOperator(task_id="c")
"""


def with_slas(schedule="'@daily'", callback="missed"):
    return SLAS.replace("SCHEDULE", schedule).replace("CALLBACK", callback)


def test_each_sla_gets_a_task_where_airflow_would_check_it(specs):
    spec = specs(with_slas(callback="None"), airflow=2)["d"]
    assert spec["tasks"][3:] == [
        {"name": "sla_3600s", "whenLate": {"after": "1h", "tasks": ["a"], "scheduledOnly": True}, "empty": True},
        {"name": "sla_7200s", "whenLate": {"after": "2h", "tasks": ["b"], "scheduledOnly": True}, "empty": True},
    ]
    assert ([(rule["events"], rule["to"]) for rule in spec["notify"]], spec["failFast"]) == (
        [(["late"], ["ops@example.com"])],
        True,
    )
    for text, version in ((with_slas(), 3), (with_slas(schedule="None"), 2)):
        assert len(specs(text, airflow=version)["d"]["tasks"]) == 3


def test_the_sla_callback_gets_airflows_arguments(specs, tmp_path):
    spec = specs(with_slas(), airflow=2)["d"]
    # A local run is never a scheduled one.
    spec["tasks"][3]["whenLate"] = {"at": "2020-01-01", "tasks": ["a"]}
    result = runs.run(tmp_path, runs.dag(name="d") | {"spec": spec}, args=("--logical-date", "2026-03-01"))
    assert "TOLD d a on 2026-03-01T00:00:00+00:00 a 2026" in result.log
    assert result.ending("sla_7200s") == ("skipped", "NotLate")


def test_a_deadline_alert_calls_back_only_if_it_is_missed(tmp_path):
    text = """
        from datetime import datetime, timedelta
        from airflow.sdk import DAG, AsyncCallback, DeadlineAlert, DeadlineReference
        from airflow.providers.standard.operators.empty import EmptyOperator

        async def tell(context, word):
            print("TOLD", word, context["dag_run"]["dag_id"], context["deadline"]["deadline_time"].date())

        past, queued = DeadlineReference.FIXED_DATETIME(datetime(2020, 1, 2)), DeadlineReference.DAGRUN_QUEUED_AT
        with DAG("flow", deadline=[
            DeadlineAlert(past, timedelta(days=-1), AsyncCallback(tell, {"word": "fixed"})),
            DeadlineAlert(queued, timedelta(days=1), AsyncCallback(tell, {"word": "queued"})),
        ]):
            EmptyOperator(task_id="work")
    """
    result = run(tmp_path, text, "flow")
    assert "TOLD fixed flow 2020-01-01" in result.log
    assert result.ending("deadline_alert_2") == ("skipped", "NotLate")
