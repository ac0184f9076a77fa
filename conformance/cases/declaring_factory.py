"""DAGs are made in a loop from a file beside the DAG file, with a helper module."""

# /// conformance
# row = "declaring"
# airflow = [2, 3]
# files."teams.json" = '{"case": 2, "other": 3}'
# files."lib/__init__.py" = ""
# files."lib/maths.py" = "def double(n): return 2 * n"
# expect.xcom.work.return_value = 4
# ///

import json
from pathlib import Path

from airflow import DAG
from airflow.operators.python import PythonOperator
from lib.maths import double

for name, size in json.loads((Path(__file__).parent / "teams.json").read_text()).items():
    with DAG(name, schedule=None) as globals()[name]:
        PythonOperator(task_id="work", python_callable=double, op_args=[size])
