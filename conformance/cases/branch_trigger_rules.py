"""Each trigger rule after a success, a failure and a skip."""

# /// conformance
# row = "branching"
# airflow = [2, 3]
# [expect.state]
# bad = "failed"
# skip = "skipped"
# all_failed = "skipped"
# all_skipped = "skipped"
# none_failed = "upstream_failed"
# none_skipped = "skipped"
# ///

from airflow import DAG
from airflow.operators.bash import BashOperator
from airflow.operators.empty import EmptyOperator

with DAG("case", schedule=None):
    ends = [
        BashOperator(task_id=name, bash_command=f"exit {code}") for name, code in (("ok", 0), ("bad", 1), ("skip", 99))
    ]
    for rule in (
        "all_done",
        "all_failed",
        "all_skipped",
        "one_success",
        "one_failed",
        "one_done",
        "none_failed",
        "none_skipped",
        "always",
    ):
        ends >> EmptyOperator(task_id=rule, trigger_rule=rule)
