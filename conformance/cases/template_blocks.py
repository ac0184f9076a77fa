"""Blocks, whitespace control, raw text and a last newline."""

# /// conformance
# row = "templates"
# airflow = [2, 3]
# expect.rendered.show.loop = "a,b"
# ///

from airflow import DAG
from probe import Render

with DAG("case", schedule=None, params={"names": ["a", "b"]}):
    Render(
        task_id="show",
        fields={
            "loop": "{% for n in params.names %}{{ n }}{{ ',' if not loop.last }}{% endfor %}",
            "trim": "a\n  {%- if true %} b {% endif -%}\n c",
            "raw": "{% raw %}{{ ds }}{% endraw %}",
            "newline": "{{ ds }}\n",
            "plain newline": "text\n",
            "comment": "a{# note #}b",
            "set": "{% set n = [] %}{% do n.append(1) %}{{ n }}",
        },
    )
