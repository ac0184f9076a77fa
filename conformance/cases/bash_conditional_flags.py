"""Blocks and inline conditions add flags."""

# /// conformance
# row = "bash"
# airflow = [2, 3]
# expect.xcom.work.return_value = "[--full][--day][2026-03-04][-t][a][-t][b]"
# ///

from airflow import DAG
from airflow.operators.bash import BashOperator

with DAG("case", schedule=None, params={"full": True, "dry": False, "tables": ["a", "b"]}):
    BashOperator(
        task_id="work",
        bash_command="""printf '[%s]' {% if params.full %}--full{% endif %} \\
        {{ '--dry' if params.dry else '--day ' ~ ds }} {% for t in params.tables %} -t {{ t }}{% endfor %}""",
    )
