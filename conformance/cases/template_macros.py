"""Airflow's macros."""

# /// conformance
# row = "templates"
# airflow = [2, 3]
# expect.rendered.show."macros.ds_add(ds, -5)" = "2026-02-27"
# ///

from airflow import DAG
from probe import Render, templates

with DAG("case", schedule=None):
    Render(
        task_id="show",
        fields=templates(
            "macros.ds_add(ds, -5)",
            "macros.ds_format(ds, '%Y-%m-%d', '%d.%m.%y')",
            "macros.datetime(2026, 1, 2)",
            "macros.timedelta(hours=36)",
            "macros.datetime.strptime(ds, '%Y-%m-%d').year",
            "logical_date + macros.dateutil.relativedelta.relativedelta(months=1)",
            "macros.uuid.uuid4() | string | length",
            "macros.json.dumps([1, 'a'])",
            "macros.dateutil.parser.parse('2026-01-02').day",
        ),
    )
