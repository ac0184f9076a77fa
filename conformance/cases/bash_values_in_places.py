"""Values work in assignments, here-documents, arithmetic, JSON and loops."""

# /// conformance
# row = "bash"
# airflow = [2, 3]
# expect.xcom.work.return_value = '2026-03-04 4 {"day": "20260304"} ab'
# ///

from airflow import DAG
from airflow.operators.bash import BashOperator

with DAG("case", schedule=None, params={"n": 3, "names": ["a", "b"]}):
    BashOperator(
        task_id="work",
        bash_command="""
day={{ ds }}
body=$(cat <<END
{"day": "{{ ds_nodash }}"}
END
)
for name in {{ params.names | join(' ') }}; do all=$all$name; done
echo $day $(( {{ params.n }} + 1 )) $body $all
""",
    )
