from airflow.models.dag import DAG
from airflow.models.operator import Operator
from airflow.operators.empty import EmptyOperator
from airflow.utils.task_group import TaskGroup
from company.operators import CopyOperator


def build(dag_id, pipeline, **options) -> DAG:
    with DAG(dag_id=dag_id, schedule_interval=pipeline["schedule"], catchup=False, **options) as dag:
        with TaskGroup(group_id="tables") as group:
            made: dict[str, Operator] = {}
            for table in pipeline["tables"]:
                made[table["name"]] = CopyOperator(task_id=table["name"], suffix="{{ ds_nodash }}_{{ task.owner }}")
                made[table["name"]] << [made[name] for name in table.get("after", [])]
        EmptyOperator(task_id="begin") >> group.get_roots()
        dag.doc_md = ", ".join(task.label for task in dag.topological_sort())
    return dag
