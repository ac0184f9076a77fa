"""`chain` pairs up two lists in a row. `cross_downstream` puts each task of one list before each task of another."""

from dagwright import DAG, BashOperator, EmptyOperator, chain, cross_downstream


def step(name):
    return BashOperator(task_id=name, bash_command="echo {{ task.task_id }} for {{ ds }}")


with DAG("wiring"):
    extracts = [step("extract_eu"), step("extract_us")]
    loads = [step("load_eu"), step("load_us")]
    chain(EmptyOperator(task_id="start"), extracts, loads)
    cross_downstream(loads, [step("report"), step("archive")])
