"""Tables of what Apache Airflow computes. The outputs were observed from Airflow 3.4.1; see each file's `about`."""

import json
from pathlib import Path


def cases(table):
    return json.loads((Path(__file__).parent / f"{table}.json").read_text(encoding="utf-8"))["cases"]
