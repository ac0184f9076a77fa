"""A report that runs whatever became of the tasks before it, and reads their states and XComs from its context."""

from dagwright import DAG, get_current_context, task


@task
def count_orders():
    return 42


@task
def count_refunds():
    raise ConnectionError("the refunds service did not answer")


@task(trigger_rule="all_done")
def report():
    context = get_current_context()
    return {
        "orders": context["ti"].xcom_pull(task_ids="count_orders"),
        "refunds": context["dag_run"].get_task_instance("count_refunds").state,
    }


with DAG("report_on_failure"):
    [count_orders(), count_refunds()] >> report()
