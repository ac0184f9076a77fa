"""chain, cross_downstream, chain_linear and labels give the same edges."""

# /// conformance
# row = "declaring"
# airflow = [2, 3]
# expect.xcom.edges.return_value.a = ["b", "c"]
# ///

from airflow import DAG
from airflow.decorators import task
from airflow.models.baseoperator import chain, chain_linear, cross_downstream
from airflow.operators.empty import EmptyOperator
from airflow.utils.edgemodifier import Label

with DAG("case", schedule=None):
    a, b, c, d, e, f, g, h = (EmptyOperator(task_id=name) for name in "abcdefgh")
    chain(a, [b, c], [d, e])
    cross_downstream([d, e], [f])
    chain_linear([f], [g, h])
    g >> Label("then") >> h

    @task
    def edges(**context):
        return {each.task_id: sorted(each.downstream_task_ids) for each in context["dag"].tasks}

    edges()
