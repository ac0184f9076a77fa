"""A result with quotes and spaces goes into the next command."""

# /// conformance
# row = "bash"
# airflow = [2, 3]
# expect.xcom.show.return_value = "[it's a b][x][y]"
# ///

from airflow import DAG
from airflow.operators.bash import BashOperator
from airflow.operators.python import PythonOperator

with DAG("case", schedule=None):
    quote = PythonOperator(task_id="quote", python_callable=lambda: "it's a b")
    words = BashOperator(task_id="words", bash_command="echo x y")
    [quote, words] >> BashOperator(task_id="show", bash_command=f"""printf '[%s]' "{quote.output}" {words.output}""")
