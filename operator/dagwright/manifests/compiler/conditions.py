"""A task's `when`: the one that it was given, or what Airflow asks of it beside its trigger rule."""

from collections.abc import Iterator

from dagwright.manifests.compiler.templating import Templates
from dagwright.sdk.dates import make_aware
from dagwright.sdk.declaring import DeclarationError
from dagwright.sdk.operators.base import BaseOperator
from dagwright.sdk.references import as_constant
from dagwright.sdk.zones import start_of

# With these a task cannot run after a failure before it, so only a skipped setup needs a condition.
_AFTER_SKIPS_ONLY = ("none_failed", "none_failed_min_one_success", "none_failed_or_skipped")


def condition(task: BaseOperator, templates: Templates) -> str | None:
    given = task.declaration.settings.get("when")
    tests = list(_dates(task))
    if given is not None:
        if tests:
            raise DeclarationError("a task with when= can have no start_date or end_date. Compare logical_date there")
        return templates.text(given)
    tests += _setups(task) if templates.airflow else ()
    return f"{{{{ {' and '.join(tests)} }}}}" if tests else None


def _dates(task: BaseOperator) -> Iterator[str]:
    """Airflow leaves a task out of the runs before its own `start_date` and after its own `end_date`."""
    dag, start, end = task.dag, task.start_date, task.end_date
    first = start and start_of(dag)
    if start and first and start.date() > first.date() and start != dag.default_args.get("start_date"):
        yield f"logical_date.timestamp() >= {make_aware(start).timestamp():.0f}"
    if end and (not dag.end_date or end.date() < dag.end_date.date()):
        yield f"logical_date.timestamp() <= {make_aware(end).timestamp():.0f}"


def _setups(task: BaseOperator) -> Iterator[str]:
    """In Airflow, work runs only if its setups have succeeded, whatever its trigger rule."""
    rule = str(task.trigger_rule)
    if task.is_teardown or rule in ("all_success", "always", "dummy"):
        return
    if not any(each.is_setup for each in task.dag.task_dict.values()):
        return
    later = task.get_flat_relative_ids()
    for setup in (each for each in task.get_flat_relatives(upstream=True) if each.is_setup):
        teardowns = {each.task_id for each in setup.downstream_list if each.is_teardown}
        if teardowns and teardowns.isdisjoint(later):
            continue
        succeeded = f'dag_run.get_task_instance({as_constant(setup.task_id)}).state == "success"'
        if rule not in _AFTER_SKIPS_ONLY:
            raise DeclarationError(
                f"with trigger_rule {rule} it would run after its setup {setup.task_id} has failed, which Airflow "
                f"prevents. Make it a teardown, or skip it then with when='{{{{ {succeeded} }}}}'"
            )
        yield succeeded
