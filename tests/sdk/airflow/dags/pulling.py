"""Airflow 2 or 3: every way to call `xcom_pull`, in Python and in a template, and native rendering."""

from datetime import datetime, timedelta

from airflow import DAG
from airflow.decorators import task, task_group
from airflow.operators.python import PythonOperator

PULLS = {
    "one": "task_ids='five'",
    "absent": "task_ids='silent', default=7",
    "gap": "task_ids=['silent', 'five']",
    "flattened": "task_ids=['each', 'five']",
    "mapped": "task_ids='each'",
    "mapped_once": "task_ids='once'",
    "index": "task_ids='each', map_indexes=1",
    "indexes": "task_ids='each', map_indexes=[1, 9, 0], default=7",
    "no_task": "key='rows'",
    "by_position": "'five', None, 'rows'",
}


def listed(value):
    return value if value is None or isinstance(value, (int, str)) else list(value)


class Copy(PythonOperator):
    template_fields = ("source", "target")

    def __init__(self, source, target, **kwargs):
        super().__init__(python_callable=lambda: self.target, **kwargs)
        self.source, self.target = source, target


with DAG(
    "pulling",
    schedule=None,
    start_date=datetime(2024, 1, 1),
    description="Sales",
    default_args={"owner": "ann", "retry_delay": timedelta(minutes=2), "team": {"name": "data"}},
    render_template_as_native_obj=True,
):

    @task
    def five(ti=None):
        ti.xcom_push(key="rows", value=4)
        return 5

    @task
    def silent(ti=None):
        ti.xcom_push(key="note", value="only")

    @task
    def each(n):
        return n * 10

    @task
    def in_python(whole, ti=None):
        found = {name: listed(eval(f"ti.xcom_pull({call})", {"ti": ti})) for name, call in PULLS.items()}
        try:
            found["any_key"] = ti.xcom_pull(task_ids="silent", key=None)
        except Exception:
            found["any_key"] = "refused"
        return {**found, "argument": list(whole)}

    @task
    def in_templates(**rendered):
        return {name: listed(rendered[name]) for name in PULLS}

    @task
    def parsed(values):
        return [repr(value) if not isinstance(value, datetime) else "a time" for value in values]

    @task
    def attributes(values):
        return [str(value) for value in values]

    @task_group
    def group(n):
        @task
        def sibling(ti=None, expanded_ti_count=None):
            return [len(ti.xcom_pull(task_ids="group.each", map_indexes=[ti.map_index])), expanded_ti_count]

        each(n) >> sibling()

    once = each.override(task_id="once").expand(n=[3])
    templates = {name: "{{ ti.xcom_pull(" + call + ") }}" for name, call in PULLS.items()}
    python, rendered = in_python(once), in_templates(**templates)
    for producer in (five(), silent(), each.expand(n=[1, 2]), once):
        producer >> [python, rendered]
    group.expand(n=[1, 2])
    parsed(["{{ '25' }}", "[{{ 1 }}, {{ 2 }}]", "{{ '007' }}", "1.5", "", "{{ '(1,)' }}", "{{ data_interval_end }}"])
    attributes.override(retries=2, pool_slots=1)(
        [
            "{{ dag.description }} {{ dag.default_args.team['name'] }} {{ task.owner }} {{ ti.task.retries }}",
            "{{ dag.start_date.strftime('%Y/%m') }} {{ task.retry_delay.seconds }} {{ dag.timezone.name }}",
            "{{ ti.start_date.year > 2024 }} {{ task.pool }} {{ dag_run.run_type == 'manual' }} {{ task.task_id }}",
        ]
    )
    Copy.partial(task_id="copy", target="{{ task.source.upper() }}/{{ task.task_id }}").expand(source=["a", "b"])
