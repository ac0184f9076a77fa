"""Without native rendering, values are written as Python prints them."""

# /// conformance
# row = "templates"
# airflow = [2, 3]
# expect.rendered.show."params.names" = "['a', 'b']"
# ///

from airflow import DAG
from probe import Render, templates

with DAG("case", schedule=None, params={"names": ["a", "b"], "sizes": {"a": None}, "on": True, "rate": 1.0}):
    Render(
        task_id="show",
        fields=templates(
            "params.names",
            "params.sizes",
            "params.on",
            "params.rate",
            "none",
            "(1, 'a')",
            "params.sizes | tojson",
            "params.names | map('upper') | list",
            "7 / 2",
            "'%05d' % 42",
        ),
    )
