"""An unquoted value splits into words, an empty one gives none, and a quoted one stays whole."""

# /// conformance
# row = "bash"
# airflow = [2, 3]
# expect.xcom.work.return_value = "[a][b][a b][][x y][--k=a][b]"
# ///

from airflow import DAG
from airflow.operators.bash import BashOperator

with DAG("case", schedule=None, params={"names": ["a", "b"], "empty": "", "quoted": "'x y'", "two": "a b"}):
    BashOperator(
        task_id="work",
        bash_command="""printf '[%s]' {{ params.names | join(' ') }} {{ params.empty }} "{{ params.two }}" """
        """'{{ params.empty }}' {{ params.quoted }} --k={{ params.two }}""",
    )
