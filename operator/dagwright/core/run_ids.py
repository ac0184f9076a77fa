"""The `run_id` that tasks see in a Dag with `runIds`, for code that reads the type or the time of its run from it."""

from datetime import UTC

from dagwright.core.records import INTERVAL_RUNS, RunRecord
from dagwright.resources.dag import DagSpec
from dagwright.sdk.states import airflow_run_types


def given_id(run: RunRecord, spec: DagSpec) -> str | None:
    """None where the id is the DagRun's name."""
    if run.given_id or spec.run_ids == "name":
        return run.given_id
    airflow = 2 if spec.run_ids == "airflow2" else 3
    time = run.logical_date if airflow == 2 else run.run_after
    assert time
    if run.run_type not in INTERVAL_RUNS:
        # Several such runs may have the same time, and tasks name their files and tables after the id.
        time = time.replace(microsecond=run.id % 10**6)
    run_type = airflow_run_types(airflow).get(run.run_type, run.run_type)
    return f"{run_type}__{time.astimezone(UTC).isoformat()}"
