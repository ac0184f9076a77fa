"""Airflow's `retry_policy`, and the stores of state that retries and later runs read."""

from tests.sdk.test_airflow_files import run

IMPORTS = "from datetime import timedelta; from airflow.sdk import *"


def test_a_policy_chooses_between_a_retry_a_failure_and_a_reschedule(tmp_path, write):
    text = """
        from airflow.sdk.execution_time.context import NEVER_EXPIRE
        at_once = timedelta(0)
        rules = [
            RetryRule(KeyError, RetryAction.FAIL),
            RetryRule(["absent.Error", "builtins.OSError"], retry_delay=at_once),
            RetryRule(ValueError, RetryAction.RESCHEDULE, at_once, max_reschedules=2),
        ]
        class Broken(RetryPolicy):
            def evaluate(self, **_): raise RuntimeError
        policy = ChainRetryPolicy([Broken(), ExceptionRetryPolicy(rules)])
        with DAG("d", default_args={"retries": 1, "retry_delay": timedelta(days=1), "retry_policy": policy}):
            @task
            async def fails(error, times, task_state_store=None):
                calls = await task_state_store.aget("calls", 0) + 1
                task_state_store.set("calls", calls, retention=NEVER_EXPIRE)
                if calls <= times:
                    raise error
                return calls
            fails.override(task_id="final")(KeyError, 1)
            fails.override(task_id="sooner")(TimeoutError, 1)
            fails.override(task_id="rescheduled")(ValueError, 2)
            fails.override(task_id="spent", retries=0)(ValueError, 3)
    """
    result = run(tmp_path, write(text, imports=IMPORTS))
    assert {task["name"]: (task["state"], task["tries"]) for task in result.tasks} == {
        "final": ("failed", 1),
        "sooner": ("success", 2),
        "rescheduled": ("success", 1),
        "spent": ("failed", 1),
    }
    assert (result.ending("final"), result.value("rescheduled")) == (("failed", "KeyError"), 3)


def test_an_assets_state_lasts_from_run_to_run(tmp_path, write):
    text = """
        orders, other = Asset("orders/daily", "s3://lake/orders"), Asset("other")
        with DAG("d"):
            @task(outlets=[orders, other])
            def load(asset_state_store=None):
                state = asset_state_store[orders]
                state.set("runs", state.get("runs", 0) + 1)
                return asset_state_store[other].get("runs")
            load() >> task(lambda asset_state_store: asset_state_store.get("runs"), task_id="read", inlets=[orders])()
    """
    results = [run(tmp_path, write(text, imports=IMPORTS), day=day) for day in ("2025-03-01", "2025-03-02")]
    assert [(each.value("load"), each.value("read")) for each in results] == [(None, 1), (None, 2)]
