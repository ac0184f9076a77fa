"""A field that ends in a template_ext is read from the search path, with its includes."""

# /// conformance
# row = "templates"
# airflow = [2, 3]
# files = {"sql/load.sql" = "SELECT '{{ ds }}' {% include 'tail.sql' %}", "sql/tail.sql" = "FROM {{ params.table }}"}
# expect.rendered.show = "SELECT '2026-03-04' FROM sales"
# ///

from pathlib import Path

from airflow import DAG
from probe import Render


class Query(Render):
    template_ext = (".sql",)


with DAG("case", schedule=None, template_searchpath=str(Path(__file__).parent / "sql")):
    Query(task_id="show", fields="load.sql", params={"table": "sales"})
